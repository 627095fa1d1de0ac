"""The list of runs, with those that need attention first."""

import contextlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...evals.crashtest.report import REPORT as CRASH_TEST
from ...evals.trajectories.scores import Report
from ...runtime.reports.summary import RunSummary, summarise
from ..exams import exams_stamp, stored_exams
from ..interruptions import ANSWERED, STOP_PENDING, Interruption
from ..library import SCORECARD, SWEEP, Library, stamp
from ..links import Links
from ..open_run import OpenRun, inspected
from ..query import Page, changed, filters, paged
from ..rendering import page
from ..score_cache import score_run
from ..watching import Watch, combined, file_stamp, run_stamp
from . import crashtest

_URGENT = ("waiting", "running", "crashed", "failed", "interrupted", ANSWERED, STOP_PENDING, "damaged")


@dataclass(frozen=True)
class RunEntry:
    """A run as a list shows it."""

    name: str
    folder: Path
    summary: RunSummary
    state: str
    interruption: Interruption | None = None
    scores: Report | None = None
    is_scoring: bool = False

    @property
    def to(self) -> Links:
        """The run's addresses."""
        return Links(self.name)


@dataclass(frozen=True)
class BatchEntry:
    """A sweep or a bench. Its runs are also in the list for as long as they are unfinished."""

    name: str
    folder: Path
    changed: float
    states: Counter[str]


def show(request: Request) -> Response:
    """Return the viewer's first page."""
    library: Library = request.app.state.library
    watch = Watch("/stamp", _stamp(request), changed(request))
    every = entries(request, library.runs())
    sweeps, benches = _batches(library.sweeps(), every), _batches(library.benches(), every)
    batches = {batch.folder for batch in (*sweeps, *benches)}
    found = [entry for entry in every if entry.state in _URGENT or batches.isdisjoint(entry.folder.parents)]
    return page(
        request,
        "runs.html",
        watch=watch,
        runs=listed(request, found),
        states=Counter(entry.state for entry in found),
        unlisted=len(every) - len(found),
        benches=benches,
        sweeps=sweeps,
        exams=stored_exams(library),
        crash_tests=crashtest.listed(library),
        root=library.root,
    )


def current_stamp(request: Request) -> Response:
    """Return the stamp that the first page polls."""
    return PlainTextResponse(_stamp(request))


def runs_stamp(request: Request, folders: dict[str, Path], *files: Path) -> str:
    """Return a stamp of some runs and of the files that report on them."""
    return combined([*map(file_stamp, files), *(name + run_stamp(request, folder) for name, folder in folders.items())])


def entries(request: Request, folders: dict[str, Path]) -> list[RunEntry]:
    """Return the runs as they stand, without their scores. Those that need attention come first."""
    found = [_current(request, name, folder) for name, folder in folders.items()]
    rank = {name: i for i, name in enumerate(_URGENT)}
    return sorted(found, key=lambda entry: (rank.get(entry.state, len(rank)), -entry.summary.created))


def listed(request: Request, found: list[RunEntry]) -> Page[RunEntry]:
    """Return the page of the runs that match the request's filters, with their scores."""
    wanted = filters(request, ["find", "status"])
    text = wanted.get("find", "").casefold()
    named = (e for e in found if text in f"{e.name} {e.summary.scenario} {e.summary.workflow}".casefold())
    shown = paged(request, [entry for entry in named if wanted.get("status") in (None, entry.state)])
    smallest_first = sorted(shown.rows, key=lambda entry: entry.summary.decisions)  # so that a large one holds up none
    scored = {entry.name: _scored(request, entry) for entry in smallest_first}
    return replace(shown, rows=[scored[entry.name] for entry in shown.rows])


def _batches(folders: dict[str, Path], runs: list[RunEntry]) -> list[BatchEntry]:
    """Return the sweeps or benches in these folders with the states of their runs, the latest first."""
    found = (
        BatchEntry(
            name, folder, folder.stat().st_mtime, Counter(run.state for run in runs if folder in run.folder.parents)
        )
        for name, folder in folders.items()
    )
    return sorted(found, key=lambda batch: -batch.changed)


def _stamp(request: Request) -> str:
    library: Library = request.app.state.library
    reports = [*(f / SCORECARD for f in library.benches().values()), *(f / SWEEP for f in library.sweeps().values())]
    reports += [folder / CRASH_TEST for folder in library.crash_tests().values()]
    return combined([runs_stamp(request, library.runs(), *reports), exams_stamp(library.exams().values())])


def _current(request: Request, name: str, folder: Path) -> RunEntry:
    entry, job = _remembered(name, folder, stamp(folder)), request.app.state.resumer.job(folder)
    if entry.state in ("running", "damaged"):  # a busy lock or a passing error can look like these
        entry = _read(name, folder)
    if entry.summary.status == "interrupted" and job.phase == "running":  # its process is starting
        return replace(entry, state="running", interruption=None)
    if entry.interruption and (failure := job.failure_of(entry.summary)):
        return replace(entry, interruption=entry.interruption._replace(cause=failure))
    return entry


def _read(name: str, folder: Path) -> RunEntry:
    try:
        with inspected(folder) as file:
            run = OpenRun(name, file, summarise(file), Links(name))
            return RunEntry(name, folder, run.summary, run.state, run.interruption)
    except Exception as error:  # noqa: BLE001 - nothing in one file may take the list down
        return RunEntry(name, folder, RunSummary(run=str(folder), status="failed", error=str(error)), "damaged")


@lru_cache(maxsize=4096)
def _remembered(name: str, folder: Path, as_of: str) -> RunEntry:
    return _read(name, folder)


def _scored(request: Request, entry: RunEntry) -> RunEntry:
    with contextlib.suppress(Exception), inspected(entry.folder) as file:  # the run's own page says what is wrong
        run = OpenRun(entry.name, file, entry.summary.model_copy(deep=True), entry.to)
        if scoring := score_run(request, run):
            return replace(entry, scores=scoring.scores, is_scoring=scoring.scores is None)
    return entry
