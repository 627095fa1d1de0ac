"""What a tick left behind: its rows in the workflow's tables, and its calls to the outside world."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..checkpoints.runfile import RunFile


class LedgerTable(NamedTuple):
    """One tick's part of one of a workflow's tables."""

    file: RunFile
    name: str
    columns: list[str]
    tick: int

    def total(self) -> int:
        """Return how many rows the tick has."""
        return int(self.file.rows(f"select count(*) from {quoted(self.name)} where tick = ?", [self.tick])[0][0])

    def rows(self, skip: int) -> Iterator[Any]:
        """Yield the tick's rows, after the first `skip`."""
        query = f"select {', '.join(map(quoted, self.columns))} from {quoted(self.name)} where tick = ?"
        return self.file.stream(f"{query} limit -1 offset ?", [self.tick, skip])


class OutsideCall(NamedTuple):
    """A row of the journal of effects."""

    key: str
    name: str
    state: str
    attempts: int
    inherited: bool
    arguments: Any
    result: Any


def ledger_tables(file: RunFile, tick: int) -> list[LedgerTable]:
    """Return the tables that the run file describes. This needs no workflow."""
    return [LedgerTable(file, name, columns, tick) for name, columns in (file.fact("tables") or {}).items()]


def effects_of_tick(file: RunFile, tick: int) -> list[OutsideCall]:
    """Return a tick's calls to the outside world, in the order in which they were intended."""
    rows = file.rows(f"select {', '.join(OutsideCall._fields)} from effects where tick = ? order by time, key", [tick])
    calls = map(OutsideCall._make, rows)
    return [c._replace(arguments=json.loads(c.arguments), result=json.loads(c.result or "null")) for c in calls]


def effect_counts(file: RunFile) -> list[tuple[str, str, int, int]]:
    """Return each name and state that a run's effects have, with their number and the tick of the first."""
    return file.rows("select name, state, count(*), min(tick) from effects group by 1, 2")


def quoted(name: str) -> str:
    """Return the name of a table or a column as SQL."""
    return '"' + name.replace('"', '""') + '"'
