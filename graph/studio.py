"""The tick graph for `langgraph dev`. Each run of it in Studio plays one tick of a tickgraph run.

Studio brings its own checkpointer and sends the context as JSON, so the services are found from `StudioSettings`.
"""

import contextlib
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langgraph.runtime import Runtime

from ..checkpoints.errors import InputError
from ..checkpoints.saver import RunFileSaver
from ..nodes.extra import extra_nodes
from ..runtime.access import Access
from ..runtime.driver import begin
from ..runtime.lifecycle import finish, is_finished, load, open_or_create_run
from .context import RunContext
from .state import STATE_TYPES, TickUpdate
from .wiring import Host, build_graph


@dataclass(frozen=True)
class StudioSettings:
    scenario: str = "demo"
    """A bundled scenario or a file. It is read only when `folder` holds no run yet."""
    folder: str = "runs/studio"


class StudioHost(Host):
    """The server's runs stay open, and locked against other processes, for as long as it lives."""

    context_schema = StudioSettings

    def __init__(self) -> None:
        self._runs: dict[Path, RunContext] = {}
        self._stack = contextlib.ExitStack()
        self._lock = threading.Lock()

    def services(self, runtime: Runtime[Any]) -> Runtime[RunContext]:
        settings = runtime.context or StudioSettings()
        folder = Path(settings.folder).resolve()
        with self._lock:
            if folder not in self._runs:
                self._runs[folder] = self._open(folder, settings.scenario)
            return runtime.override(context=self._runs[folder])

    def before(self, node: str, run: RunContext, tick: int | None) -> None:
        if node == "close_tick":
            return
        self._finish_if_played_out(run)  # the last tick may have been cut short after its commit
        if node == "open_tick" and not is_finished(run):
            self._ask_about_budget(run)
        if is_finished(run):
            raise InputError(f"{run.file.folder} has finished. Set another folder to start a new run.")
        if tick is not None and tick != run.market.tick + 1:
            raise InputError(
                f"Tick {tick} cannot be played: the ledger is at tick {run.market.tick}, and never goes back. "
                "Submit an empty input to play the next one."
            )

    def after(self, node: str, run: RunContext, update: TickUpdate) -> None:
        if question := update.get("question"):
            run.approvals.post(question)
        elif update.get("stopped"):
            finish(run, "stopped")
        elif node == "close_tick":
            self._finish_if_played_out(run)

    def _open(self, folder: Path, scenario: str) -> RunContext:
        with contextlib.ExitStack() as stack:
            run = stack.enter_context(open_or_create_run(folder, Access(), lambda: load(scenario, {}, Access())))
            if extra_nodes(run.scenario) or run.is_watched:
                raise InputError(f"Studio's graph lacks this scenario's own nodes. Use: tickgraph resume {folder}")
            self._stack.push(stack.pop_all())
        if not is_finished(run):
            begin(run)
            # A tick that the driver left half done is played again here. Its checkpoints would then be stale.
            RunFileSaver(run.file, STATE_TYPES).delete_all_threads()
        return run

    def _ask_about_budget(self, run: RunContext) -> None:
        """A tick that meets the cap ends in an error here, since there is no driver. The next submission asks."""
        run.models.lift_halt()
        if question := run.budget.question(run.market.tick + 1, before_a_call=True):
            run.approvals.post(question)
            if not run.ask(question).approved:
                finish(run, "stopped")

    def _finish_if_played_out(self, run: RunContext) -> None:
        if run.market.tick == run.scenario.ticks and not is_finished(run):
            finish(run, "completed")


graph = build_graph(StudioHost()).compile(name="tick")
