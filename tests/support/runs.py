"""Runs for tests: a tiny scenario, the real command line, and plain SQL on `run.db`."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import yaml
from typer.testing import CliRunner

from tickgraph.cli.main import app

KILLED = -signal.SIGKILL
PATIENCE = 120
ARTIFACTS = {
    "events.jsonl",
    "trace.jsonl.gz",
    "prices.csv",
    "orders.json",
    "risk.json",
    "recovery.json",
    "cost.json",
    "narrative.md",
}


def tiny(**changes):
    """A scenario of six ticks in which every agent takes every turn. `changes` replace its top-level keys."""
    traders = [{"kind": "fundamental", "count": 3, "activity": 1.0}, {"kind": "noise", "count": 6, "activity": 1.0}]
    return {"seed": 7, "ticks": 6, "assets": [{"symbol": "ACME", "price": 100.0}], "traders": traders, **changes}


def shock(tick, **changes):
    """An event that needs an approval."""
    event = {"tick": tick, "symbol": "ACME", "news": "ACME recalls its main product", "value_change": -0.08}
    return {**event, "approval": True, **changes}


def with_large_orders(*ticks, **changes):
    """`tiny`, and a `desk` that bids for 5,000 shares at 90 in each of `ticks`. Only its orders need approval."""
    orders = [{"tick": tick, "symbol": "ACME", "side": "buy", "quantity": 5_000, "price": 90.0} for tick in ticks]
    desk = {"kind": "script", "name": "desk", "cash": 10_000_000, "orders": orders}
    return tiny(traders=[*tiny()["traders"], desk], approvals={"large_order": 400_000}, **changes)


def kill(at, tick):
    return {"kind": "kill", "at": at, "tick": tick}


def saved(scenario, name="scenario.yaml"):
    Path(name).write_text(yaml.safe_dump(scenario), encoding="utf-8")
    return name


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments, **options):
    """The real command, in a process of its own. It takes the options of `started`."""
    with started(*arguments, **options) as process:
        return ended(process)


def cli_here(*arguments, typing=None):
    """The same commands in this process, which saves two seconds. Never give it a scenario with a kill."""
    result = CliRunner().invoke(app, list(map(str, arguments)), input=typing, catch_exceptions=False)
    return Result(result.exit_code, result.stdout, result.stderr)


@contextlib.contextmanager
def started(*arguments, env=None, before=lambda: None):
    """A process that does not outlive the block. `env` adds variables, and `before` is called in the child."""

    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit an ignored Ctrl-C
        before()

    with subprocess.Popen(
        [sys.executable, "-m", "tickgraph", *map(str, arguments)],
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        preexec_fn=prepare,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process):
    out, err = process.communicate(timeout=PATIENCE)
    return Result(process.returncode, out, err)


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, f"it ended first: {ended(process)}"
        assert time.monotonic() < deadline
        time.sleep(0.015)


def connected(run, mode="ro"):
    address = f"{Path(run, 'run.db').absolute().as_uri()}?mode={mode}"
    return contextlib.closing(sqlite3.connect(address, uri=True, timeout=PATIENCE, isolation_level=None))


def query(run, sql, *parameters):
    with connected(run) as db:
        return db.execute(sql, parameters).fetchall()


def column(run, sql, *parameters):
    return [value for (value,) in query(run, sql, *parameters)]


def tamper(run, sql):
    with connected(run, "rw") as db:
        assert db.execute(sql).rowcount != 0, "nothing was changed"


def committed(run):
    return column(run, "select count(*) from ticks")[0] if Path(run, "run.db").exists() else 0


def history(run):
    """All that two runs of one market must share, order for order."""
    tables = {table: query(run, f"select * from {table}") for table in ("orders", "trades", "prices")}
    return {"digests": column(run, "select digest from ticks"), **tables}


def repeated_orders(run):
    return query(run, "select tick, agent, slot from orders group by 1, 2, 3 having count(*) > 1")


def artifact(run, name):
    """A `.json` artifact's value, or the list of a `.jsonl` artifact's lines."""
    text = Path(run, name).read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()] if name.endswith(".jsonl") else json.loads(text)
