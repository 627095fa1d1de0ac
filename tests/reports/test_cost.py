import pytest

import tickgraph
from support.models import BUY, DONE, LOOK, at_first, completion, desk, each_turn, play
from support.runs import artifact, query, shock
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply

USAGE = {
    "prompt_tokens": 1_000,
    "completion_tokens": 200,
    "total_tokens": 1_200,
    "prompt_tokens_details": {"cached_tokens": 600},
    "completion_tokens_details": {"reasoning_tokens": 150},
}
BILL = "select input_tokens, cached_tokens, output_tokens, reasoning_tokens, cost_usd from model_calls"


def test_a_call_is_billed_at_the_scenarios_prices():
    play(each_turn(completion(usage=USAGE)), desk(model={"price": {"input": 2, "cached_input": 0.5, "output": 10}}))
    assert query("run", BILL) == [(1_000, 600, 200, 150, pytest.approx((400 * 2 + 600 * 0.5 + 200 * 10) / 1e6))]


def test_a_known_model_is_billed_at_its_list_price():
    run, _ = play(each_turn(completion(usage=USAGE)), desk(model={"name": "gpt-4o-mini", "price": None}))
    assert run.model.cost_usd == pytest.approx((400 * 0.15 + 600 * 0.075 + 200 * 0.60) / 1e6)


def test_reasoning_that_is_counted_only_in_the_total_is_billed_as_output():
    play(each_turn(completion(usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 500})))
    assert query("run", BILL) == [(100, 0, 400, 390, pytest.approx((100 + 400 * 10) / 1e6))]


def test_one_reply_with_no_usage_makes_the_total_unknown():
    run, _ = play(at_first(DONE, Reply(DONE.calls, usage=False)), desk(ticks=2))
    cost = artifact("run", "cost.json")
    assert (run.model.input_tokens, run.model.cost_usd, cost["total_usd"]) == (None, None, None)
    assert (cost["by_tick"]["1"]["cost_usd"] > 0, cost["by_tick"]["2"]["cost_usd"]) == (True, None)


def test_a_model_with_no_known_price_has_tokens_and_an_unknown_cost():
    run, _ = play(each_turn(completion(usage=USAGE)), desk(model={"price": None}))
    assert (run.model.input_tokens, run.model.cost_usd) == (1_000, None)


def test_every_breakdown_adds_up_and_the_rest_is_costed_at_the_stated_rates():
    rates = {"million_tool_calls": 1_000, "cpu_hour": 3_600, "review": 2.5}
    models = {"reader": {"price": {"input": 3, "output": 4}}}
    scenario = desk({"count": 2}, ticks=2, events=[shock(2)], news={"model": "reader"}, models=models, rates=rates)
    play(stand_in, scenario, approve=lambda question: tickgraph.Decision(approved=True))
    cost = artifact("run", "cost.json")

    calls = {key: {name: part["calls"] for name, part in cost[key].items()} for key in cost if key.startswith("by_")}
    assert calls == {
        "by_role": {"model": 20, "news_interpreter": 1},
        "by_agent": {"llm-1": 10, "llm-2": 10, "news_interpreter": 1},
        "by_model": {"scripted": 20, "reader": 1},
        "by_tick": {"1": 10, "2": 11},
    }
    for key in calls:
        assert sum(part["cost_usd"] for part in cost[key].values()) == pytest.approx(cost["model_usd"])
    assert cost["model"]["seconds"] > 0
    rest = [cost["tool_calls"] / 1_000, cost["cpu_seconds"], 2.5]
    assert [cost["tool_usd"], cost["compute_usd"], cost["review_usd"]] == pytest.approx(rest)
    assert cost["total_usd"] == pytest.approx(cost["model_usd"] + sum(rest))


def test_retries_are_counted_by_tool_and_each_wasted_reply_once():
    bad, good = Reply([("calculate_risk", BUY | {"quantity": -5})]), Reply([("calculate_risk", BUY)])
    run, _ = play(each_turn(bad, good, LOOK))
    cost = artifact("run", "cost.json")

    assert cost["retries_per_tool"] == {"calculate_risk": 1}
    assert [cost["waste"][why]["calls"] for why in ("invalid", "repeated", "failed_turns")] == [1, 2, 2]
    assert cost["waste"]["usd"] == pytest.approx(run.model.cost_usd)
