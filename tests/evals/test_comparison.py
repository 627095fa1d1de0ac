"""`compare` for two runs."""

import shutil
from pathlib import Path

import pytest

import tickgraph
from support.runs import artifact, cli, cli_here, column, saved, shock, tiny
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

ORDER = {"tick": 4, "symbol": "ACME", "side": "buy", "quantity": 500, "price": 101.0}


def market(**changes):
    desk = {"kind": "script", "name": "desk", "orders": [ORDER]}
    return tiny(**{"traders": [*tiny()["traders"], desk], "events": [shock(3)], **changes})


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tickgraph.run(market(), out=tmp_path_factory.mktemp("compare") / "base", approve="all")


def decision(comparison):
    return tuple(comparison.first_different_decision.model_dump().values())


def test_runs_that_are_the_same_differ_nowhere(base):
    tickgraph.run(market(), out="twin", approve="all")
    result = cli_here("compare", base.run, "twin", "--json").json

    assert (result["first_different_tick"], result["first_different_decision"], result["setup"]) == (None, None, [])
    assert {each["difference"] for each in result["effects"]["pnl"].values()} == {0}
    assert "No difference in orders, trades or accounts, in 6 ticks" in cli_here("compare", base.run, "twin").out


def test_the_opposite_answer_is_the_first_decision_and_the_effects_are_those_of_the_artifacts(base):
    tickgraph.fork(base, at=2, flip="next", out="child")
    result = tickgraph.compare(base, "child")
    a, b = (artifact(run, "risk.json") for run in (base.run, "child"))

    assert decision(result) == (3, "approval", "events.0", "approved", "rejected")
    assert result.effects["prices"]["ACME"].difference == pytest.approx(
        b["assets"]["ACME"]["close"] - a["assets"]["ACME"]["close"]
    )
    for topic, field in [("pnl", "pnl"), ("drawdown", "max_drawdown"), ("slippage", "slippage_bps")]:
        effect = result.effects[topic]["noise"]
        assert (effect.a, effect.b) == (a["roles"]["noise"][field], b["roles"]["noise"][field])
        assert effect.difference == pytest.approx(effect.b - effect.a) != 0
    assert result.effects["cost"]["review"].difference == 1
    assert result.effects["scores"]["rule.trajectory_match_rate"].b == 1


def test_an_agent_that_orders_otherwise_is_named_with_both_orders(base):
    tickgraph.fork(base, at=2, overrides={"traders.2.orders.0.quantity": 7}, out="child")
    result = tickgraph.compare(base, "child")

    assert decision(result)[:3] == (4, "turn", "desk")
    assert [side.partition(" (")[0] for side in decision(result)[3:]] == [
        "buy 500 ACME at 101.0",
        "buy 7 ACME at 101.0",
    ]
    assert [tuple(dict(each).values()) for each in result.setup] == [("traders.2.orders.0.quantity", 500, 7, 3)]


def test_the_gate_is_named_where_the_same_order_met_another_limit():
    desk = {"kind": "script", "name": "desk", "orders": [ORDER]}
    tickgraph.run(tiny(traders=[desk], market_makers=[]), out="parent")
    tickgraph.fork("parent", at=1, overrides={"risk.max_order_quantity": 20}, out="child")
    text = cli_here("compare", "parent", "child").out

    assert "risk.max_order_quantity (from tick 2)" in text
    assert "The first tick that differs is 4." in text
    assert "risk gate, desk\n  A: buy 500 ACME: passed\n  B: buy 500 ACME: cut to 20 (order_size)" in text


def test_a_run_that_is_only_behind_does_not_differ(base):
    tickgraph.run(market(), out="waiting")
    result = tickgraph.compare("waiting", base)

    assert (result.first_different_tick, result.first_different_decision) == (None, None)
    assert result.notes[:2] == ["A has not finished: it is waiting.", "The figures cover 2 ticks of A and 6 of B."]


def test_a_run_that_was_stopped_differs_at_the_tick_that_it_did_not_play():
    scenario = market(events=[shock(2, approval=False)], approvals={"runaway_move": 0.01})
    stopped = tickgraph.run(scenario, out="stopped", approve="none")
    tickgraph.fork(stopped, at=stopped.ticks, flip="next", approve="all", out="on")
    result = tickgraph.compare(stopped, "on")

    assert (stopped.status, result.first_different_tick) == ("stopped", stopped.ticks + 1)
    assert decision(result) == (stopped.ticks + 1, "approval", "ACME", "rejected", "approved")


def test_unrelated_runs_are_compared_without_running_their_code(base):
    Path("mine.py").write_text("from pathlib import Path\nPath('ran').touch()\n")
    other = tiny(seed=8, ticks=2, assets=[{"symbol": "BOLT"}], extensions=["mine.py"])
    tickgraph.run(saved(other), out="other")
    Path("ran").unlink()
    result = cli("compare", base.run, "other", "--json").json

    assert not Path("ran").exists()
    assert result["first_different_tick"] == 1
    assert result["effects"]["prices"]["BOLT"]["a"] is None
    assert {"seed", "assets.0.symbol", "traders.2", "extensions.0"} <= {each["key"] for each in result["setup"]}
    assert "Their seeds differ, so any difference may be luck." in result["notes"]


def test_a_missing_or_damaged_run_is_named(base):
    shutil.copytree(base.run, "broken")
    Path("broken/run.db").write_bytes(b"not a database" * 100)
    missing, broken = (cli_here("compare", base.run, other) for other in ("nowhere", "broken"))

    assert (missing.code, broken.code) == (2, 1)
    assert "nowhere" in missing.err
    assert "broken/run.db is damaged" in broken.err


def test_a_look_at_the_book_is_no_decision():
    scenario = tiny(ticks=1, traders=[{"kind": "model", "reads_book": True, "delay": 0}])
    end = ("write_event", {"text": "done"})
    for out, calls in {"a": [end], "b": [("read_order_book", {}), end]}.items():
        with ScriptedServer(lambda request, calls=calls: Reply(calls)) as server:
            tickgraph.run(scenario, model="scripted", base_url=server.url, out=out)
    assert column("b", "select calls from trace where decider = 'model'") == [2]
    assert tickgraph.compare("a", "b").first_different_decision is None
