"""What `tickgraph view` serves for its arguments, and the page that it opens first."""

from dataclasses import dataclass
from pathlib import Path

from ..checkpoints.errors import InputError
from ..checkpoints.folders import RUNS, find_run
from ..evals.crashtest.report import REPORT as CRASH_TEST
from ..evals.exam.report import REPORT, find_exam
from .library import Library, has_episodes, holds
from .links import address


@dataclass(frozen=True)
class Landing:
    """A folder to serve, or the folders of two exams."""

    folders: list[Path]
    within: tuple[str, ...] = ()
    """In one exam: a task, or a task and an episode."""
    margin: float | None = None
    metric: str | None = None

    def address(self, library: Library, **query: object) -> str:
        """Return the address of the first page, with this added to its query."""
        if holds(self.folders[0], CRASH_TEST):
            return address("crashtests", library.name_of(self.folders[0].resolve()), **query)
        if not holds(self.folders[0], REPORT):
            return address(**query)
        a, *others = (library.name_of(folder.resolve()) for folder in self.folders)
        if others:
            return address("gate", a=a, b=others[0], margin=self.margin, metric=self.metric, **query)
        if len(self.within) == 1:
            return address("exams", a, task=self.within[0], **query)
        return address("exams", a, *self.within, **query)


def landing_for(given: Path, other: Path | None, margin: float | None, metric: str | None) -> Landing:
    """Return what to show for a folder, a run, an exam, an episode or two exams. Raise `InputError` for any other."""
    if other is not None:
        return Landing([_exam(given), _exam(other)], margin=margin, metric=metric)
    if margin is not None or metric is not None:
        raise InputError("--margin and --metric are for two exams. Name both: tickgraph view A B")
    folder = find_exam(given) or _folder(given)
    for exam in [] if holds(folder, REPORT) else folder.resolve().parents[:2]:
        if has_episodes(exam):
            return Landing([exam], folder.resolve().relative_to(exam).parts)
    return Landing([folder])


def _exam(given: Path) -> Path:
    if (folder := find_exam(given)) is None or not holds(folder, REPORT):
        raise InputError(f"There is no exam at {given}. Only the folders of two exams can be opened side by side.")
    return folder


def _folder(given: Path) -> Path:
    if given.is_dir() or (given == RUNS and not given.exists()):
        return given
    try:
        return find_run(given)
    except InputError:
        advice = f"Name a run, an exam, or the folder that holds them, such as {RUNS}."
        raise InputError(f"There is no folder {given}. {advice}") from None
