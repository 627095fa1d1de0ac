"""What was paid for or answered by a person is on disk before it is acted on. `strace` shows the order."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tickgraph
from support.models import desk, each_turn
from support.runs import saved, shock, tiny
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

pytestmark = pytest.mark.ci


@pytest.fixture(autouse=True)
def strace():
    if not shutil.which("strace") or subprocess.run(["strace", "true"], capture_output=True).returncode:
        pytest.skip("strace is not installed, or may not trace here")


def between(first, last, *arguments):
    """The command's writes to the run's log and its flushes, from the first that holds one text to the other's."""
    command = ["strace", "-f", "-y", "-s", "5000", "-o", "calls", "-e", "trace=pwrite64,fsync,fdatasync"]
    subprocess.run([*command, sys.executable, "-m", "tickgraph", *arguments], check=True, capture_output=True)
    calls = [line for line in Path("calls").read_text(encoding="utf-8").splitlines() if "run.db-wal" in line]
    start = next(i for i, call in enumerate(calls) if first in call)
    return calls[start : next(i for i, call in enumerate(calls) if last in call and i >= start)]


def test_a_paid_reply_is_flushed_before_its_call_is_traced():
    with ScriptedServer(each_turn(Reply([("write_event", {"text": "paid-for"})]))) as server:
        calls = between("paid-for", "llmmodelmodel", "run", saved(desk()), "--base-url", server.url)
    assert any("sync(" in call for call in calls)


def test_a_persons_answer_is_flushed_before_the_tick_goes_on():
    tickgraph.run(tiny(ticks=2, events=[shock(2)]), out="run")
    calls = between("my-own-words", 'value_change\\": -0.08', "approve", "run", "--note", "my-own-words")
    assert any("sync(" in call for call in calls)
