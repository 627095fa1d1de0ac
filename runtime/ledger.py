"""A workflow's ledger: what has happened in its world, committed one tick at a time and chained by a digest."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from langgraph.types import Overwrite
from pydantic_core import PydanticSerializationError

from ..checkpoints.errors import InputError, RunError
from ..checkpoints.formats import first_format
from ..checkpoints.runfile import RunFile
from .plain_data import plain_data

TABLES = "tables"
"""The fact that holds the columns of each of a workflow's tables."""


class Ledger(ABC):
    """What the engine needs of a ledger. The market has its own; a workflow with `tables` gets a `RowLedger`."""

    keeps_stopped_tick = False
    """Whether a tick that stops the run is committed."""

    @abstractmethod
    def create(self) -> None:
        """Add its tables to a new run file."""

    @abstractmethod
    def close_tick(self, tick: int, state: Mapping[str, Any]) -> None:
        """Commit what a tick's final state holds, with a row in `ticks`, unless a node has done so."""

    @abstractmethod
    def inherit(self, parent: Any, at: int) -> None:
        """Fill a new ledger with the parent's as it stood after tick `at`."""

    @abstractmethod
    def records(self) -> Sequence[Mapping[str, str]]:
        """Return the queries that a replay must answer alike, by name. Each row begins with its tick.

        A later group is compared only if the earlier ones agree.
        """

    def catch_up(self) -> None:  # noqa: B027 - optional
        """Do what a crash has kept the nodes from doing after they committed the last tick."""

    def check_layout(self) -> None:  # noqa: B027 - optional
        """Raise `RunError` if a stored run's tables are not those that its workflow has now."""

    def check_update(self, update: object) -> None:  # noqa: B027 - optional
        """Raise `RunError` if a node's update could not be committed. In a checkpoint, it would outlast a fix."""

    # The rest is for runs that an earlier version stored.

    def agree(self, stored: Any, replayed: Any) -> bool:
        """Return whether two rows that differ still say the same."""
        return False

    def excuse(self, tick: int) -> str | None:
        """Return why a replay may rightly differ from this tick on, if it may."""
        return None

    def is_outdated(self, artifact: str) -> bool:
        """Return whether an artifact that differs from today's is only as that version left it."""
        return False


class RowLedger(Ledger):
    """Tables that only grow. The rows of a tick are those that its state holds under each table's name."""

    keeps_stopped_tick = True

    def __init__(self, file: RunFile, tables: Mapping[str, type[Any]]) -> None:
        self._file = file
        self._kinds = tables
        self._columns = {name: _columns_of(name, kind) for name, kind in tables.items()}

    def create(self) -> None:
        with self._file.transaction() as db:
            taken = {"checkpoints", "writes", *(name for (name,) in self._file.rows("select name from sqlite_schema"))}
            for name, columns in self._columns.items():
                if name.lower() in taken:
                    raise InputError(f"The run file has a table {name!r} of its own. Give the workflow's another name.")
                db.execute(f'create table "{name}" (tick integer not null, {", ".join(map(json.dumps, columns))})')
                db.execute(f'create index "{name}_by_tick" on "{name}" (tick)')
            self._file.set_facts(**{TABLES: self._columns})

    def close_tick(self, tick: int, state: Mapping[str, Any]) -> None:
        last = self._file.rows("select digest, decisions from ticks where tick = ?", [tick - 1])
        digest, decisions = last[0] if last else ("", 0)
        tables = {name: [(tick, *row) for row in self._rows(name, state.get(name))] for name in self._columns}
        digest = hashlib.sha256("".join([digest, *map(repr, tables.values())]).encode()).hexdigest()
        turns = self._file.rows("select actor, decider, failure from trace where tick = ? order by actor", [tick])
        failures = [{"agent": a, "decider": by, "turns": 1, "cause": cause} for a, by, cause in turns if cause]
        with self._file.transaction() as db:
            for name, rows in tables.items():
                db.conn.executemany(f'insert into "{name}" values (?{", ?" * len(self._columns[name])})', rows)
            events = [(tick, number, json.dumps(failure)) for number, failure in enumerate(failures)]
            db.conn.executemany("insert into events values (?, ?, 'turn_failed', ?)", events)
            db.execute("insert into ticks values (?, ?, ?, null, null)", [tick, digest, decisions + len(turns)])

    def check_update(self, update: object) -> None:
        for name, rows in update.items() if isinstance(update, dict) else ():
            if name in self._kinds:
                self._rows(name, rows.value if isinstance(rows, Overwrite) else rows)

    def inherit(self, parent: "RowLedger", at: int) -> None:
        for table in ("ticks", "events", *self._columns):
            self._file.copy_rows(parent._file, table, f"tick <= {at}")

    def records(self) -> Sequence[Mapping[str, str]]:
        return [{name: f'select * from "{name}" order by rowid' for name in self._columns}]

    def is_outdated(self, artifact: str) -> bool:
        """Runs of format 1 that had such a ledger had no artifacts."""
        return first_format(self._file) == 1 and not (self._file.folder / artifact).exists()

    def check_layout(self) -> None:
        if (stored := self._file.fact(TABLES)) != self._columns:
            raise RunError(
                f"The workflow's tables have changed since this run began, from {stored} to {self._columns}. "
                "Nothing is lost. Put them back as they were, or start a new run."
            )

    def _rows(self, table: str, given: Any) -> list[list[object]]:
        """SQLite holds numbers and text, so a date becomes text, and a list or a mapping its JSON."""
        kind, rows = self._kinds[table], [] if given is None else given
        if not (isinstance(rows, list) and all(isinstance(row, kind) for row in rows)):
            raise RunError(f"The state's {table!r} must be a list of {kind.__name__}, but is given {given!r:.80}.")
        try:
            plain = plain_data(rows)
        except PydanticSerializationError as error:
            raise RunError(f"A row of {table!r} holds something that JSON cannot: {error}") from error
        return [[json.dumps(c, sort_keys=True) if isinstance(c, list | dict) else c for c in row] for row in plain]


def _columns_of(table: str, kind: type[Any]) -> list[str]:
    columns = list(getattr(kind, "_fields", ()))
    if not (table.isidentifier() and columns):
        raise InputError(f"The workflow's table {table!r} needs a plain name, and a NamedTuple for its rows.")
    if "tick" in columns:
        raise InputError(f"{kind.__name__} has a field `tick`, which the table {table!r} adds itself. Remove it.")
    return columns
