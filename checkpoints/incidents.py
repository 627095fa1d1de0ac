"""What happened to the process rather than to the work: faults, retries and resumes. None of it enters the digest."""

import time
from typing import NamedTuple

from .runfile import RunFile


class Incident(NamedTuple):
    """One event, such as a fault or a resume. A fault's `remedy` is the kind of incident that should answer it."""

    key: str | None
    tick: int
    kind: str
    point: str
    detail: str
    time: float
    remedy: str | None = None


_COLUMNS = ", ".join(Incident._fields)


class Incidents:
    """The table of a run's incidents."""

    def __init__(self, file: RunFile) -> None:
        self._file = file

    def record(
        self, tick: int, kind: str, point: str, detail: str, *, key: str | None = None, remedy: str | None = None
    ) -> None:
        """Store an incident that happens now. With a `key`, it is stored at most once."""
        self.add(Incident(key, tick, kind, point, detail, time.time(), remedy))

    def add(self, incident: Incident) -> None:
        """Store an incident as it is, unless one with its key is there already."""
        with self._file.transaction() as db:
            db.execute(f"insert or ignore into incidents ({_COLUMNS}) values (?, ?, ?, ?, ?, ?, ?)", incident)

    def all(self) -> list[Incident]:
        """Return every incident, oldest first."""
        return [Incident(*row) for row in self._file.rows(f"select {_COLUMNS} from incidents order by id")]
