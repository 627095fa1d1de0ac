"""Runs anyone's SQL on a database of its own, behind an authorizer and limits on steps, rows and memory.

SQLite limits memory only for a whole process, so this file also runs as a script, which answers a query on each line.
"""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import threading
from functools import cache
from typing import Any

MAX_STEPS = 2_000_000
MAX_ROWS = 1_000
MAX_VALUE_BYTES = 10_000
MAX_MEMORY_BYTES = 32 * 2**20

_FUNCTIONS = {
    *("abs", "avg", "coalesce", "count", "dense_rank", "first_value", "group_concat", "ifnull", "iif", "lag", "lead"),
    *(
        "length",
        "lower",
        "max",
        "min",
        "nullif",
        "rank",
        "round",
        "row_number",
        "substr",
        "sum",
        "total",
        "trim",
        "upper",
    ),
    *("like", "typeof"),
}
"""None of them reads a clock, draws a number or touches a file."""
_ONE_AT_A_TIME = threading.Lock()


def run(tables: dict[str, list[list[Any]]], views: dict[str, str], sql: str) -> Any:
    """Return a query's columns, rows and error. Each table is named with its columns, as in `orders (id, day)`."""
    with _ONE_AT_A_TIME:
        process = _process(os.getpid())
        assert process.stdin and process.stdout  # noqa: PT018
        print(json.dumps([tables, views, sql]), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline(), parse_constant=str)


@cache
def _process(parent: int) -> "subprocess.Popen[str]":
    """It ends when its input does, however its parent ends. A forked parent starts its own."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-I", "-S", __file__], text=True, start_new_session=True, **pipes)


def _answer(tables: dict[str, list[list[Any]]], views: dict[str, str], sql: str) -> tuple[list[str], list[Any]]:
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.executescript(f"pragma hard_heap_limit = {MAX_MEMORY_BYTES}; pragma temp_store = memory")
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        for table, rows in tables.items():
            db.execute(f"create table {table}")
            db.executemany(f"insert into {table} values ({', '.join('?' * (table.count(',') + 1))})", rows)
        for name, body in views.items():
            db.execute(f"create view {name} as {body}")  # this takes one SELECT and no more, and does not yet run it
        db.set_authorizer(_authorize)
        db.set_progress_handler(lambda: True, MAX_STEPS)
        cursor = db.execute(sql)
        if len(rows := cursor.fetchmany(MAX_ROWS + 1)) > MAX_ROWS:
            raise sqlite3.DataError(f"it gives more than {MAX_ROWS:,} rows")
        if cursor.description is None:
            raise sqlite3.DataError("it is no query")
        return [column[0] for column in cursor.description], rows


def _authorize(action: int, table: str | None, function: str | None, *_: object) -> int:
    reads = action == sqlite3.SQLITE_READ and not str(table).startswith(("sqlite_", "pragma_", "dbstat"))
    calls = action == sqlite3.SQLITE_FUNCTION and function in _FUNCTIONS
    selects = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE)
    return sqlite3.SQLITE_OK if reads or calls or selects else sqlite3.SQLITE_DENY


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            reply: list[Any] = [*_answer(*json.loads(line)), None]
        except MemoryError:
            reply = [[], [], f"it needs more than {MAX_MEMORY_BYTES // 2**20} MB of memory"]
        except (sqlite3.Error, ValueError) as error:
            reply = [[], [], f"it takes more than {MAX_STEPS:,} steps" if str(error) == "interrupted" else str(error)]
        print(json.dumps(reply, default=bytes.hex), flush=True)
