"""Turns states and files into plain data, for comparing."""

import contextlib
import hashlib
import json
import re
import sqlite3
from pathlib import Path
from typing import Any

from ....runtime.plain_data import plain_data

MAX_COMPARED_ITEMS = 2_000
"""Of a longer file or table, the last lines or rows are compared, and the number of the rest."""

_SQLITE_FILE = b"SQLite format 3\0"


def plain(value: object) -> Any:
    """Return any value as JSON's types. What has no such form stands as its `repr`, without an address."""
    with contextlib.suppress(Exception):
        return plain_data(value, _described)
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else _described(value)


def content_of(path: Path) -> Any:
    """Return a database as its tables, JSON as its value, text as its lines, and anything else as a hash."""
    raw = path.read_bytes()
    if raw.startswith(_SQLITE_FILE):
        with contextlib.suppress(sqlite3.Error):
            return _tables(path)
    with contextlib.suppress(ValueError, RecursionError):
        if path.suffix == ".json":
            return json.loads(raw)
    with contextlib.suppress(ValueError):
        return _last(raw.decode().splitlines())
    return hashlib.sha256(raw).hexdigest()


def _tables(path: Path) -> dict[str, Any]:
    """Beside a unique key a row's number is left out, since `insert or replace` gives the same row a new one."""
    tables = {}
    with contextlib.closing(sqlite3.connect(path)) as db:
        for (name,) in db.execute("select name from sqlite_master where type = 'table' and name not like 'sqlite_%'"):
            columns = db.execute("select pk = 1 and type like 'integer' from pragma_table_info(?)", [name]).fetchall()
            is_keyed = db.execute('select 1 from pragma_index_list(?) where "unique"', [name]).fetchall()
            kept = [index for index, (is_number,) in enumerate(columns) if not (is_number and is_keyed)]
            rows = db.execute('select * from "{}"'.format(name.replace('"', '""')))
            tables[name] = _last([[plain(row[index]) for index in kept] for row in rows])
    return tables


def _last(items: list[Any]) -> list[Any]:
    """The earlier items are counted in blocks, so that a few more items still make a longer list."""
    left_out = max(len(items) // MAX_COMPARED_ITEMS - 1, 0) * MAX_COMPARED_ITEMS
    return [f"({left_out:,} earlier)", *items[left_out:]] if left_out else items


def _described(value: object) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
