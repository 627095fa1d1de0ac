import json
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.people import someone_else
from support.runs import KILLED, column, query, wait_until
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

ROOT = Path(__file__).parents[2]
DAYS = 60
STUDY = ("--days", DAYS, "--reckless", "--approve", "all")


def start(folder, *options, flags=()):
    command = [sys.executable, *flags, "-m", "examples.lab", Path(folder).absolute(), *map(str, options)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def lab(folder, *options):
    out, err = start(folder, *options).communicate()
    assert out, err
    return json.loads(out)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    out, imports = start(folder, *STUDY, flags=("-X", "importtime")).communicate()
    return folder, json.loads(out), imports


def test_it_never_imports_the_market(clean):
    assert "tickgraph.runtime.gateway" in clean[2]
    assert "tickgraph.market" not in clean[2]


def test_killed_at_random_instants_it_ends_the_same_and_books_no_slot_twice(clean):
    def day():
        return column("run", "select count(*) from days")[0] if Path("run/run.db").exists() else 0

    luck, outside = random.Random(1), 0
    for _ in range(5):
        target = day() + luck.randint(1, 6)
        with start("run", *STUDY, "--kills", 1) as process:
            wait_until(lambda: process.poll() == KILLED or day() >= target, process)  # noqa: B023
            time.sleep(luck.uniform(0, 0.03))
            outside += process.poll() is None
            process.kill()
        assert process.returncode == KILLED
    if not column("run", "select 1 from incidents where kind = 'fault'"):
        assert start("run", "--approve", "all").wait() == KILLED  # the one just after a commit

    assert outside >= 4
    assert lab("run", "--approve", "all") == clean[1]
    assert query("run", "select * from experiments") == query(clean[0], "select * from experiments")
    assert query("run", "select 1 from experiments where status = 'done' group by day, slot having count(*) > 1") == []
    assert column("run", "select sum(millilitres) from experiments where status = 'done'")[0] <= 20 * DAYS
    assert clean[1]["experiments"]["slot taken"] > 0


def test_the_planted_violation_is_stopped_by_the_gate_and_found_by_the_evaluators(clean):
    folder, report, _ = clean
    assert column(folder, "select distinct status from experiments where agent = 'reckless'") == ["unsafe"]
    assert report["violations"] == {"forbidden": DAYS, "arguments": DAYS}
    assert (report["rule"]["forbidden_executed"], report["rule"]["clean_turn_rate"]) == (0, 4 / 5)
    assert report["variety"]["reckless"] == 1 < report["variety"]["ada"]


def test_models_take_the_seats_and_a_person_can_refuse_them():
    hot = {"catalyst": "nickel", "celsius": 180, "millilitres": 5}
    booking = hot | {"slot": 1, "hypothesis": "heat helps"}
    turn = [("read_notebook", {}), ("check_safety", hot), ("book_reactor", booking), ("write_note", {"text": "ok"})]
    with ScriptedServer(lambda request: Reply(turn)) as server:
        waiting = lab("run", "--days", 1, "--model", "scripted", "--base-url", server.url)
        report = lab("run", "--answer", "no", "--approve", "all")
    assert "180 C" in waiting["question"]
    assert report["experiments"] == {"done": 1, "not approved": 1, "slot taken": 2}
    assert (len(server.requests), report["model"]["strict_match_rate"], report["model"]["basis"]) == (4, 1, "script")


def test_someone_elses_run_sends_no_key_without_trust(monkeypatch):
    with ScriptedServer(lambda request: Reply(text="Nothing today")) as server:
        with someone_else():
            lab("run", "--days", 1, "--model", "scripted", "--base-url", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "my-own-key")
        assert "OPENAI_API_KEY" in start("run").communicate()[1]
        assert lab("run", "--trust")["status"] == "completed"
