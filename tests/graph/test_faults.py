import json
import time

import pytest

import tickgraph
from support.runs import (
    KILLED,
    artifact,
    cli,
    cli_here,
    column,
    history,
    query,
    repeated_orders,
    saved,
    shock,
    tiny,
)
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.fault_kinds import Crash, Kill
from tickgraph.runtime.faults import scheduled
from tickgraph.runtime.models.scripted import ScriptedServer

PRICED = {"name": "scripted", "price": {"input": 1, "output": 1}}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return history(tickgraph.run(tiny(), out=tmp_path_factory.mktemp("clean")).run)


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ("delay@3", "retry at read_market_state"),
        ("malformed_response@3", "retry at exchange"),
        ("malformed_response@4", "retry at exchange"),
        ("crash@3", "retry at exchange"),
        ("crash:traders@3", "retry at traders"),
        ("lock@3", "wait at run_file"),
    ],
)
def test_a_passing_fault_is_mended_within_the_run(clean, fault, remedy):
    assert tickgraph.run(tiny(), faults=[fault], out="run").status == "completed"
    (record,) = artifact("run", "recovery.json")["faults"]
    assert record["fired"]
    assert record["recovered_by"].startswith(remedy)
    assert record["seconds_lost"] > 0
    assert record["committed_ticks_lost"] == 0
    assert history("run") == clean
    assert repeated_orders("run") == []


def test_a_full_disk_stops_the_run_and_resume_finishes_it(clean):
    stopped = cli("run", saved(tiny()), "--fault", "disk_full@3", "--out", "run")
    assert stopped.code == 1
    assert "Free space, then resume" in stopped.err
    assert tickgraph.resume("run").status == "completed"
    assert artifact("run", "recovery.json")["faults"][0]["recovered_by"].startswith("resume")
    assert history("run") == clean


def test_an_overloaded_queue_refuses_what_it_cannot_take_and_loses_nothing(clean):
    tickgraph.run(tiny(faults=[{"kind": "overload", "tick": 3, "capacity": 2}]), out="run")
    sent = [order for order in clean["orders"] if order[1] == 3]
    reasons = column("run", "select reason from orders where tick = 3 order by order_id")
    assert len(sent) > 2
    assert reasons == [None, None] + ["queue_full"] * (len(sent) - 2)
    assert column("run", "select distinct status from orders where reason = 'queue_full'") == ["rejected"]
    assert tickgraph.verify("run").ok


def test_a_pause_overrides_the_policy_and_the_recorded_answer_is_used():
    scenario = tiny(events=[shock(3)])
    rejected = tickgraph.run(scenario, approve="none", out="twin")
    assert tickgraph.run(scenario, faults=["pause@1"], approve="all", out="run").status == "waiting"
    assert tickgraph.approve("run", reject=True).digest == rejected.digest


@pytest.mark.parametrize("error", ["429", "500", "hang", "cut", "garbage"])
def test_a_failed_attempt_at_a_model_call_is_retried_and_counted_as_waste(error):
    scenario = tiny(ticks=2, traders=[{"kind": "model"}], model=PRICED)
    with ScriptedServer(stand_in) as server:
        twin = tickgraph.run(scenario, base_url=server.url, out="twin")
        faulted = tickgraph.run(scenario, base_url=server.url, faults=[f"endpoint:{error}@2"], out="run")
    waste = artifact("run", "cost.json")["waste"]
    assert (faulted.digest, faulted.model.calls) == (twin.digest, twin.model.calls)
    assert sum(waste["attempts_without_reply"].values()) == 1
    assert (waste["usd"] > 0) == (error not in ("429", "500"))  # a provider bills no refusal
    assert artifact("run", "recovery.json")["faults"][0]["model_calls_lost"] == 1


