"""SIGKILL, sent to the real command. A process is slow to start, so each run suffers a chain of kills."""

import json
import random
import time
from pathlib import Path

import pytest

import tickgraph
from support.runs import (
    ARTIFACTS,
    KILLED,
    artifact,
    cli,
    column,
    committed,
    ended,
    history,
    kill,
    query,
    repeated_orders,
    saved,
    shock,
    started,
    tiny,
    wait_until,
    with_large_orders,
)
from tickgraph.graph.ledger import SNAPSHOT_EVERY
from tickgraph.graph.wiring import tick_graph


def crashes(scenario, faults, approve="all"):
    """Yields after each fault has killed a process."""
    command = ["run", saved({**scenario, "faults": faults}), "--out", "faulted"]
    for fault in faults:
        result = cli(*command, "--approve", approve)
        assert result.code == KILLED, (fault, result)
        yield fault
        command = ["resume", "faulted"]


def assert_recovers(scenario, approve="all"):
    clean = tickgraph.run(scenario, out="clean", approve=approve)
    resumed = tickgraph.resume("faulted", approve=approve)
    assert (resumed.status, resumed.digest, resumed.decisions) == (clean.status, clean.digest, clean.decisions)
    assert clean.trades > 0
    assert history("faulted") == history("clean")
    assert repeated_orders("faulted") == []
    assert query("faulted", "select * from events") == query("clean", "select * from events")
    for name in ("trace.jsonl.gz", "risk.json"):
        assert Path("faulted", name).read_bytes() == Path("clean", name).read_bytes()
    assert tickgraph.verify("faulted").problems == []


@pytest.mark.ci
def test_a_kill_inside_each_node_changes_nothing():
    scenario = with_large_orders(8, ticks=12, events=[shock(2), shock(3, approval=False)])
    faults = [kill(node, tick) for tick, node in enumerate(tick_graph().nodes, 1)]

    ledger = {fault["at"]: committed("faulted") for fault in crashes(scenario, faults)}

    assert ledger == {
        "open_tick": 0,
        "approve_scenario": 1,
        "interpret_news": 2,
        "detect_regime": 3,
        "traders": 4,
        "market_maker": 5,
        "risk_gate": 6,
        "approve_risk": 7,
        "exchange": 9,  # after the ledger's commit, before the checkpoint that says so
        "close_tick": 10,
    }
    assert_recovers(scenario)
    recovery = artifact("faulted", "recovery.json")
    assert recovery["crashes"] == 10
    kills = [(fault["tick"], fault["at"], fault["fired"]) for fault in recovery["faults"]]
    assert kills == [(fault["tick"], fault["at"], True) for fault in faults]


@pytest.mark.ci
def test_kills_around_a_snapshot_change_nothing():
    due = SNAPSHOT_EVERY
    # A shock, a headline and a resting order are all under way when the snapshot is taken.
    events = [shock(due - 2, approval=False, volatility=3, liquidity=0.5, news_delay=5)]
    scenario = with_large_orders(due - 1, ticks=2 * due + 1, events=events)
    faults = [kill("commit", due), kill("exchange", due), kill("close_tick", due), kill("commit", due + 2)]

    left = [
        (committed("faulted"), *column("faulted", "select max(tick) from orders"), snapshots())
        for _ in crashes(scenario, faults)
    ]

    assert left == [(due - 1, due - 1, []), (due, due, []), *[(due + 1, due + 1, [due])] * 2]
    assert_recovers(scenario)


def snapshots():
    return column("faulted", "select tick from snapshots")


@pytest.mark.ci
def test_an_answer_stored_before_a_kill_reaches_only_its_own_question():
    scenario = tiny(events=[shock(3, value_change=-0.01), shock(3, value_change=-0.02), shock(3, value_change=-0.03)])
    faults = [kill("decision", 3), kill("approve_scenario", 3)]
    for _ in crashes(scenario, faults):
        assert query("faulted", "select subject, decision is not null from approvals") == [("events.0", 1)]

    asked = []

    def approve_the_last(question):
        asked.append(question.subject)
        return tickgraph.Decision(approved=question.subject == "events.2")

    assert tickgraph.resume("faulted", approve=approve_the_last).status == "completed"
    assert asked == ["events.1", "events.2"]
    events = artifact("faulted", "events.jsonl")
    assert [event["value_change"] for event in events if event["kind"] == "shock"] == [-0.01, -0.03]
    assert_recovers(scenario, lambda question: tickgraph.Decision(approved=question.subject != "events.1"))


@pytest.mark.ci
def test_a_run_killed_among_its_artifacts_is_not_called_complete():
    scenario = tiny()
    for _ in crashes(scenario, [kill("artifacts", 1)]):
        assert 0 < len(ARTIFACTS & {path.name for path in Path("faulted").iterdir()}) < 8
        assert (tickgraph.status("faulted").status, committed("faulted")) == ("interrupted", 6)
    assert_recovers(scenario)


@pytest.mark.ci
def test_a_run_that_was_told_to_stop_still_stops_after_a_kill():
    scenario = tiny(ticks=40, approvals={"runaway_move": 0.01}, events=[shock(2, approval=False)])
    list(crashes(scenario, [kill("approve_scenario", 1), kill("artifacts", 1)], approve="none"))
    assert tickgraph.resume("faulted", approve="all").status == "stopped"
    assert_recovers(scenario, approve="none")


@pytest.mark.ci
def test_kills_from_outside_at_random_instants_change_nothing():
    luck, scenario = (
        random.Random(2),
        tiny(ticks=60, events=[shock(tick, value_change=0.001) for tick in range(2, 30, 2)]),
    )
    command = ["run", saved(scenario), "--out", "faulted"]
    for _ in range(5):
        target = committed("faulted") + luck.randint(1, 3)
        with started(*command, "--approve", "all") as process:
            wait_until(lambda target=target: committed("faulted") >= target, process)
            time.sleep(luck.uniform(0, 0.04))
            process.kill()
            assert ended(process).code == KILLED
        command = ["resume", "faulted"]

    assert_recovers(scenario)
    assert artifact("faulted", "recovery.json")["crashes"] == 5


@pytest.mark.ci
def test_a_kill_while_the_file_is_created_leaves_a_whole_run_or_none():
    scenario = tiny(ticks=30)
    with started("run", saved(scenario), "--out", "faulted") as process:
        wait_until(Path("faulted").exists, process)
        process.kill()
        assert ended(process).code == KILLED
    if not Path("faulted/run.db").exists():
        tickgraph.run(scenario, out="faulted")
    assert_recovers(scenario)


def test_a_tick_of_rules_has_no_checkpoints_and_a_kill_after_its_commit_keeps_its_path():
    scenario = tiny(ticks=3)
    left = [
        (committed("faulted"), *column("faulted", "select count(*) from checkpoints"))
        for _ in crashes(scenario, [kill("risk_gate", 2), kill("close_tick", 2)])
    ]
    assert left == [(1, 0), (2, 0)]
    assert_recovers(scenario)
    paths = [[visit[0] for visit in json.loads(path)] for path in column("faulted", "select path from ticks")]
    assert [(path.count("open_tick"), path.count("risk_gate")) for path in paths] == [(1, 1)] * 3
