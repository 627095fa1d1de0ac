"""What a user's code touches besides its own file: the local files that it reads, and the outside world.

Python's audit hooks report each `open` and connection. A file is kept as a hash and never copied, since it may hold a
secret.
"""

import ast
import contextlib
import contextvars
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from pydantic import BaseModel

from ..checkpoints.errors import RunError
from ..checkpoints.runfile import FILE_NAME

_OUTWARD = {"socket.connect", "subprocess.Popen", "os.system", "os.posix_spawn"}
_WRITES = {"os.rename": 1, "os.remove": 0, "os.truncate": 0, "sqlite3.connect": 0}
"""For each event, which of its arguments is the file that it changes."""
_EVENTS = {"open", *_OUTWARD, *_WRITES}
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share", "/usr/local/share", "/lib", "/System", "/Library")
_NEVER = ("site-packages", "dist-packages", "__pycache__", ".egg-info", ".env")


class ChangedFileError(RunError):
    """A file that the run's code has used is no longer as it was."""


class Footprint(BaseModel):
    """This is stored with the run, for each of its files of code."""

    folder: str
    """The working folder in which the code began, which relative paths are from."""
    read: dict[str, str] = {}
    """The SHA-256 of each file that it has imported or read, by the path that it used."""
    reaches_out: bool = False

    def check(self) -> None:
        """Raise `ChangedFileError`, naming the file, unless all that was read is still the same."""
        for path, expected in list(self.read.items()):
            if (found := digest_of(path)) != expected:
                raise self.changed(path, found)

    def changed(self, path: str, found: str | None) -> ChangedFileError:
        where = Path(self.folder, path)
        elsewhere = f", and work in {self.folder}" if where != Path(path).absolute() else ""
        return ChangedFileError(
            f"{where} {'has changed since' if found else 'is missing, and'} this run's code used it. Nothing is lost. "
            f"Put it back as it was{elsewhere}, or start a new run."
        )


class Watcher:
    """Keeps the footprint of one file of code up to date while that code runs."""

    def __init__(self, path: str, footprint: Footprint | None = None) -> None:
        self.home = Path(path).parent
        self.footprint = footprint or Footprint(folder=str(Path.cwd()))
        self.listeners: list[Callable[[], None]] = []
        """They store the footprint. There is one for each run that is using the code."""
        self.own_files: set[str] = set()
        """The files that the code both writes and reads."""
        self._written: set[str] = set()
        """They are its output or its memory, so they are expected to differ."""
        self._violation: ChangedFileError | None = None
        self._unsaved = False
        self._path = path
        _install_hook()
        _OWNERS.update(dict.fromkeys([path, *self.footprint.read], self))

    def note_imports(self, source: str) -> None:
        """Take in the modules beside the file that it imports anywhere, so that a late import is covered too."""
        queue = [(source, self.home)]
        while queue:
            for path in _imported_by(*queue.pop(), self.home):
                if str(path) not in (self._path, *self.footprint.read):
                    self._note_read(str(path))
                    queue.append((path.read_text(encoding="utf-8", errors="replace"), path.parent))

    def settle(self) -> None:
        """Store the footprint before the code's work counts. Raise `ChangedFileError` if it met a changed file."""
        if self._unsaved:
            self._save()
        if self._violation:
            raise self._violation

    def is_misplaced(self, error: BaseException) -> bool:
        """Return whether an error of the code comes of where it runs, so that a stop and a resume can mend it."""
        moved = not self.home.is_dir() or self.footprint.folder != str(Path.cwd())
        return isinstance(error, ImportError) or (moved and isinstance(error, FileNotFoundError))

    def forget(self) -> None:
        for path in [path for path, owner in list(_OWNERS.items()) if owner is self]:
            del _OWNERS[path]

    def note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _OUTWARD:
            if not self.footprint.reaches_out:
                self.footprint.reaches_out = True
                self._save()
            return
        flags = arguments[2] if event == "open" else os.O_RDWR if event == "sqlite3.connect" else os.O_WRONLY
        writes, target = flags & (os.O_WRONLY | os.O_RDWR), arguments[_WRITES.get(event, 0)]
        name = "" if isinstance(target, int) else os.fsdecode(target)
        if name.endswith(".pyc") and not writes:
            with contextlib.suppress(ValueError):
                name = source_from_cache(name)
        if not self._is_local(name):
            return
        if writes or _absolute(name) in self._written:
            self._note_write(_absolute(name), reads=not flags & os.O_WRONLY)
        else:
            self._note_read(name)

    def _note_read(self, path: str) -> None:
        footprint, found = self.footprint, digest_of(path)
        if found != footprint.read.get(path, found) and self.listeners:
            self._violation = footprint.changed(path, found)
            raise self._violation
        if found and path not in footprint.read:
            footprint.read[path], _OWNERS[path], self._unsaved = found, self, True

    def _note_write(self, path: str, *, reads: bool) -> None:
        pinned = [] if path in self._written else [name for name in [*self.footprint.read] if _absolute(name) == path]
        self._written.add(path)
        self.own_files |= {path} if reads or pinned else set()
        for name in pinned:
            self.footprint.read.pop(name, None)
            self._save()  # at once, or a kill after the write would leave a run that blames the file

    def _save(self) -> None:
        self._unsaved = False
        for listener in list(self.listeners):
            listener()

    def _is_local(self, name: str) -> bool:
        """Return whether a file is the user's own, and not a library's, the system's, a run's or a `.env`."""
        path = Path(_absolute(name))
        if name in ("", ":memory:") or name.startswith("file:") or str(path) == self._path:
            return False
        if path.name.startswith((".env", FILE_NAME)) or any(part.endswith(_NEVER) for part in path.parts):
            return False
        if any(path.is_relative_to(folder) and not self.home.is_relative_to(folder) for folder in _not_users()):
            return False
        hidden = any(part.startswith(".") for part in path.parts)  # such as caches and credentials in the home folder
        return not hidden or path.is_relative_to(self.home)


