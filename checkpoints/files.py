"""Writing a file so that a crash never leaves half of it."""

import os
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
