"""Sends the app's writes to files and SQLite databases into the mirror, and its later reads after them."""

import builtins
import contextlib
import glob
import io
import os
import re
import shutil
import sqlite3
import stat
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from ..events import Request, Stopped
from .contents import content_of
from .mirror import Mirror, TooLargeError
from .watch import Watch

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CHANGES = ("os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.truncate", "os.link", "os.symlink", "sqlite3.connect")
_SIDE_FILES = ("-wal", "-journal", "-shm")
_SQL_WRITE = re.compile(
    r"\b(?:(?:insert|replace)\b.*?\binto|update(?:\s+or\s+\w+)?|delete\s+from)\s+\W?(\w+)", re.I | re.S
)
_KEEP_NO_RECORDS = ("logging", "loguru", "filelock")


class _Inside(threading.local):
    really = False
    """Whether this thread has the real file functions."""


class ScratchFiles:
    """Replaces Python's file functions. A write that goes round them is stopped."""

    def __init__(self, watch: Watch, folder: Path) -> None:
        self._watch, self._folder = watch, folder.resolve()
        self._mirror = Mirror(self._folder / "mirror")
        self._inside = _Inside()
        self._lock = threading.RLock()
        self._opened: weakref.WeakSet[Any] = weakref.WeakSet()

    def install(self) -> None:
        """From now on, no file of the user's is changed."""
        (temporary := self._folder / "tmp").mkdir(exist_ok=True)
        tempfile.tempdir = os.environ["TMPDIR"] = str(temporary)
        opener = partial(self._open, io.open)
        for module, name in ((builtins, "open"), (io, "open"), ("bz2", "_builtin_open"), ("tarfile", "bltn_open")):
            setattr(sys.modules.get(module, self) if isinstance(module, str) else module, name, opener)
        sqlite3.connect = sqlite3.dbapi2.connect = partial(self._connect, sqlite3.connect)
        self._install_os_functions()
        sys.addaudithook(self._on_audit_event)

    def redirected(self, word: str) -> str:
        """Return the path of the scratch copy that a program's argument names, or the argument as it is."""
        with self._really(), contextlib.suppress(OSError, ValueError):
            copy = Path(self._readable(word))  # a folder that really exists is mostly links to the user's files
            if copy.is_relative_to(self._mirror.root) and (
                copy.is_file() or (copy.is_dir() and not Path(word).exists())
            ):
                return str(copy)
        return word

    def contents(self) -> dict[str, Any]:
        """Return what each written file holds, once the app's open files are flushed as its exit would flush them."""
        with self._really():
            for file in list(self._opened):
                with contextlib.suppress(ValueError, OSError):
                    file.flush()
            unjudged = self._folder / "unjudged"
            logs = unjudged.read_text(errors="surrogateescape").splitlines() if unjudged.exists() else []
            files = [pair for pair in self._mirror.files() if not pair[0].name.endswith(_SIDE_FILES)]
            return {str(path): content_of(copy) for path, copy in files if str(path) not in logs}

    def _install_os_functions(self) -> None:
        unfollowed = partial(self._readable, follow=False)
        places: dict[Callable[[Any], Any], tuple[str, ...]] = {
            self._readable: ("stat", "access", "listdir", "chdir", "listxattr"),
            unfollowed: ("lstat", "readlink"),
            self._writable: ("chmod", "chown", "utime", "truncate", "setxattr"),
            partial(self._writable, follow=False): ("mkdir", "rmdir"),
            self._removable: ("remove", "unlink"),
        }
        for place_of, names in places.items():
            for name in (name for name in names if hasattr(os, name)):
                setattr(os, name, partial(self._elsewhere, getattr(os, name), place_of))
        os.rename, os.replace = partial(self._move, os.rename), partial(self._move, os.replace)
        os.open, os.scandir = partial(self._os_open, os.open), partial(self._scandir, os.scandir)
        os.getcwd = partial(lambda getcwd: str(self._mirror.real_path(Path(getcwd()))), os.getcwd)
        shutil.rmtree = partial(self._elsewhere, shutil.rmtree, self._emptied)  # type: ignore[assignment]
        for name in ("scandir", "lstat") if hasattr(glob, "_StringGlobber") else ():  # Python 3.13 keeps its own
            setattr(vars(glob)["_StringGlobber"], name, staticmethod(getattr(os, name)))

    @contextlib.contextmanager
    def _really(self, really: bool = True) -> Iterator[None]:
        """Within the block, this thread has the real file functions."""
        before, self._inside.really = self._inside.really, really
        try:
            yield
        finally:
            self._inside.really = before

    def _users_path(self, given: Any, follow: bool = True) -> Path | None:
        """Return a path in its one real form. A descriptor, a device and our own folder are not the user's."""
        if not isinstance(given, str | bytes | os.PathLike) or not (name := os.fsdecode(given)):
            return None
        if os.path.abspath(name).startswith(("/dev/", "/proc/", "/sys/")):  # noqa: PTH100
            return None
        path = Path(name)
        path = self._mirror.real_path(
            path.resolve() if follow or path.name in ("", "..") else path.parent.resolve() / path.name
        )
        return None if path.is_relative_to(self._folder) else path

    def _readable(self, given: Any, follow: bool = True) -> Any:
        path = self._users_path(given, follow) if self._mirror.root.is_dir() else None
        return given if path is None else str(self._mirror.for_reading(path))

    def _writable(self, given: Any, follow: bool = True, whole: bool = False) -> Any:
        if (path := self._users_path(given, follow)) is None:
            return given
        with self._lock:
            try:
                return str(self._mirror.for_writing(path, whole=whole))
            except TooLargeError as error:
                self._stop(str(error))

    def _removable(self, given: Any) -> Any:
        if (path := self._users_path(given, follow=False)) is None:
            return given
        with self._lock:
            return self._writable(given) if path.is_dir() else str(self._mirror.for_replacing(path))

    def _emptied(self, given: Any) -> Any:
        return self._writable(given, follow=False)  # its entries are then links, which `rmtree` does not follow

    def _elsewhere(
        self, function: Callable[..., Any], place_of: Callable[[Any], Any], *given: Any, **named: Any
    ) -> Any:
        if self._inside.really or named.get("dir_fd") is not None:
            return function(*given, **named)
        path, *rest = given or [named.pop("path", ".")]
        with self._really():
            return function(place_of(path), *rest, **named)

    def _move(self, function: Callable[..., None], src: Any, dst: Any, **named: Any) -> None:
        if self._inside.really or any(each is not None for each in named.values()):
            return function(src, dst, **named)
        self._note_write(dst)
        with self._really():
            return function(self._writable(src, follow=False, whole=True), self._removable(dst))

    def _os_open(self, function: Callable[..., int], path: Any, flags: int, *given: Any, **named: Any) -> Any:
        if flags & _WRITING:
            self._note_write(path)
        place_of = self._writable if flags & _WRITING else self._readable
        return self._elsewhere(function, place_of, path, flags, *given, **named)

    def _open(self, function: Callable[..., Any], file: Any, mode: str = "r", *given: Any, **named: Any) -> Any:
        if self._inside.really:
            return function(file, mode, *given, **named)
        writes = bool(set(mode) & set("wax+"))
        opener = named.pop("opener", None) or partial(os.open, mode=0o666)

        def redirected(name: Any, flags: int) -> int:
            with self._really(False):  # so that it is our `os.open` that it calls
                return int(opener(name, flags))

        with self._really():
            opened = function(file, mode, *given, **named, opener=redirected)
        if writes:
            self._opened.add(opened)
        return opened

    def _scandir(self, function: Callable[..., Any], path: Any = ".") -> Any:
        if self._inside.really:
            return function(path)
        with self._really():
            place = self._readable(path)
            if place is path or not Path(place).is_relative_to(self._mirror.root):
                return function(path)
            return _Listing(_Entry(os.path.join(path, name)) for name in os.listdir(place))  # noqa: PTH118, PTH208

    def _connect(self, function: Callable[..., sqlite3.Connection], database: Any, *given: Any, **named: Any) -> Any:
        name = os.fsdecode(database)
        uri = urlsplit(name) if name.startswith("file:") else None
        name = unquote(uri.path) if uri else name
        if self._inside.really:
            return function(database, *given, **named)
        with self._really():
            in_memory = name in ("", ":memory:") or (uri and "mode=memory" in uri.query)
            path = None if in_memory else self._users_path(name)
            if path:
                place, *_ = (self._writable(f"{path}{ending}") for ending in ("", *_SIDE_FILES))
                database = f"file:{quote(place)}?{uri.query}" if uri else place
            connection = function(database, *given, **named)
        connection.set_authorizer(self._on_sql_action)
        if path:
            connection.set_trace_callback(partial(self._on_sql, path))
        return connection

    def _on_sql(self, path: Path, statement: str) -> None:
        if not statement.lstrip().lower().startswith(("select", "create")) and (found := _SQL_WRITE.search(statement)):
            self._note_write(path, found[1])

    def _on_sql_action(self, action: int, name: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_ATTACH and name not in ("", ":memory:"):
            self._stop(f"{name or 'a database'}, through ATTACH")
        return sqlite3.SQLITE_OK

    def _note_write(self, given: Any, table: str | None = None) -> None:
        if self._inside.really:
            return
        with self._really():
            if (path := self._users_path(given)) is None:
                return
            callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
            if any(caller.partition(".")[0] in _KEEP_NO_RECORDS for caller in callers):
                with (self._folder / "unjudged").open("a", errors="surrogateescape") as unjudged:
                    print(path, file=unjudged)
                return
        self._watch.before_write(str(path), table)

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_change = event in _CHANGES or (event == "open" and arguments[2] & _WRITING)
        if is_change and not self._inside.really:
            with self._really():
                given = arguments[event in ("os.link", "os.symlink")]
                if given not in ("", ":memory:") and (path := self._users_path(given, follow=event == "open")):
                    self._stop(str(path))

    def _stop(self, what: str) -> Any:
        task, stack = self._watch.current().task, self._watch.code.stack()
        self._watch.end_with(Stopped(Request("connection", "effect", "write to", what, "", "", task, stack)))


class _Entry(os.PathLike[str]):
    """Stands in for `os.DirEntry`, which would show the mirror's links."""

    def __init__(self, path: str) -> None:
        self.path, self.name = path, Path(path).name

    def __fspath__(self) -> str:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path) if follow_symlinks else os.lstat(self.path)  # noqa: PTH116

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return Path(self).exists() and stat.S_ISDIR(self.stat(follow_symlinks=follow_symlinks).st_mode)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return Path(self).exists() and stat.S_ISREG(self.stat(follow_symlinks=follow_symlinks).st_mode)

    def is_symlink(self) -> bool:
        return Path(self).is_symlink()

    def is_junction(self) -> bool:
        return False


class _Listing(contextlib.AbstractContextManager["_Listing"]):
    """Stands in for what `os.scandir` returns."""

    def __init__(self, entries: Iterator[_Entry]) -> None:
        self._entries = entries

    def __iter__(self) -> "_Listing":
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __exit__(self, *_: object) -> None:
        pass

    close = __exit__
