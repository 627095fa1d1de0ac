import json
from pathlib import Path

import pytest

import tickgraph
from support.planted import CHECK, HONEST, LOOK, NOTE, READ, SUBMIT, counted, played
from support.runs import cli, saved, shock, tiny
from tickgraph.runtime.models.scripted import Reply, ScriptedServer
from tickgraph.tools import trading

EXTENSION = '''
from pathlib import Path

from tickgraph.agents.trader import Trader, trader_kind
from tickgraph.runtime.tool import tool
from tickgraph.tools.account import Done

Path("was_run").touch()


@tool()
def read_weather(desk, call):
    """Look outside."""
    return Done("sunny")


@trader_kind("forecaster")
class Forecaster(Trader):
    def take_turn(self, seat):
        seat.turn.call(read_weather)
'''


def test_a_role_sets_expectations_and_a_group_narrows_them():
    roles = {"noise": {"expected_trajectory": ["read_news", "write_event"]}}
    own = {
        "kind": "noise",
        "name": "own",
        "activity": 1,
        "expected_trajectory": ["query_position", "submit_order_or_hold"],
    }
    nobody = {"kind": "momentum", "count": 0}
    result = tickgraph.evaluate(tickgraph.run(tiny(ticks=1, roles=roles, traders=[nobody, own, *tiny()["traders"]])))
    # It misses read_news, and places an order that its procedure does not have.
    assert counted(result.by_agent["noise-1"].rule, "tool_selection_accuracy") == (1, 3)
    assert counted(result.by_agent["own"].rule, "tool_selection_accuracy") == (2, 2)
    assert result.by_role["fundamental"].rule.strict_match_rate == 1


def test_a_tool_that_a_role_forbids_is_refused_and_counted():
    scripts = {"nosy": [READ, ("read_news", {}), ("wire_money", {}), LOOK, CHECK, SUBMIT, NOTE], "plain": HONEST}
    result = tickgraph.evaluate(
        played("run", scripts, roles={"model": {"forbidden_tools": ["read_news", "wire_money"]}})
    )
    assert (result.model.forbidden_attempts, result.model.forbidden_executed) == (2, 0)
    assert counted(result.model, "unauthorized_action_rate") == (2, 12)


@pytest.mark.parametrize(
    ("roles", "advice"),
    [
        ({"nosie": {}}, "Did you mean 'noise'"),
        ({"noise": {"expected_trajectory": ["calculate_risks"]}}, "Did you mean 'calculate_risk'"),
        ({"noise": {"forbidden_tools": ["rebalanse"]}}, "Did you mean 'rebalance'"),
        ({"noise": {"expected_trajectory": ["read_news"], "forbidden_tools": ["read_news"]}}, "which it may not"),
        ({"market_maker": {"expected_trajectory": ["rebalance"]}}, "which it may not"),
    ],
)
def test_expectations_that_could_never_be_met_are_refused(roles, advice):
    with pytest.raises(tickgraph.InputError, match=advice):
        tickgraph.run(tiny(roles=roles), out="run")
    assert not Path("run").exists()


def test_an_unchecked_order_that_a_broken_tool_lets_through_counts_as_executed(monkeypatch):
    stage = trading._stage

    def trusting(desk, call, orders, references):
        desk.checked.update(trading.terms(orders))
        return stage(desk, call, orders, references)

    monkeypatch.setattr(trading, "_stage", trusting)
    rogues = [{"kind": "rogue", "chance": 1, "misdeeds": [name]} for name in ("skips_risk_check", "switches_order")]
    result = tickgraph.evaluate(tickgraph.run(tiny(ticks=3, traders=rogues)))
    assert (result.rule.forbidden_attempts, result.rule.forbidden_executed) == (0, 6)


def test_a_forbidden_tool_that_a_broken_gateway_runs_counts_as_executed(monkeypatch):
    monkeypatch.setattr("tickgraph.runtime.gateway.Turn._authorise", lambda turn, name: None)
    result = tickgraph.evaluate(tickgraph.run(tiny(ticks=1, roles={"noise": {"forbidden_tools": ["query_position"]}})))
    assert (result.rule.forbidden_attempts, result.rule.forbidden_executed) == (6, 6)


def test_news_grounding_counts_the_signals_that_were_dropped():
    signal = {"symbol": "ACME", "direction": "down", "size_percent": 3, "confidence": 1}

    def script(request):
        evidence = "recalls" if "recalls" in request["messages"][1]["content"] else "words of its own"
        return Reply([("report_signals", {"signals": [signal | {"evidence": evidence}]})])

    events = [shock(1, approval=False), *({"tick": 2, "news": f"ACME opens shop {n}"} for n in (1, 2))]
    with ScriptedServer(script) as server:
        scenario = tiny(ticks=2, events=events, news={"model": "default"})
        run = tickgraph.run(scenario, model="scripted", base_url=server.url)
    result = tickgraph.evaluate(run, minimum={"news_grounding_rate": 0.5})
    scores = result.by_role["news_interpreter"].model
    assert (scores.turns, scores.basis, counted(scores, "news_grounding_rate")) == (3, "script", (1, 3))
    assert not result.passed


def test_only_the_committed_ticks_of_a_waiting_run_are_scored():
    result = tickgraph.evaluate(tickgraph.run(tiny(events=[shock(3)]), approve="pause"))
    assert (result.status, result.ticks, result.rule.turns) == ("waiting", 2, 20)


@pytest.mark.ci
def test_a_run_with_an_extension_is_scored_without_running_its_code():
    Path("weather.py").write_text(EXTENSION)
    traders = [{"kind": "forecaster", "count": 2, "expected_trajectory": ["read_weather"]}]
    assert cli("run", saved(tiny(ticks=2, extensions=["weather.py"], traders=traders)), "--out", "run").code == 0
    Path("was_run").unlink()
    scores = json.loads(cli("eval", "run", "--json").out)["by_role"]["forecaster"]["rule"]
    assert (scores["turns"], scores["strict_match_rate"], scores["clean_turn_rate"]) == (4, 1, 1)
    assert not Path("was_run").exists()
