"""Writing a file so that a crash never leaves half of it."""

import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .errors import RunError


def write_whole(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Write a file atomically, so that it appears under its name whole or not at all. Raise `RunError` if it fails."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as out:
                out.writelines([content] if isinstance(content, bytes) else content)
                out.flush()
                os.fsync(out.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if not error.strerror:
            raise  # from reading the content: a damaged gzip stream is an OSError too
        raise RunError(
            f"Cannot write {path}: {error.strerror}. Nothing is lost. Put that right, then resume."
        ) from error


def database_bytes(connection: sqlite3.Connection) -> bytes:
    """Return a database as the content of a file. `Connection.serialize` would need SQLite 3.36."""
    with tempfile.TemporaryDirectory(prefix="tickgraph-") as scratch:
        path = Path(scratch, "copy.db")
        with contextlib.closing(sqlite3.connect(path)) as copy:
            copy.execute("pragma synchronous = off")
            connection.backup(copy)
        return path.read_bytes()
