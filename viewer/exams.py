"""The exams in the library, as their files stand. No path is taken from a file, and no task's code is run."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import is_live
from ..evals.batch.plan_folder import BATCH_LOCK
from ..evals.batch.results import stored_result
from ..evals.exam.report import REPORT, EpisodeResult, Exam, GradedEpisode, read_exam
from .library import Library, holds, subfolders
from .links import address
from .watching import combined, file_stamp

MAX_EPISODES = 100_000
"""No exam has more, so a report that claims to is damaged."""


@dataclass(frozen=True)
class StoredExam:
    """An exam's folder, with its report or the reason why that cannot be read."""

    name: str
    folder: Path
    changed: float
    report: Exam | None
    problem: str = ""

    @property
    def href(self) -> str:
        """The address of its page."""
        return address("exams", self.name)

    @property
    def is_scored(self) -> bool:
        """Whether it is completed. No other exam's figures are shown."""
        return self.report is not None and self.report.status == "completed"

    @property
    def state(self) -> str:
        """Its status, which is `running` while a process is playing it."""
        if self.report is None:
            return "unreadable"
        return "running" if not self.is_scored and _is_being_played(self.folder) else self.report.status

    @property
    def planned(self) -> int:
        """How many episodes it has when it is completed."""
        return len(self.report.tasks) * self.report.seeds * self.report.epochs if self.report else 0

    @cached_property
    def instances(self) -> dict[tuple[str, int], str]:
        """What each task drew at each seed, as a hash."""
        return {(each.task, each.seed): each.instance for each in self.report.results} if self.report else {}

    def results(self) -> list[EpisodeResult]:
        """Return its graded episodes. While it runs its report lags behind, so they are read from beside their runs."""
        if (report := self.report) is None or self.is_scored:
            return report.results if report else []
        runs = (run for task in subfolders(self.folder) if task.name in report.tasks for run in subfolders(task))
        seeds = range(report.first_seed, report.first_seed + report.seeds)
        return [each for each in map(grade_of, runs) if each and each.seed in seeds and each.epoch <= report.epochs]


def stored_exams(library: Library) -> list[StoredExam]:
    """Return every exam in a library, the latest first."""
    return sorted((stored_exam(library, name) for name in library.exams()), key=lambda each: -each.changed)


def stored_exam(library: Library, name: str) -> StoredExam:
    """Return the exam of this name, or answer the request with a 404."""
    folder = library.exam(name)
    return _read(name, folder, file_stamp(folder / REPORT))


def grade_of(run: Path) -> GradedEpisode | None:
    """Return the result that is stored beside an episode's run, or None if there is none that can be read."""
    path = run.with_suffix(".json")
    grade = _grade(run, file_stamp(path)) if holds(path.parent, path.name) else None
    return grade if grade and grade.run.parts == run.parts[-2:] else None


def episode_address(exam: str, place: Path) -> str:
    """Return the address of an episode's page, given its exam's name and its folder within the exam's."""
    return address("exams", exam, *place.parts)


def exams_stamp(folders: Iterable[Path]) -> str:
    """Return a value that changes when one of these exams starts, ends, or begins or grades an episode."""
    return combined(
        f"{_is_being_played(folder)} {[file_stamp(path) for path in (folder / REPORT, *subfolders(folder))]}"
        for folder in folders
    )


def _is_being_played(folder: Path) -> bool:
    return holds(folder, BATCH_LOCK) and is_live(folder, BATCH_LOCK)


@lru_cache(maxsize=256)
def _read(name: str, folder: Path, as_of: str) -> StoredExam:
    changed = (folder / REPORT).stat().st_mtime
    try:
        stored = StoredExam(name, folder, changed, report := read_exam(folder))
    except InputError as error:
        return StoredExam(name, folder, changed, None, str(error))
    if not _adds_up(stored, report):
        return StoredExam(name, folder, changed, None, f"{folder / REPORT} is damaged: its figures do not add up.")
    return stored


def _adds_up(stored: StoredExam, report: Exam) -> bool:
    """Return whether a report can be drawn, and a completed one has its score and every episode."""
    figures = [report, *report.tasks.values()]
    return (
        min(report.seeds, report.epochs, len(report.tasks)) >= 1
        and stored.planned <= MAX_EPISODES
        and 0 <= (report.cost_usd or 0) < math.inf
        and all(0 <= end <= 1 for each in figures for end in each.interval or ())
        and (not stored.is_scored or (report.score is not None and len(report.results) == stored.planned))
    )


@lru_cache(maxsize=16_384)
def _grade(run: Path, as_of: str) -> GradedEpisode | None:
    return stored_result(GradedEpisode, run)
