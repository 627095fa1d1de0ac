"""A run on its way to a node and back."""

import contextlib
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import zstandard

from ...checkpoints.errors import RunError, TickgraphError
from ...checkpoints.files import write_whole
from ...checkpoints.runfile import FILE_NAME, reading, writing
from ...reports.artifacts import ARTIFACTS
from ..batch.workers import Job, attempt

MAX_RUN_BYTES = 2**30

Parcel = dict[str, bytes]
"""Compressed files, by name. It is empty for a run that has not begun."""


@dataclass(frozen=True)
class RemoteJob:
    """A job that brings its run to a scratch folder, and takes it away again with its result."""

    job: Job
    parcel: Parcel
    home: str

    def __call__(self, scratch: Path) -> tuple[object, Parcel]:
        unpack(self.parcel, scratch)
        result = attempt(self.job, scratch)
        if isinstance(result, TickgraphError):
            result = type(result)(str(result).replace(str(scratch), self.home))
        return result, pack(scratch, ARTIFACTS)


def pack(folder: Path, artifacts: Iterable[str] = ()) -> Parcel:
    if not (folder / FILE_NAME).exists():
        return {}
    with reading(folder) as file:
        if file.path.stat().st_size > MAX_RUN_BYTES:
            raise RunError(f"Its run file is over {MAX_RUN_BYTES // 2**30} GB. Carry it on without --cluster.")
        files = {FILE_NAME: file.connection.serialize()}  # unlike the file, this has what a kill left in the log
    files |= {name: (folder / name).read_bytes() for name in artifacts if (folder / name).exists()}
    return {name: zstandard.compress(content) for name, content in files.items()}


def unpack(parcel: Parcel, folder: Path) -> None:
    """The run file is replaced in one step. A finished run writes again any artifact that a crash here leaves out."""
    if not parcel:
        return
    if (folder / FILE_NAME).exists():
        _replace(folder, zstandard.decompress(parcel[FILE_NAME]))
    else:
        write_whole(folder / FILE_NAME, zstandard.decompress(parcel[FILE_NAME]))
    for name in parcel.keys() & ARTIFACTS:
        write_whole(folder / name, zstandard.decompress(parcel[name]))


def _replace(folder: Path, content: bytes) -> None:
    """Through SQLite, since a viewer may have the old file and its log open."""
    arrived = folder / ".arrived.db"
    with writing(folder) as file:
        try:
            arrived.write_bytes(content)
            with contextlib.closing(sqlite3.connect(f"{arrived.absolute().as_uri()}?immutable=1", uri=True)) as source:
                source.backup(file.connection)
        finally:
            arrived.unlink(missing_ok=True)
