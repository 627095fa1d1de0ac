"""Reports the files, connections and variables that a user's code touches to its `Watcher`, through audit hooks."""

import contextlib
import contextvars
import os
import sys
import threading
from collections.abc import Iterator
from functools import cache, wraps
from importlib.util import source_from_cache
from types import FrameType
from typing import Any
from urllib.parse import unquote, urlsplit
from weakref import WeakKeyDictionary

from .footprint import Watcher
from .models import environment

_OUTWARD = {"socket.connect", "subprocess.Popen", "os.system", "os.posix_spawn"}
_WRITES = {"os.rename": 1, "os.remove": 0, "os.truncate": 0}
"""For each event, which of its arguments is the file that it changes."""
_LISTINGS = {"os.listdir", "os.scandir"}
_EVENTS = {"open", "sqlite3.connect", "os.putenv", *_OUTWARD, *_WRITES, *_LISTINGS}
_NOT_USERS = ("tickgraph.", "langsmith.", "opentelemetry.", "distributed.")

_UNSET: Any = object()
_CURRENT: contextvars.ContextVar[Watcher | None] = contextvars.ContextVar("whose code runs", default=_UNSET)
_WATCHERS: list[Watcher] = []
_STARTED_BY = WeakKeyDictionary[threading.Thread, Watcher]()


def start_watching(watcher: Watcher) -> None:
    """Report to the watcher whatever is done from its file, or from a local module that it has imported."""
    _install_hook()
    _WATCHERS.append(watcher)


def stop_watching(watcher: Watcher) -> None:
    """Undo `start_watching`. A watcher that was never started is ignored."""
    with contextlib.suppress(ValueError):
        _WATCHERS.remove(watcher)


def watch_from_here(watcher: Watcher) -> None:
    """Count all that happens in this context as the watcher's code's doing, even within libraries."""
    _CURRENT.set(watcher)


@contextlib.contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    """Count all that happens in the block as the doing of the watcher's code, or with None as tickgraph's own."""
    token = _CURRENT.set(watcher)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def current_watcher() -> Watcher | None:
    """Return the watcher of the code on whose behalf the caller runs, if that is a user's."""
    return _watcher_of(sys._getframe(1))


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_audit_event)
    start = threading.Thread.start

    @wraps(start)
    def start_and_note(thread: threading.Thread) -> None:
        # A pool's threads have none of the code's frames or context, and Python 3.11 has no audit event for this.
        if watcher := _watcher_of(sys._getframe(1)):
            _STARTED_BY[thread] = watcher
        start(thread)

    threading.Thread.start = start_and_note  # type: ignore[method-assign, assignment]


def _watcher_of(frame: FrameType | None) -> Watcher | None:
    watcher = _CURRENT.get()
    return _owner(frame) if watcher is _UNSET else watcher


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    watcher = _watcher_of(caller := sys._getframe().f_back)
    if event == "os.putenv":
        environment.note_change(os.fsdecode(arguments[0]), by_code=watcher is not None)
    elif watcher and caller and not _is_pythons_own(event, str(caller.f_globals.get("__name__"))):
        with watched_by(None):
            _report(watcher, event, arguments)


def _report(watcher: Watcher, event: str, arguments: tuple[Any, ...]) -> None:
    target = arguments[_WRITES.get(event, 0)]
    if event in _OUTWARD:
        watcher.note_outside_contact()
    elif event in ("os.remove", "os.rename") and arguments[-1] not in (-1, None):
        return  # the name is relative to an open folder, as in `shutil.rmtree`
    elif isinstance(target, str | bytes | os.PathLike) and (name := os.fsdecode(target)) not in ("", ":memory:"):
        if event in _LISTINGS:
            watcher.note_listing(name)
        elif event == "sqlite3.connect":
            watcher.note_database(unquote(urlsplit(name).path) if name.startswith("file:") else name)
        elif event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
            watcher.note_write(name, reads=event == "open" and bool(arguments[2] & os.O_RDWR))
        else:
            with contextlib.suppress(ValueError):  # an import opens only the compiled file, if that is current
                name = source_from_cache(name) if name.endswith(".pyc") else name
            watcher.note_read(name)


def _owner(frame: FrameType | None) -> Watcher | None:
    """Return the watcher of the innermost frame of a user's code, unless one of tickgraph's is further in.

    If there is neither, it is that of the code which started the thread.
    """
    while frame and _WATCHERS:
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        if module.startswith(_NOT_USERS):
            return None
        for watcher in _WATCHERS[::-1]:
            if file == watcher.path or file in watcher.footprint.read:
                return watcher
        frame = frame.f_back
    return _STARTED_BY.get(threading.current_thread()) if _STARTED_BY else None


def _is_pythons_own(event: str, module: str) -> bool:
    """Return whether the interpreter caused the event: tracebacks read source files, and imports list folders."""
    return module == "tokenize" or (event in _LISTINGS and "importlib" in module)
