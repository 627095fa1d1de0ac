"""A run on its way to a node and back."""

import contextlib
import os
import sqlite3
from dataclasses import dataclass
from pathlib import Path

import zstandard

from ...checkpoints.errors import RunError, TickgraphError
from ...checkpoints.files import database_bytes, write_whole
from ...checkpoints.runfile import FILE_NAME, RunFile, reading, writing
from ...runtime.effects import ON_A_NODE
from ...runtime.reports.artifacts import artifacts_of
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
        os.environ[ON_A_NODE] = "1"
        try:
            result = attempt(self.job, scratch)
        finally:
            del os.environ[ON_A_NODE]
        if isinstance(result, TickgraphError):
            result = type(result)(str(result).replace(str(scratch), self.home))
        return result, pack(scratch, with_artifacts=True)


def pack(folder: Path, *, with_artifacts: bool = False) -> Parcel:
    """Return the run in a folder as a parcel. Raise `RunError` if it is too large to send."""
    if not (folder / FILE_NAME).exists():
        return {}
    with reading(folder) as file:
        if file.path.stat().st_size > MAX_RUN_BYTES:
            raise RunError(f"Its run file is over {MAX_RUN_BYTES // 2**30} GB. Resume it without --cluster.")
        files = {FILE_NAME: database_bytes(file.connection)}  # unlike the file, this has what a kill left in the log
        artifacts = _artifact_names(file) if with_artifacts else set()
    files |= {name: (folder / name).read_bytes() for name in artifacts if (folder / name).exists()}
    return {name: zstandard.compress(content) for name, content in files.items()}


def unpack(parcel: Parcel, folder: Path) -> None:
    """Write a parcel's run file into a folder in one step, and then those of its files that are that run's artifacts.

    A finished run writes again any artifact that a crash here leaves out.
    """
    if not parcel:
        return
    if (folder / FILE_NAME).exists():
        _replace(folder, zstandard.decompress(parcel[FILE_NAME]))
    else:
        write_whole(folder / FILE_NAME, zstandard.decompress(parcel[FILE_NAME]))
    if len(parcel) > 1:
        with reading(folder) as file:
            artifacts = _artifact_names(file)
        for name in parcel.keys() & artifacts:
            write_whole(folder / name, zstandard.decompress(parcel[name]))


def _artifact_names(file: RunFile) -> set[str]:
    """A workflow may take the names from the run file, which a node wrote. So one that is a path is left out."""
    return {name for name in artifacts_of(file) if Path(name).name == name and name not in ("..", FILE_NAME)}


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