_OWNERS: dict[str, Watcher] = {}
"""By the file of a stack frame."""
_UNSET: Any = object()
_CURRENT: contextvars.ContextVar[Watcher | None] = contextvars.ContextVar("whose code runs", default=_UNSET)


def watch_from_here(watcher: Watcher) -> None:
    """Count all that happens in this context as the watcher's code's doing, even within libraries."""
    _CURRENT.set(watcher)


@contextlib.contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    """The same for a block. With None, what happens is tickgraph's own doing."""
    token = _CURRENT.set(watcher)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def digest_of(path: str) -> str | None:
    """Return the SHA-256 of an ordinary file, or None if there is no such file to read."""
    try:
        found = Path(path).stat()
        return _digest(path, found.st_ino, found.st_size, found.st_ctime_ns) if Path(path).is_file() else None
    except (OSError, ValueError):
        return None


def _absolute(path: str) -> str:
    return os.path.abspath(path)  # noqa: PTH100 - unlike `Path.absolute`, it drops `..`


@lru_cache(maxsize=10_000)
def _digest(path: str, *version: int) -> str:
    with watched_by(None), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _install_hook() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _OWNERS:
        return
    watcher = _CURRENT.get()
    watcher = _owner(sys._getframe(1)) if watcher is _UNSET else watcher
    if watcher and not _is_for_a_traceback(sys._getframe(1)):
        with watched_by(None):
            watcher.note(event, arguments)


def _owner(frame: FrameType | None) -> Watcher | None:
    """Return the watcher of the innermost frame of a user's code, unless one of tickgraph's is further in."""
    while frame and not str(frame.f_globals.get("__name__")).startswith("tickgraph."):
        if watcher := _OWNERS.get(frame.f_code.co_filename):
            return watcher
        frame = frame.f_back
    return None


def _is_for_a_traceback(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "tokenize"


@cache
def _not_users() -> list[Path]:
    ours = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == "tickgraph"]
    packages = [folder for module in ours for folder in getattr(module, "__path__", ())]
    return [Path(os.__file__).parent, *map(Path, [*_SYSTEM, tempfile.gettempdir(), *packages])]


def _imported_by(source: str, package: Path, home: Path) -> Iterator[Path]:
    """Yield the files under `home` that the import statements of a module in the folder `package` name."""
    try:
        statements = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return  # importing it says what is wrong
    for statement in statements:
        if isinstance(statement, ast.Import):
            start, names = home, [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            start = Path(os.path.normpath(package / ("../" * (statement.level - 1)))) if statement.level else home
            names = [f"{statement.module or ''}.{alias.name}".strip(".") for alias in statement.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            places = [start.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
            files = [file for place in places for file in (place / "__init__.py", place.with_name(f"{place.name}.py"))]
            yield from (file for file in files if file.is_file())
