"""What happened to the process rather than to the work: faults, retries and resumes. None of it enters the digest."""

import time
from typing import NamedTuple

from .runfile import RunFile


class Incident(NamedTuple):
    key: str | None
    tick: int
    kind: str
    point: str
    detail: str
    time: float
    remedy: str | None = None


_COLUMNS = ", ".join(Incident._fields)


class Incidents:
    def __init__(self, file: RunFile) -> None:
        self._file = file

    def record(
        self, tick: int, kind: str, point: str, detail: str, *, key: str | None = None, remedy: str | None = None
    ) -> None:
        """With a `key`, it is recorded at most once."""
        self.add(Incident(key, tick, kind, point, detail, time.time(), remedy))

    def add(self, incident: Incident) -> None:
        with self._file.transaction() as db:
            db.execute(f"insert or ignore into incidents ({_COLUMNS}) values (?, ?, ?, ?, ?, ?, ?)", incident)

    def all(self) -> list[Incident]:
        return [Incident(*row) for row in self._file.rows(f"select {_COLUMNS} from incidents order by id")]
