"""The versions of the run file's format, and the migration from each to the current one.

Format 2 adds the table `reservations`. Its runs keep their budget in the journal and not in the ticks' memory, and
were played under the rule that a halt is no evidence.

Format 3 adds `effects`, `spare_effects`, `visits` and `turn_places`, and every run has `ticks` and `events`.
"""

import contextlib
import sqlite3
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from .first_lab import convert_lab_run, is_first_lab_run

if TYPE_CHECKING:
    from .runfile import RunFile

FORMAT_VERSION = 3

_RESERVATIONS = "reservations (attempt integer primary key, tokens integer not null, cost_usd real)"
_ESTIMATES = """select id as attempt, tokens, dearest as cost_usd from model_calls,
    (select max(input_tokens + output_tokens) as tokens, max(cost_usd) as dearest from model_calls)
    where outcome != 'reply' and tokens is not null"""
"""Format 1 reserved nothing, so each of its attempts without a reply is taken for as large as its largest reply."""
_ADDED_IN_3 = ("effects", "spare_effects", "visits", "turn_places")


def schema() -> str:
    """Return the SQL that creates the tables of a new run file."""
    return Path(__file__).with_name("runfile.sql").read_text(encoding="utf-8")


def format_of(file: "RunFile") -> int:
    """Return the format that the file has now."""
    return int(file.rows("pragma user_version")[0][0])


def first_format(file: "RunFile") -> int:
    """Return the format in which the run's first tick was played, which an upgrade does not change."""
    return int(file.fact("first_format") or format_of(file))


def present_as_current(file: "RunFile") -> None:
    """Let this connection read an older file as a current one, without changing the file."""
    if format_of(file) < FORMAT_VERSION:
        file.connection.execute("pragma temp_store = memory")
        if format_of(file) == 1:
            file.connection.execute(f"create temp view reservations as {_ESTIMATES}")
        for definition in _definitions(*_ADDED_IN_3):
            file.connection.execute(definition.replace("TABLE", "TEMP TABLE", 1))


def upgrade(file: "RunFile") -> None:
    """Migrate the file to the current format, in one transaction."""
    if (version := format_of(file)) == FORMAT_VERSION:
        return
    with file.transaction() as db:
        for name, kind in file.rows("select name, type from temp.sqlite_schema where type in ('table', 'view')"):
            db.execute(f"drop {kind} temp.{name}")
        if version == 1:
            db.execute(f"create table {_RESERVATIONS}")
            db.execute(f"insert into reservations {_ESTIMATES}")
        is_lab = is_first_lab_run(file)
        for definition in _definitions(*_ADDED_IN_3, *(("ticks", "events") if is_lab else ())):
            db.execute(definition)
        convert_lab_run(file) if is_lab else _move_path_to_visits(file)
        file.set_facts(first_format=first_format(file), id=uuid.uuid4().hex)
        db.execute(f"pragma user_version = {FORMAT_VERSION}")


def _definitions(*tables: str) -> list[str]:
    """Return the statements that create these tables and their indexes, as a new run file has them."""
    with contextlib.closing(sqlite3.connect(":memory:")) as model:
        model.executescript(schema())
        found = model.execute("select tbl_name, sql from sqlite_schema where sql is not null")
        return [sql for table, sql in found if table in tables]


def _move_path_to_visits(file: "RunFile") -> None:
    """Until format 3, the nodes that an unfinished tick had visited were a channel of its state."""
    import ormsgpack

    if not file.rows("select 1 from sqlite_schema where name = 'checkpoints'"):
        return
    latest = "select thread_id, checkpoint from checkpoints order by checkpoint_id desc limit 1"
    with file.transaction() as db:
        for thread, blob in file.rows(latest):
            with contextlib.suppress(ValueError, LookupError):  # the resume reports a checkpoint that cannot be read
                state = ormsgpack.unpackb(blob, ext_hook=lambda *_: None, option=ormsgpack.OPT_NON_STR_KEYS)
                visits = [(int(thread.removeprefix("tick-")), *each) for each in state["channel_values"]["path"]]
                db.conn.executemany("insert into visits values (?, ?, ?, ?, ?)", visits)
        db.execute("delete from writes where channel = 'path'")
