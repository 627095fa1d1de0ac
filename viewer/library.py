"""The runs, benches, sweeps, exams and crash tests under a folder. A request names what was found, never a path."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException

from ..checkpoints.errors import TickgraphError
from ..checkpoints.folders import PLAN
from ..checkpoints.runfile import FILE_NAME, RunFile, explain, is_live, reading
from ..evals.crashtest.report import REPORT as CRASH_TEST
from ..evals.exam.report import REPORT as EXAM
from ..runtime.reports.summary import Origin

SCORECARD = "scorecard.json"
SWEEP = "sweep.json"
MAX_DEPTH = 4


class BatchLink(NamedTuple):
    """A sweep, a bench or an exam."""

    section: str
    """The first part of its address."""
    name: str


class Library:
    """Finds what is under some folders, and gives each thing a name for its address.

    An exam's folder brings the exams beside it, since its score is read against theirs.
    """

    def __init__(self, *folders: Path) -> None:
        self._folders = [folder.resolve() for folder in folders]
        self.root = Path(os.path.commonpath([each.parent if holds(each, EXAM) else each for each in self._folders]))
        self._known: dict[tuple[str, str], Path] = {}

    def runs(self) -> dict[str, Path]:
        """Return the folder of each run, by name. The episodes of exams, which can be thousands, are left out."""
        return self._holding(FILE_NAME)

    def benches(self) -> dict[str, Path]:
        """Return the folder of each bench, by name."""
        return self._holding(SCORECARD)

    def sweeps(self) -> dict[str, Path]:
        """Return the folder of each sweep, by name."""
        return self._holding(SWEEP)

    def exams(self) -> dict[str, Path]:
        """Return the folder of each exam, by name."""
        return self._holding(EXAM)

    def crash_tests(self) -> dict[str, Path]:
        """Return the folder of each crash test, by name."""
        return self._holding(CRASH_TEST)

    def run(self, name: str) -> Path:
        """Return a run's folder, or answer the request with a 404."""
        return self._named(name, FILE_NAME, "run")

    def bench(self, name: str) -> Path:
        """Return a bench's folder, or answer the request with a 404."""
        return self._named(name, SCORECARD, "bench")

    def sweep(self, name: str) -> Path:
        """Return a sweep's folder, or answer the request with a 404."""
        return self._named(name, SWEEP, "sweep")

    def exam(self, name: str) -> Path:
        """Return an exam's folder, or answer the request with a 404."""
        return self._named(name, EXAM, "exam")

    def crash_test(self, name: str) -> Path:
        """Return a crash test's folder, or answer the request with a 404."""
        return self._named(name, CRASH_TEST, "crash test")

    def name_of(self, folder: Path) -> str:
        """Return a folder's path below the root, with colons for slashes so that it is one part of an address."""
        name = ":".join(folder.relative_to(self.root).parts) or self.root.name
        return os.fsencode(name).decode(errors="backslashreplace")

    def runs_in(self, batch: Path) -> dict[str, Path]:
        """Return the folder of each run of a sweep or bench, by name."""
        return {name: folder for name, folder in self.runs().items() if batch in folder.parents}

    def batch_of(self, run: Path) -> BatchLink | None:
        """Return the nearest sweep, bench or exam that holds a run, if it is below the root too."""
        for folder in (folder for folder in run.parents if folder.is_relative_to(self.root)):
            if has_episodes(folder):
                return BatchLink("exams", self.name_of(folder))
            for section, marker in (("sweeps", SWEEP), ("benches", SCORECARD)):
                if holds(folder, marker):
                    return BatchLink(section, self.name_of(folder))
        return None

    def parent_of(self, fork: Path, origin: Origin | None) -> str | None:
        """Return the name of a fork's parent, if that very run is where it was or beside the fork."""
        if origin:
            places = (Path(origin.run), fork.with_name(Path(origin.run).name or fork.name))
            episodes = self._holding(FILE_NAME, (task for task in self._tasks() if task == places[0].parent))
            for name, folder in (pair for pair in (self.runs() | episodes).items() if pair[1] in places):
                with contextlib.suppress(TickgraphError), reading(folder) as file:
                    if file.fact("created") == origin.created:
                        return name
        return None

    def _named(self, name: str, marker: str, noun: str) -> Path:
        folder = self._known.get((marker, name))
        if folder is None or not holds(folder, marker):
            tasks = (task for task in self._tasks() if name.startswith(f"{self.name_of(task)}:"))
            folder = self._holding(marker).get(name) or self._holding(marker, tasks).get(name)
        if folder is None:
            raise HTTPException(404, f"There is no {noun} called {name} here. It may have been moved or deleted.")
        return folder

    def _tasks(self) -> Iterator[Path]:
        """Yield the folders that hold the exams' episodes."""
        for exam in self.exams().values():
            yield from subfolders(exam)

    def _tops(self) -> Iterator[Path]:
        for folder in self._folders:
            yield folder
            if holds(folder, EXAM):
                yield from (other for other in subfolders(folder.parent) if holds(other, EXAM))

    def _holding(self, marker: str, tops: Iterable[Path] | None = None) -> dict[str, Path]:
        found = {}
        for top in self._tops() if tops is None else tops:
            for place, below, files in os.walk(top):
                folder = Path(place)
                if marker in files and holds(folder, marker):
                    found[self.name_of(folder)] = self._known[marker, self.name_of(folder)] = folder
                is_leaf = FILE_NAME in files or (EXAM in files and has_episodes(folder))
                deepest = is_leaf or len(folder.parts) - len(top.parts) >= MAX_DEPTH
                below[:] = [] if deepest else sorted(name for name in below if not name.startswith("."))
        return found


def has_episodes(folder: Path) -> bool:
    """Return whether an exam was played in a folder. One with only `exam.json` may be where `--json` was saved."""
    return holds(folder, EXAM) and holds(folder, PLAN)


def subfolders(folder: Path) -> list[Path]:
    """Return the folders directly in a folder, without links and hidden ones. One that cannot be read has none."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return sorted(Path(each) for each in entries if each.is_dir(follow_symlinks=False) and each.name[0] != ".")
    return []


def holds(folder: Path, name: str) -> bool:
    """Return whether the folder has such a file of its own. A link could lead anywhere."""
    return os.path.isfile(folder / name) and not (folder / name).is_symlink()  # noqa: PTH113 - it never raises


def stamp(folder: Path) -> str:
    """Return a value that changes whenever the run does, and costs no query."""
    parts: list[object] = [is_live(folder)]
    for name in (FILE_NAME, f"{FILE_NAME}-wal"):
        with contextlib.suppress(OSError):
            if (found := (folder / name).stat()).st_size:  # a reader makes an empty log
                parts += [found.st_size, found.st_mtime_ns]
    return "-".join(map(str, parts))


@contextlib.contextmanager
def annotating(folder: Path) -> Iterator[RunFile]:
    """Open a run for one short write of a note or a decision. Unlike `writing`, it lets the run go on meanwhile."""
    path = folder / FILE_NAME
    try:
        file = RunFile(path)
        with contextlib.closing(file.connection), file.transaction():
            yield file
    except Exception as error:
        if explained := explain(error, path):
            raise explained from error
        raise
