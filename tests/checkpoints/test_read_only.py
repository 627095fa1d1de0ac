"""A killed run has its latest ticks in `run.db-wal`. Its readers here are processes that permissions really bind."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from support.runs import KILLED, PATIENCE, cli, kill, saved, started, tamper, tiny
from support.unprivileged import needs_permissions, obey_permissions, restored

pytestmark = needs_permissions

COMMITTED = 11
WRITABLE, READ_ONLY, UNREADABLE, ABSENT = 0o644, 0o444, 0o000, None

COUNT_TICKS = """
import json, sys, tickgraph
def ticks(run):
    try:
        return tickgraph.status(run).ticks
    except tickgraph.TickgraphError as error:
        return str(error)
print(json.dumps([ticks(run) for run in sys.argv[1:]]))
"""
EVERY_READER = """
import json
from typer.testing import CliRunner
from tickgraph.cli.main import app

def command(*words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout

command("report", "runs/killed", "--out", "report.html")
words = {
    "status": ["runs/killed"],
    "list": ["runs"],
    "eval": ["runs/killed"],
    "verify": ["runs/killed"],
    "fork": ["runs/killed", "--at", "11", "--out", "child"],
}
print(json.dumps({name: json.loads(command(name, *rest, "--json")) for name, rest in words.items()}))
"""
READ_SLOWLY = """
import pathlib, sys
from tickgraph.checkpoints.runfile import reading
with reading(pathlib.Path("run")) as file:
    print("open", flush=True)
    sys.stdin.readline()
"""


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    scenario = saved(tiny(ticks=14, faults=[kill("open_tick", COMMITTED + 1)]), folder / "scenario.yaml")
    assert cli("run", scenario, "--out", folder / "run").code == KILLED
    return folder / "run"


@pytest.fixture(autouse=True)
def deletable(tmp_path):
    with restored(tmp_path):
        yield


def copied(run, to, folder=0o555, db=READ_ONLY, wal=READ_ONLY, shm=ABSENT):
    shutil.copytree(run, to)
    for name, mode in {"run.db": db, "run.db-wal": wal, "run.db-shm": shm, ".lock": READ_ONLY}.items():
        Path(to, name).unlink(missing_ok=True) if mode is ABSENT else Path(to, name).chmod(mode)
    Path(to).chmod(folder)
    return to


def folded(run, to):
    """A copy whose log is in its run file, as after a clean end."""
    shutil.copytree(run, to)
    tamper(to, "replace into run values ('folded', 'true')")
    assert not Path(to, "run.db-wal").exists()
    return to


def unprivileged(program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, preexec_fn=obey_permissions, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.ci
def test_every_command_sees_the_ticks_in_a_log_that_has_no_index(killed):
    before = contents(copied(killed, "runs/killed"))
    found = unprivileged(EVERY_READER)
    assert found["status"]["ticks"] == COMMITTED
    assert [run["ticks"] for run in found["list"]["runs"]] == [COMMITTED]
    assert (found["verify"]["ok"], found["verify"]["ticks"]) == (True, COMMITTED)
    assert found["eval"]["rule"]["turns"] == COMMITTED * (3 + 6 + 1)
    assert (found["fork"]["status"], found["fork"]["ticks"]) == ("completed", 14)
    assert found["status"]["digest"][:12] in Path("report.html").read_text(encoding="utf-8")
    assert contents("runs/killed") == before


@pytest.mark.ci
def test_the_viewer_shows_the_last_tick_in_a_log_that_has_no_index(killed):
    copied(killed, "runs/killed")
    with started("view", "runs", "--port", 0, "--no-browser", before=obey_permissions) as viewer:
        address = httpx.URL(viewer.stdout.readline().strip())
        page = httpx.get(address.join("/runs/killed"), timeout=PATIENCE)
    assert f"after tick {COMMITTED}" in page.text


def test_any_mix_of_permissions_gives_every_tick_or_names_the_file_in_the_way(killed):
    modes = (WRITABLE, READ_ONLY, UNREADABLE)
    mixes = list(itertools.product((0o755, 0o555), modes, modes, (*modes, ABSENT)))
    found = unprivileged(COUNT_TICKS, *(copied(killed, f"run{i}", *mix) for i, mix in enumerate(mixes)))
    for (folder, db, wal, shm), ticks in zip(mixes, found, strict=True):
        if db == UNREADABLE:
            assert "run.db: permission denied" in ticks
        elif wal == UNREADABLE:
            assert "run.db-wal, which holds the run's latest ticks" in ticks
        elif shm == UNREADABLE and folder == 0o755:
            assert "run.db-shm cannot be used" in ticks
        else:
            assert ticks == COMMITTED, (oct(folder), oct(db), oct(wal), shm)


def test_reading_a_read_only_file_leaves_no_side_file_to_stop_a_resume(killed):
    whole = folded(killed, "whole")
    runs = [copied(whole, f"run{folder:o}", folder, wal=ABSENT) for folder in (0o755, 0o555)]
    assert unprivileged(COUNT_TICKS, *runs) == [COMMITTED, COMMITTED]
    assert [list(Path(run).glob("run.db-*")) for run in runs] == [[], []]


def test_a_reader_without_locks_is_told_when_the_owner_writes_meanwhile(killed):
    copied(folded(killed, "whole"), "run", db=WRITABLE, wal=ABSENT)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", READ_SLOWLY], preexec_fn=obey_permissions, text=True, **pipes
    ) as child:
        assert child.stdout.readline() == "open\n"
        Path("run").chmod(0o755)
        tamper("run", "delete from ticks where tick = 11")
        assert "changed it while it was read" in child.communicate("\n", timeout=PATIENCE)[1]
