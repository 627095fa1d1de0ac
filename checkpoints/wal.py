"""Folds SQLite's write-ahead log into the run file, and never while another connection writes.

Up to version 3.51.2, a checkpoint that overlaps another connection's write can lose commits (the WAL-reset bug).
SQLite's automatic checkpoints take no write lock, and its other kinds go on without one if it is busy. So every
connection has the automatic ones off, and the process that holds the run makes its own while a second connection holds
that lock. The checkpoint of the last connection to close is safe, since SQLite locks the whole file for it.
"""

import sqlite3
import time
from pathlib import Path

NO_AUTOMATIC_CHECKPOINTS = "pragma wal_autocheckpoint = 0"

_USUAL_SIZE = 4 * 2**20
_STEP = 2**20
_LARGE_SIZE = 16 * 2**20
_PATIENCE = 0.5
_PAUSE = 0.01


class Checkpointer:
    """Keeps the log of a connection short. Call it only between that connection's transactions."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection = connection
        self._log = Path(f"{path.absolute()}-wal")
        self._blocker = sqlite3.connect(path.absolute().as_uri(), uri=True, timeout=0, check_same_thread=False)
        self._fold_at, self._restart_at = _USUAL_SIZE, _LARGE_SIZE
        # The first commit after a whole checkpoint cuts the file back to this, so a larger one has pages to fold.
        connection.execute(f"pragma journal_size_limit = {_USUAL_SIZE}")

    def close(self) -> None:
        """Close the second connection."""
        self._blocker.close()

    def fold_if_due(self) -> None:
        """Copy the log's pages into the file if there are enough of them. This waits for nobody."""
        if (size := self._size()) <= _USUAL_SIZE:
            self._fold_at, self._restart_at = _USUAL_SIZE, _LARGE_SIZE
        elif size > self._fold_at:
            self._fold()
            self._fold_at = size + _STEP

    def restart_if_large(self) -> None:
        """Start the log anew if it has grown large, as it does when readers overlap. This waits briefly for them."""
        if (size := self._size()) > self._restart_at and not self._restart():
            self._restart_at = size * 3 // 2  # a reader that never lets go must not cost that wait at every tick

    def _restart(self) -> bool:
        deadline, pause = time.monotonic() + _PATIENCE, _PAUSE
        while time.monotonic() < deadline:
            if not self._fold():
                time.sleep(_PAUSE)
                continue
            # New readers now pass the log by. Once the earlier ones have ended, any write starts it anew.
            time.sleep(pause)
            ((version,),) = self._connection.execute("pragma user_version").fetchall()
            self._connection.execute(f"pragma user_version = {version}")
            if self._size() <= _USUAL_SIZE:
                return True
            pause *= 2
        return False

    def _fold(self) -> bool:
        """Return whether all of the log is now in the file."""
        try:
            self._blocker.execute("begin immediate")
            ((busy, pages, folded),) = self._connection.execute("pragma wal_checkpoint(passive)").fetchall()
        except sqlite3.OperationalError:  # such as another writer, or a full disk; the log keeps every commit
            return False
        finally:
            self._blocker.rollback()
        return bool(not busy and pages == folded)

    def _size(self) -> int:
        try:
            return self._log.stat().st_size
        except FileNotFoundError:
            return 0
