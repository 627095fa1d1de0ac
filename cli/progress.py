"""How far the work has come, on standard error."""

import sys
from pathlib import Path
from typing import cast

from rich.file_proxy import FileProxy
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from tickgraph import Decision, Question

from ..runtime.approvals import Approve
from .options import Mode
from .summary import analysis_in
from .terminal import err, plain, short


class ProgressBar:
    """A bar on a terminal, and a line for each tenth anywhere else."""

    def __init__(self, verb: str, unit: str = "tick") -> None:
        self.folder: Path | None = None
        self._verb = verb
        self._unit = unit
        self._tenth = -1
        columns = (TextColumn(unit), MofNCompleteColumn(), BarColumn(), TimeRemainingColumn())
        self._bar = Progress(*columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=5)
        self._task = self._bar.add_task("")

    def __call__(self, folder: Path, committed: int, planned: int) -> None:
        if self.folder is None:
            self.folder = folder
            err.print(plain(f"{self._verb} {short(folder)}", "dim"))
        tenth, self._tenth = self._tenth, 10 * committed // max(planned, 1)
        if err.is_terminal:
            self._bar.update(self._task, completed=committed, total=planned)
            self._bar.start()
        elif -1 < tenth < self._tenth:
            err.print(f"{self._unit} {committed}/{planned}")

    def approver(self, mode: Mode) -> Approve:
        """Return what to pass as `approve`: a policy's name, or a prompt that first hides the bar."""

        def ask_here(question: Question) -> Decision | None:
            from .prompt import ask

            self.close()
            assert self.folder, "progress is reported before any question"
            return ask(analysis_in(self.folder), question)

        return ask_here if mode is Mode.ask else cast(Approve, mode.value)

    def close(self) -> None:
        """Hide the bar until the next tick."""
        if err.is_terminal:
            stdout = sys.stdout
            self._bar.stop()
            # Rich puts back the stream that it found, which a command may only have lent to standard error.
            sys.stdout = sys.stdout if isinstance(stdout, FileProxy) else stdout
