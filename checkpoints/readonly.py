"""How to read a run file in a folder, or with side files, that this process may not write.

A run's latest ticks are in SQLite's log, `run.db-wal`, until they are folded into `run.db`. SQLite finds them through
an index, `run.db-shm`, which also holds the locks, and which it makes if there is none. Where it cannot, the file is
read without locks, and the log is indexed in memory.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from .errors import RunError

UNLOCKED = "immutable=1"
"""Options that need no side file. With them SQLite ignores the log."""
WITH_LOG = "mode=ro&vfs=unix-none"
"""Options that take no lock and read the log, once the connection has run `INDEX_LOG_IN_MEMORY`."""
INDEX_LOG_IN_MEMORY = "pragma locking_mode = exclusive"


def has_log(path: Path) -> bool:
    """Return whether the run file has a log that may hold ticks."""
    return _stamp(_log(path))[0] > 0


def options_for(path: Path, *, untouched: bool) -> str:
    """Return the options with which a reader first tries to open a run file."""
    writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    if _log(path).exists():
        return "" if writable and not untouched else "mode=ro"
    # Side files would take a read-only file's permissions and stay behind, where they would stop a later resume.
    return "" if writable else UNLOCKED


def options_after(error: sqlite3.OperationalError, path: Path) -> str:
    """Return the options for a second try after `error`, or raise if no try could see every tick."""
    if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
        raise error
    if not os.access(path, os.R_OK):
        raise RunError(f"Cannot read {path}: permission denied. Make it readable.") from error
    if has_log(path) and not os.access(_log(path), os.R_OK):
        raise RunError(f"Cannot read {_log(path)}, which holds the run's latest ticks. Make it readable.") from error
    # A connection without locks takes itself for the last one, and would delete a log that another is writing.
    if has_log(path) and os.access(path.parent, os.W_OK):
        raise RunError(
            f"Cannot read the run's latest ticks in {_log(path)}, because its index {path.name}-shm cannot be used. "
            "Check that file's permissions, or copy the whole folder to a place of your own."
        ) from error
    return UNLOCKED


@contextlib.contextmanager
def unchanged(path: Path) -> Iterator[None]:
    """Raise `RunError` as the block ends if the run was written meanwhile, since no lock kept it whole."""
    before = _stamp(path), _stamp(_log(path))
    try:
        yield
    finally:
        if (_stamp(path), _stamp(_log(path))) != before:
            raise RunError(f"{path} is read-only here, and another process changed it while it was read. Try again.")


def _log(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _stamp(path: Path) -> tuple[int, int]:
    """Return a file's size and time of change. A missing file counts as an empty one, which any reader may make."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return 0, 0
    return found.st_size, found.st_mtime_ns if found.st_size else 0
