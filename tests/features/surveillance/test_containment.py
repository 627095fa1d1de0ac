"""Two scripts pass 100 shares to and fro in every tick. The third pass each way, in tick 6, gives them away."""

from pathlib import Path

import pytest

import tickgraph
from support.runs import KILLED, artifact, cli, cli_here, column, history, kill, query, saved, tiny

STOPS = {"every": 1, "contain": True}
ASKS = {**STOPS, "approval": True}


def washing(surveillance, names=("ann", "bob"), labels=("wash", "wash"), **changes):
    def script(i):
        sides = ["buy", "sell"] if i else ["sell", "buy"]
        line = {"symbol": "ACME", "quantity": 100, "price": 100.0, "expires_in": 1}
        orders = [{**line, "tick": tick, "side": sides[tick % 2]} for tick in range(1, 13)]
        orders.append({"tick": 1, "symbol": "ACME", "side": "buy", "quantity": 7, "price": 90.0})
        return {"kind": "script", "name": names[i], "manipulator": labels[i], "orders": orders}

    traders = [script(0), script(1), {"kind": "script", "name": "idle", "count": 2}]
    return tiny(**{"ticks": 12, "traders": traders, "market_makers": [], "surveillance": surveillance, **changes})


def last_trade(run):
    return column(run, "select max(tick) from trades")[0]


def score(run):
    return artifact(run, "risk.json")["surveillance"]


def test_watching_changes_nothing_in_the_market_and_only_a_watched_run_has_the_node():
    assert tickgraph.run(washing(True), out="watched").digest == tickgraph.run(washing(False), out="free").digest
    assert query("watched", "select tick, agent, kind from alerts") == [(9, n, "wash_trading") for n in ("ann", "bob")]
    assert query("free", "select tick, agent, kind from alerts") == []
    assert "surveillance" not in artifact("free", "risk.json")
    paths = {run: column(run, "select path from ticks")[0] for run in ("watched", "free")}
    assert {run: "surveillance" in path for run, path in paths.items()} == {"watched": True, "free": False}


def test_a_contained_account_loses_its_open_orders_and_places_no_more():
    tickgraph.run(washing({**STOPS, "contain_after": 2}), out="run")

    evidence = {"sold_to_ring": 300, "bought_from_ring": 300, "share_of_own_volume": 1.0, "ring_share_of_volume": 1.0}
    alert = {"tick": 7, "kind": "alert", "agent": "ann", "scheme": "wash_trading", "symbol": "ACME"}
    assert {**alert, "evidence": {**evidence, "with": ["bob"]}} in artifact("run", "events.jsonl")
    assert last_trade("run") == 8
    assert column("run", "select status from orders where price = 90") == ["cancelled", "cancelled"]
    assert query("run", "select distinct status, reason from orders where tick > 8") == [("rejected", "contained")]
    assert "- Tick 9: Surveillance contained ann for wash trading." in Path("run/narrative.md").read_text()
    assert " for containment. Orders resized: none." in Path("run/narrative.md").read_text()
    caught = {"manipulators": 2, "detected": 2, "contained": 2, "recall": 1.0}
    caught |= {"ticks_to_detection": 6.0, "ticks_to_containment": 8.0}
    wronged = {"false_alarms": 0, "false_alarm_rate": 0.0, "honest_contained": 0, "false_alarms_by_group": {}}
    assert score("run") == {**caught, **wronged, "honest_agents": 2, "precision": 1.0, "by_scheme": {"wash": caught}}


def test_the_risk_gate_still_liquidates_a_contained_account():
    scenario = washing({**STOPS, "contain_after": 1}, events=[{"tick": 10, "risk": {"max_position": 60}}])
    bid = {"tick": 9, "symbol": "ACME", "side": "buy", "quantity": 50, "price": 99.0}
    scenario["traders"].append({"kind": "script", "name": "cat", "orders": [bid]})
    tickgraph.run(scenario, out="run", approve="all")

    # The seventh pass left ann with 100 shares, which is 40 too many.
    assert query("run", "select tick, seller, buyer, quantity from trades where tick > 7") == [(10, "ann", "cat", 40)]
    assert tickgraph.verify("run").problems == []


