"""`tickgraph.open`: a stored run, sweep or exam, to look into from Python or a notebook."""

import os
from pathlib import Path
from typing import Any, overload

from tickgraph.checkpoints.errors import InputError
from tickgraph.checkpoints.folders import PLAN, RUNS, created, find_run
from tickgraph.checkpoints.runfile import FILE_NAME
from tickgraph.evals.exam.report import Exam, find_exam
from tickgraph.evals.sweep.report import Sweep
from tickgraph.evals.sweep.standing import find_sweep
from tickgraph.notebook.exams import OpenedExam
from tickgraph.notebook.runs import OpenedRun
from tickgraph.notebook.sweeps import OpenedSweep
from tickgraph.runtime.reports.result import Result
from tickgraph.runtime.reports.summary import RunSummary

Opened = OpenedRun | OpenedSweep | OpenedExam


@overload
def open(what: RunSummary) -> OpenedRun: ...
@overload
def open(what: Sweep) -> OpenedSweep: ...
@overload
def open(what: Exam) -> OpenedExam: ...
@overload
def open(what: str | os.PathLike[str] | Result = ...) -> Any: ...
def open(what: str | os.PathLike[str] | Result = "latest") -> Opened:
    """Open a run, a sweep or an exam, finished or not, for its tables and charts, and a run for its turns too.

    `what` is its folder, its name in `runs/`, a result that names it, or `latest` for the last begun in `runs/`.
    Nothing is changed, none of a run's code is run, and each part is read only when it is asked for.
    """
    given = Path(_folder_of(what))
    if str(given) == "latest" and not (os.path.lexists(given) or os.path.lexists(RUNS / given)):
        given = _latest() or given
    if opened := _batch(given):
        return opened
    for folder in (given, RUNS / given):
        if os.path.isfile(folder / PLAN):  # noqa: PTH113 - it never raises
            raise InputError(f"{folder} holds runs, but no sweep or exam. Open one of tickgraph.list_runs(FOLDER).")
    return OpenedRun(find_run(given))


def _folder_of(what: object) -> str | os.PathLike[str]:
    named = (getattr(what, field, None) for field in ("run", "sweep", "exam"))
    if isinstance(what, str | os.PathLike):
        return what
    if isinstance(what, Result) and (folder := next((each for each in named if isinstance(each, str)), None)):
        return folder
    raise InputError(
        f"A {type(what).__name__} does not say where one run, sweep or exam is. Give a folder, or what `run`, `sweep` "
        "or `exam` returned. For an episode, use tickgraph.open(EXAM).episode(TASK, SEED)."
    )


def _batch(given: Path) -> Opened | None:
    if os.path.isfile(given / FILE_NAME):  # noqa: PTH113 - a run's folder may be where `--json` was saved
        return None
    if folder := find_exam(given):
        return OpenedExam(folder)
    return OpenedSweep(folder) if (folder := find_sweep(given)) else None


def _latest() -> Path | None:
    """A sweep or an exam writes its plan each time that its command begins."""
    began = {path.parent: created(path.parent) for path in RUNS.glob(f"*/{FILE_NAME}")}
    for plan in RUNS.glob(f"*/{PLAN}"):
        if find_exam(plan.parent) or find_sweep(plan.parent):
            began[plan.parent] = plan.stat().st_mtime
    return max(began, key=lambda folder: (began[folder], folder.name), default=None)
