"""The list of runs, with those that need attention first."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...evals.scores import Report
from ...evals.scoring import quick_scores
from ...reports.course import standing
from ...reports.summary import RunSummary
from ..formats import state
from ..judging import rubric_of
from ..library import Library, stamp
from ..links import Links
from ..query import Page, filters, paged
from ..rendering import inspected, page

_URGENT = ("waiting", "running", "crashed", "failed", "interrupted", "damaged")


@dataclass(frozen=True)
class Entry:
    name: str
    folder: Path
    stamp: str
    summary: RunSummary
    state: str

    @property
    def to(self) -> Links:
        return Links(self.name)

    @property
    def scores(self) -> Report | None:
        return _scores(self.folder, self.stamp)


def show(request: Request) -> Response:
    library: Library = request.app.state.library
    benches, sweeps = library.benches(), library.sweeps()
    found = entries(_outside_batches(library))
    return page(
        request,
        "runs.html",
        runs=listed(request, found),
        states=Counter(entry.state for entry in found),
        benches={name: folder.stat().st_mtime for name, folder in benches.items()},
        sweeps={name: folder.stat().st_mtime for name, folder in sweeps.items()},
        root=library.root,
        stamp=_stamp([*benches, *sweeps, *(entry.name + entry.stamp for entry in found)]),
    )


def current_stamp(request: Request) -> Response:
    library: Library = request.app.state.library
    runs = _outside_batches(library)
    batches = [*library.benches(), *library.sweeps()]
    return PlainTextResponse(_stamp([*batches, *(name + stamp(folder) for name, folder in runs.items())]))


def entries(folders: dict[str, Path]) -> list[Entry]:
    found = [_entry(name, folder, stamp(folder)) for name, folder in folders.items()]
    # A busy lock or a passing error can look like these, and must not be remembered.
    found = [_read(e.name, e.folder, e.stamp) if e.state in ("running", "damaged") else e for e in found]
    rank = {name: i for i, name in enumerate(_URGENT)}
    return sorted(found, key=lambda entry: (rank.get(entry.state, len(rank)), -entry.summary.created))


def listed(request: Request, found: list[Entry]) -> Page[Entry]:
    wanted = filters(request, ["find", "status"])
    text = wanted.get("find", "").casefold()
    named = (entry for entry in found if text in f"{entry.name} {entry.summary.scenario}".casefold())
    return paged(request, [entry for entry in named if wanted.get("status") in (None, entry.state)])


def _outside_batches(library: Library) -> dict[str, Path]:
    batches = {*library.benches().values(), *library.sweeps().values()}
    return {name: folder for name, folder in library.runs().items() if batches.isdisjoint(folder.parents)}


def _stamp(parts: list[str]) -> str:
    return hashlib.sha256(ascii(sorted(parts)).encode()).hexdigest()


def _read(name: str, folder: Path, as_of: str) -> Entry:
    try:
        with inspected(folder) as file:
            summary = standing(file)
            return Entry(name, folder, as_of, summary, state(summary, file.fact("state")))
    except Exception as error:  # noqa: BLE001 - nothing in one file may take the list down
        return Entry(name, folder, as_of, RunSummary(run=str(folder), status="failed", error=str(error)), "damaged")


_entry = lru_cache(maxsize=4096)(_read)


@lru_cache(maxsize=1024)
def _scores(folder: Path, as_of: str) -> Report | None:
    try:
        with inspected(folder) as file:
            rubric = rubric_of(file)
            return quick_scores(file, rubric) if rubric else None
    except Exception:  # noqa: BLE001 - the run's own page says what is wrong
        return None
