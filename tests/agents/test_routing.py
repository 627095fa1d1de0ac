import pytest

import tickgraph
from support.models import BUY, DONE, PROCEDURE, desk, each_turn, outcomes, play, turn
from support.runs import artifact, cli_here, column, query
from tickgraph.runtime.models.scripted import Reply

NEWS = [{"tick": 3, "news": "ACME recalls its main product"}]


def routes():
    return query("run", "select route, decider from trace where actor = 'llm' order by tick")


def test_the_rule_takes_routine_turns_and_they_count_as_rule_turns():
    run, requests = play(each_turn(DONE), desk({"routing": {}}, ticks=4, events=NEWS))

    assert routes() == [("rule", "rule"), ("rule", "rule"), ("default", "model"), ("rule", "rule")]
    assert [turn(tick)["cues"] for tick in (2, 3)] == [[], ["news"]]
    assert outcomes(1) == [(tool, "ok") for tool in PROCEDURE]
    assert len(requests) == 1
    assert artifact("run", "cost.json")["routes"] == {"default": 1, "rule": 3}
    scores = cli_here("eval", "run", "--json").json
    assert (scores["model"]["turns"], scores["rule"]["turns"]) == (1, run.decisions - 1)
    assert tickgraph.verify("run").ok


def test_a_cheap_model_can_take_them_instead():
    scenario = desk({"routing": {"routine": "cheap"}}, ticks=4, events=NEWS, models={"cheap": {"name": "small"}})
    _, requests = play(each_turn(DONE), scenario)

    assert [request["model"] for request in requests] == ["small", "small", "scripted", "small"]
    assert routes()[1:3] == [("cheap", "model"), ("default", "model")]


def test_news_is_a_cue_when_it_reaches_the_agent_and_no_sooner():
    play(each_turn(DONE), desk({"routing": {}, "delay": 2}, ticks=6, events=NEWS))
    assert column("run", "select tick from model_calls") == [5]


def test_news_is_still_a_cue_for_an_agent_that_sat_its_tick_out():
    play(each_turn(DONE), desk({"routing": {}, "count": 6, "activity": 0.4}, ticks=12, events=NEWS))

    firsts = query("run", "select actor, min(tick) from trace where route is not null and tick >= 3 group by 1")
    assert query("run", "select agent, tick from model_calls order by 1") == firsts
    assert max(tick for _, tick in firsts) > 3


def test_each_change_of_regime_is_a_cue():
    drought = [{"tick": 25, "liquidity": 0.05}]
    play(each_turn(DONE), desk({"routing": {}}, ticks=36, events=drought))

    changes = column("run", "select tick from events where kind = 'regime'")
    assert changes
    assert [tick for tick in range(1, 37) if "regime" in turn(tick)["cues"]] == changes


def test_a_position_near_its_limit_is_a_cue():
    play(
        each_turn(Reply([("calculate_risk", BUY)]), DONE),
        desk({"routing": {}, "shares": 90}, risk={"max_position": 100}),
    )
    assert turn()["cues"] == ["limit"]


def test_a_route_to_a_model_that_is_not_defined_is_refused():
    with pytest.raises(tickgraph.InputError, match=r"routing\.routine.*cheap"):
        play(each_turn(DONE), desk({"routing": {"routine": "cheep"}}, models={"cheap": {}}))
