"""What is asked of SQLite itself: its version, and no checkpoint during another connection's write."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from support.runs import cli_here, connected
from tickgraph.checkpoints import runfile
from tickgraph.checkpoints.runfile import writing
from tickgraph.viewer.library import annotating

MEGABYTE = 2**20
RUN = Path("run")


def add(file, megabytes):
    with file.transaction() as db:
        db.execute("insert into run values (hex(randomblob(8)), zeroblob(?))", [megabytes * MEGABYTE])


def size(name):
    return (RUN / name).stat().st_size // MEGABYTE


def test_a_sqlite_that_is_too_old_is_named_before_anything_is_made(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    runfile._check_sqlite.cache_clear()
    result = cli_here("run", "lab", "--out", RUN)
    assert (result.code, RUN.exists()) == (2, False)
    assert "needs SQLite 3.33.0 or later, with its JSON functions. This Python has 3.31.1." in result.err


def test_no_other_connection_can_write_during_a_checkpoint():
    attempts = []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with contextlib.closing(sqlite3.connect(RUN / "run.db", timeout=0)) as other:
                try:
                    attempts.append(other.execute("begin immediate"))
                except sqlite3.OperationalError as error:
                    attempts.append(str(error))

    with writing(RUN, create=lambda file: None) as file:
        file.connection.set_trace_callback(try_to_write)
        for _ in range(20):
            add(file, 1)
        assert (size("run.db") >= 16, size("run.db-wal") <= 5) == (True, True)
    assert len(attempts) >= 4
    assert set(attempts) == {"database is locked"}


@pytest.mark.ci
def test_nothing_is_folded_while_another_connection_writes_nor_by_one_that_only_adds_a_note():
    with writing(RUN, create=lambda file: None) as file:
        with annotating(RUN) as visitor:
            add(visitor, 20)
        with connected(RUN, "rw") as other:
            other.execute("begin immediate")
            file.trim_wal()
            assert (size("run.db"), size("run.db-wal")) == (0, 20)
        add(file, 1)
        add(file, 1)
        assert (size("run.db"), size("run.db-wal")) == (21, 4)
    assert not (RUN / "run.db-wal").exists()
