"""What happened to the process rather than to the work: kills, stops and resumes. None of it enters the digest."""

import time
from typing import NamedTuple

from .runfile import RunFile


class Incident(NamedTuple):
    key: str | None
    tick: int
    kind: str
    detail: str
    time: float


class Incidents:
    def __init__(self, file: RunFile) -> None:
        self._file = file

    def record(self, tick: int, kind: str, detail: str, *, key: str | None = None) -> None:
        """With a `key`, it is recorded at most once."""
        with self._file.transaction() as db:
            db.execute(
                "insert or ignore into incidents (key, tick, kind, detail, time) values (?, ?, ?, ?, ?)",
                Incident(key, tick, kind, detail, time.time()),
            )

    def all(self) -> list[Incident]:
        rows = self._file.rows("select key, tick, kind, detail, time from incidents order by id")
        return [Incident(*row) for row in rows]
