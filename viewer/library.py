"""The runs, benches and sweeps under one folder. A request can name only what was found here, and never a path."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException

from ..checkpoints.errors import TickgraphError
from ..checkpoints.runfile import FILE_NAME, RunFile, explain, is_live, reading
from ..runtime.reports.summary import Origin

SCORECARD = "scorecard.json"
SWEEP = "sweep.json"
MAX_DEPTH = 4


class BatchLink(NamedTuple):
    """A sweep or a bench."""

    section: str
    """The first part of its address."""
    name: str


class Library:
    """Finds the runs, benches and sweeps under a folder, and gives each a name for its address."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._known: dict[tuple[str, str], Path] = {}

    def runs(self) -> dict[str, Path]:
        """Return the folder of each run, by name."""
        return self._holding(FILE_NAME)

    def benches(self) -> dict[str, Path]:
        """Return the folder of each bench, by name."""
        return self._holding(SCORECARD)

    def sweeps(self) -> dict[str, Path]:
        """Return the folder of each sweep, by name."""
        return self._holding(SWEEP)

    def run(self, name: str) -> Path:
        """Return a run's folder, or answer the request with a 404."""
        return self._named(name, FILE_NAME, "run")

    def bench(self, name: str) -> Path:
        """Return a bench's folder, or answer the request with a 404."""
        return self._named(name, SCORECARD, "bench")

    def sweep(self, name: str) -> Path:
        """Return a sweep's folder, or answer the request with a 404."""
        return self._named(name, SWEEP, "sweep")

    def name_of(self, folder: Path) -> str:
        """Return a folder's path below the root, with colons for slashes so that it is one part of an address."""
        name = ":".join(folder.relative_to(self.root).parts) or self.root.name
        return os.fsencode(name).decode(errors="backslashreplace")

    def runs_in(self, batch: Path) -> dict[str, Path]:
        """Return the folder of each run of a sweep or bench, by name."""
        return {name: folder for name, folder in self.runs().items() if batch in folder.parents}

    def batch_of(self, run: Path) -> BatchLink | None:
        """Return the nearest sweep or bench that holds a run, if it is below the root too."""
        for folder in (folder for folder in run.parents if folder.is_relative_to(self.root)):
            for section, marker in (("sweeps", SWEEP), ("benches", SCORECARD)):
                if holds(folder, marker):
                    return BatchLink(section, self.name_of(folder))
        return None

    def parent_of(self, fork: Path, origin: Origin | None) -> str | None:
        """Return the name of a fork's parent, if that very run is where it was or beside the fork."""
        if origin:
            places = (Path(origin.run), fork.with_name(Path(origin.run).name or fork.name))
            for name, folder in ((name, folder) for name, folder in self.runs().items() if folder in places):
                with contextlib.suppress(TickgraphError), reading(folder) as file:
                    if file.fact("created") == origin.created:
                        return name
        return None

    def _named(self, name: str, marker: str, noun: str) -> Path:
        folder = self._known.get((marker, name))
        if folder is None or not holds(folder, marker):
            folder = self._holding(marker).get(name)
        if folder is None:
            raise HTTPException(404, f"There is no {noun} called {name} here. It may have been moved or deleted.")
        return folder

    def _holding(self, marker: str) -> dict[str, Path]:
        found = {}
        for place, below, files in os.walk(self.root):
            folder = Path(place)
            if marker in files and holds(folder, marker):
                found[self.name_of(folder)] = self._known[marker, self.name_of(folder)] = folder
            deepest = FILE_NAME in files or len(folder.parts) - len(self.root.parts) >= MAX_DEPTH
            below[:] = [] if deepest else sorted(name for name in below if not name.startswith("."))
        return found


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