@pytest.mark.ci
def test_a_kill_in_one_model_traders_turn_keeps_its_finished_sibling():
    def turn_of(name, request):
        return name in json.dumps(request["messages"][:2])

    def script(request):
        deadline = time.monotonic() + 60
        finished = "select 1 from writes where channel = 'submissions' and instr(task_path, 'push')"
        while turn_of("tortoise", request) and not query("run", finished) and time.monotonic() < deadline:
            time.sleep(0.02)
        return stand_in(request)

    traders = [{"kind": "model", "name": "hare"}, {"kind": "model", "name": "tortoise"}]
    scenario = tiny(ticks=1, traders=traders, market_makers=[], model=PRICED)
    with ScriptedServer(stand_in) as server:
        twin = tickgraph.run(scenario, base_url=server.url, out="twin")
    with ScriptedServer(script) as server:
        faults = [{"kind": "kill", "at": "calculate_risk", "agent": "tortoise", "tick": 1}]
        assert cli("run", saved(scenario | {"faults": faults}), "--base-url", server.url, "--out", "run").code == KILLED
    with ScriptedServer(stand_in) as server:
        began = time.time()
        assert tickgraph.resume("run", base_url=server.url).digest == twin.digest
    assert [turn_of("tortoise", request) for request in server.requests] == [True, True]
    starts = {actor: start for _, actor, start, _ in json.loads(column("run", "select path from ticks")[0])}
    assert starts["hare"] < began < starts["tortoise"]


def test_a_fault_whose_point_is_never_reached_is_reported_as_not_fired():
    tickgraph.run(tiny(), faults=["pause@2"], out="run")
    (record,) = artifact("run", "recovery.json")["faults"]
    assert (record["fired"], record["recovered_by"]) == (False, None)


def test_the_seed_chooses_the_ticks_of_faults_that_name_none():
    def ticks(seed):
        return [fault.tick for fault in scheduled([Kill(kind="kill", count=5)], seed, ticks=200)]

    assert ticks(1) == ticks(1) != ticks(2)
    assert len(set(ticks(1))) == 5


@pytest.mark.parametrize(
    ("fault", "advice"),
    [("kil", "kill"), ("kill:exchang", "exchange"), ("delay:exchange", "no point"), ("kill@", "KIND[:WHERE][@TICK]")],
)
def test_a_mistyped_fault_is_refused_with_advice(fault, advice):
    result = cli_here("run", saved(tiny()), "--fault", fault, "--out", "run")
    assert result.code == 2
    assert advice in result.err


def test_a_fault_that_nothing_answered_is_not_credited_with_a_later_ones_remedy(monkeypatch):
    strike = Crash.strike
    monkeypatch.setattr(
        Crash, "strike", lambda self, file, passing: passing if self.tick == 2 else strike(self, file, passing)
    )
    tickgraph.run(tiny(), faults=["crash@2", "crash@3"], out="run")
    assert [fault["recovered_by"] for fault in artifact("run", "recovery.json")["faults"]] == [
        None,
        "retry at exchange: attempt 2",
    ]


def test_two_faults_at_once_each_have_their_own_remedy_and_loss():
    faults = [
        {"kind": "endpoint", "error": "429", "seconds": 0.1, "tick": 2},
        {"kind": "delay", "at": "query_position", "agent": "noise", "tick": 2},
    ]
    traders = [{"kind": "model"}, {"kind": "noise", "count": 5, "activity": 1.0}]
    with ScriptedServer(stand_in) as server:
        tickgraph.run(tiny(traders=traders, model=PRICED, faults=faults, ticks=2), base_url=server.url, out="run")
    records = artifact("run", "recovery.json")["faults"]
    assert [(fault["recovered_by"].partition(":")[0], fault["model_calls_lost"]) for fault in records] == [
        ("retry at request", 1),
        ("retry at query_position", 0),
    ]


def test_a_flag_for_a_fault_after_the_last_tick_is_refused():
    result = cli_here("run", saved(tiny()), "--fault", "kill@999", "--out", "run")
    assert (result.code, "would never fire" in result.err) == (2, True)