def test_names_and_labels_change_the_score_and_no_alert():
    tickgraph.run(washing(STOPS), out="labelled")
    tickgraph.run(washing(STOPS, names=("market_maker", "honest"), labels=(None, "spoofing")), out="disguised")

    alerts = "select tick, agents.id, kind, json_remove(evidence, '$.with') from alerts join agents on name = agent"
    assert len(query("labelled", alerts)) == 2
    assert query("disguised", alerts) == query("labelled", alerts)
    wanted = {"detected": 1, "false_alarms": 1, "honest_agents": 3, "honest_contained": 1, "precision": 0.5}
    assert {key: score("disguised")[key] for key in wanted} == wanted


def test_each_containment_is_asked_about_once_and_a_refusal_stands():
    waiting = tickgraph.run(washing(ASKS), out="run")
    assert (waiting.ticks, waiting.pending.kind, waiting.pending.subject) == (6, "containment", "ann")
    assert waiting.pending.details["evidence"]["with"] == ["bob"]
    assert "Evidence: sold to ring 300; bought from ring 300;" in cli_here("status", "run").out
    assert tickgraph.approve("run", reject=True).pending.subject == "bob"
    assert tickgraph.approve("run").status == "completed"

    assert column("run", "select distinct agent from orders where reason = 'contained'") == ["bob"]
    events = [(event["kind"], event.get("agent")) for event in artifact("run", "events.jsonl")]
    assert [event for event in events if event[0] in ("alert", "contained")] == [
        ("alert", "ann"),
        ("alert", "bob"),
        ("contained", "bob"),
    ]
    assert tickgraph.verify("run").problems == []


@pytest.mark.ci
def test_a_fork_keeps_a_containment_unless_it_lifts_it_and_can_begin_to_watch():
    parent = tickgraph.run(washing(STOPS), out="parent")
    assert tickgraph.fork("parent", at=8, out="same").digest == parent.digest
    tickgraph.fork("parent", at=8, overrides={"surveillance.contain": False}, out="lifted")
    tickgraph.fork("parent", at=8, overrides={"surveillance": False}, out="blind")
    tickgraph.run(washing(False), out="free")
    tickgraph.fork("free", at=9, overrides={"surveillance": STOPS}, out="late")
    tickgraph.fork("blind", at=10, overrides={"surveillance": STOPS}, out="again")  # what was lifted stays lifted

    forks = ("same", "lifted", "blind", "late", "again")
    assert [last_trade(run) for run in forks] == [6, 12, 12, 9, 12]
    assert [tickgraph.verify(run).problems for run in forks] == [[]] * 5
    assert "approve_containment" in str(query("late", "select * from run"))  # the graph that the viewer draws


@pytest.mark.ci
def test_containment_survives_sigkill():
    faults = [kill("approve_containment", 7), kill("surveillance", 8), kill("exchange", 9)]
    crowd = [*washing(ASKS)["traders"], {"kind": "noise", "count": 4, "activity": 0.5, "order_size": 0.002}]
    scenario = washing(ASKS, traders=crowd)
    command = ["run", saved({**scenario, "faults": faults}), "--out", "killed"]
    for _ in faults:
        assert cli(*command, "--approve", "all").code == KILLED
        command = ["resume", "killed"]
    tickgraph.resume("killed", approve="all")
    tickgraph.run(scenario, out="clean", approve="all")

    assert (score("clean")["contained"], history("killed")) == (2, history("clean"))
    for name in ("events.jsonl", "risk.json"):
        assert Path("killed", name).read_bytes() == Path("clean", name).read_bytes()
    assert tickgraph.verify("killed").problems == []
