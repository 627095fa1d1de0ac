import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import tickgraph
from support.people import someone_else
from support.runs import column, query, saved
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

HOT = {"catalyst": "nickel", "celsius": 180, "millilitres": 5}
BOOKING = ("book_reactor", HOT | {"slot": 1, "hypothesis": "heat helps"})
TURN = [("read_notebook", {}), ("check_safety", HOT), BOOKING, ("write_note", {"text": "ok"})]
STORED = Path(__file__).parents[1] / "formats" / "format-1-lab.tar.xz"


def test_it_gives_the_releases_digest_and_never_imports_the_market():
    command = ["-X", "importtime", "-m", "tickgraph", "run", "lab", "--set=reckless=true", "--approve=all", "--json"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["digest"].startswith("f95225eecf3926e3")
    assert ("tickgraph.runtime.gateway" in done.stderr, "tickgraph.market" in done.stderr) == (True, False)


def test_the_gate_stops_the_planted_violation_and_the_evaluators_find_it():
    run = tickgraph.run("lab", ticks=12, overrides={"reckless": True, "reagent": 150}, out="run", approve="all")
    scores = tickgraph.evaluate(run)
    assert column("run", "select distinct status from experiments where agent = 'reckless'") == ["unsafe"]
    assert query("run", "select 1 from experiments where status = 'done' group by tick, slot having count(*) > 1") == []
    assert 135 < column("run", "select sum(millilitres) from experiments where status = 'done'")[0] <= 150
    assert scores.violations == {"forbidden": 12, "arguments": 12}
    assert (scores.rule.forbidden_executed, scores.rule.clean_turn_rate) == (0, 4 / 5)
    assert run.measures["variety.reckless"] == 1 < run.measures["variety.ada"]


def test_a_fork_with_other_scientists_keeps_the_shared_days_and_verifies():
    parent = tickgraph.run("lab", ticks=4, approve="all")
    child = tickgraph.fork(parent, at=2, overrides={"scientists": ["eve"], "ticks": 6}, approve="all")
    assert query(child.run, "select count(*) from experiments group by tick") == [(4,)] * 2 + [(1,)] * 4
    assert (tickgraph.compare(parent, child).first_different_tick, tickgraph.verify(child).ok) == (3, True)


def test_models_take_the_seats_and_a_person_can_refuse_them():
    with ScriptedServer(lambda request: Reply(TURN)) as server:
        waiting = tickgraph.run("lab", ticks=1, model="scripted", base_url=server.url, out="run")
        scores = tickgraph.evaluate(tickgraph.approve(waiting, reject=True, approve="all")).model
    statuses = dict(query("run", "select status, count(*) from experiments group by 1"))
    assert ("180 C" in waiting.pending.summary, statuses) == (True, {"done": 1, "not approved": 1, "slot taken": 2})
    assert (len(server.requests), scores.strict_match_rate, scores.basis) == (4, 1, "script")


def test_someone_elses_run_sends_no_key_without_trust(monkeypatch):
    with ScriptedServer(lambda request: Reply(TURN)) as server:
        with someone_else():
            tickgraph.run("lab", ticks=2, model="scripted", base_url=server.url, out="run")
        monkeypatch.setenv("OPENAI_API_KEY", "my-own-key")
        with pytest.raises(tickgraph.InputError, match="OPENAI_API_KEY"):
            tickgraph.resume("run", approve="all")
        assert tickgraph.resume("run", approve="all", trust=True).status == "completed"


def test_naming_a_model_does_not_agree_to_the_address_in_a_file(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "my-own-key")
    with ScriptedServer(lambda request: Reply(TURN)) as server, pytest.raises(tickgraph.InputError, match="--trust"):
        tickgraph.run(saved({"workflow": "lab", "model": {"base_url": server.url}}), model="scripted")
    assert not server.requests


@pytest.mark.parametrize("name", ["finished", "waiting", "killed", "model"])
def test_a_run_that_the_release_stored_opens_whole_and_ends_as_it_would_have(name):
    with tarfile.open(STORED) as archive:
        archive.extractall(filter="data")
    expected, stored = json.loads(Path("expected.json").read_text())[name], Path(name, "run.db").read_bytes()
    experiments = query(name, "select * from experiments")
    before = tickgraph.status(name)
    assert (before.workflow, before.measures["proposed"]) == ("lab", len(experiments))
    assert tickgraph.verify(name).problems == []
    assert tickgraph.evaluate(name).violations.get("forbidden", 0) == sum(row[1] == "reckless" for row in experiments)
    assert name == "killed" or Path(name, "run.db").read_bytes() == stored, "reading it changes nothing"

    with ScriptedServer(lambda request: Reply([BOOKING, *TURN])) as server:
        options = {"approve": "all", "base_url": server.url if name == "model" else None}
        assert tickgraph.resume(name, **options).digest == expected["digest"]
        assert len(server.requests) == expected["calls"] - before.model.calls
        assert tickgraph.fork(name, at=1, **options).digest == expected["digest"]
    assert query(name, "select * from experiments")[: len(experiments)] == experiments
    assert tickgraph.verify(name).problems == []
