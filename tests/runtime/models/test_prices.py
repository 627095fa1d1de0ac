"""A reply is priced on its service tier, with what it read from the cache and wrote to it."""

import pytest
from langchain_core.messages import AIMessage

from support.models import completion, desk, each_turn, play
from tickgraph.runtime.models.prices import bill_for
from tickgraph.runtime.models.settings import ModelSettings


def billed(name, tier=None, reasoning=0, **inputs):
    usage = {"prompt_tokens": 2_000, "completion_tokens": 200, "total_tokens": 2_200, "prompt_tokens_details": inputs}
    usage["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    run, _ = play(each_turn(completion(usage=usage, service_tier=tier)), desk(model={"name": name, "price": None}))
    return run.model


def message(details=None):
    usage = {"input_tokens": 2_000, "output_tokens": 200, "total_tokens": 2_200, "input_token_details": details or {}}
    return AIMessage("", usage_metadata=usage)


@pytest.mark.parametrize(
    ("tier", "cached", "millionths"),
    [
        ("default", 0, 2_000 * 2.5 + 200 * 15),
        ("priority", 0, 2_000 * 5 + 200 * 30),
        ("priority", 1_500, 500 * 5 + 1_500 * 0.5 + 200 * 30),
        ("flex", 1_500, 500 * 1.25 + 1_500 * 0.13 + 200 * 7.5),
    ],
)
def test_a_service_tier_has_its_own_price(tier, cached, millionths):
    usage = billed("gpt-5.4", tier, reasoning=150, cached_tokens=cached)
    assert (usage.cached_tokens, usage.reasoning_tokens) == (cached, 150)
    assert usage.cost_usd == pytest.approx(millionths / 1e6)


def test_a_write_to_the_cache_costs_more_than_input():
    usage = billed("claude-sonnet-4-5", cached_tokens=500, cache_write_tokens=1_000)
    assert usage.cost_usd == pytest.approx((500 * 3 + 500 * 0.3 + 1_000 * 3.75 + 200 * 15) / 1e6)


def test_a_write_for_an_hour_costs_more_than_one_for_minutes():
    reply = message({"cache_creation": 0, "ephemeral_5m_input_tokens": 400, "ephemeral_1h_input_tokens": 600})
    cost = bill_for(reply, ModelSettings(name="claude-sonnet-4-5")).cost_usd
    assert cost == pytest.approx((1_000 * 3 + 400 * 3.75 + 600 * 6 + 200 * 15) / 1e6)


def test_a_model_with_no_price_for_writes_bills_them_as_input():
    assert bill_for(message({"cache_creation": 900}), ModelSettings(name="gpt-5.4")).cost_usd == pytest.approx(0.008)


def test_the_tier_that_was_asked_for_counts_until_a_reply_names_another():
    settings, reply = ModelSettings(name="gpt-5.4", extra_body={"service_tier": "priority"}), message()
    assert bill_for(reply, settings).cost_usd == pytest.approx(0.016)
    reply.response_metadata["service_tier"] = "default"
    assert bill_for(reply, settings).cost_usd == pytest.approx(0.008)


def cost_of(name, **usage):
    run, _ = play(each_turn(completion(usage=usage)), desk(model={"name": name, "price": None}))
    return run.model.cost_usd


@pytest.mark.parametrize("output", [{}, {"completion_tokens": None}, {"completion_tokens": 0, "total_tokens": 2_000}])
def test_a_reply_whose_output_was_not_counted_has_an_unknown_cost(output):
    assert cost_of("gpt-4o", prompt_tokens=2_000, **output) is None


def test_the_total_tells_the_output_that_was_not_counted():
    assert cost_of("gpt-4o", prompt_tokens=2_000, total_tokens=2_200) == pytest.approx((2_000 * 2.5 + 200 * 10) / 1e6)


@pytest.mark.parametrize(("prompt", "total"), [(2_000, 2_200), (500, 700), (500, 2_200)])
def test_the_cache_is_priced_under_anthropics_names_whether_or_not_the_prompt_includes_it(prompt, total):
    cache = {"cache_creation_input_tokens": 1_000, "cache_read_input_tokens": 500}
    cost = cost_of("claude-sonnet-4-5", prompt_tokens=prompt, completion_tokens=200, total_tokens=total, **cache)
    assert cost == pytest.approx((500 * 3 + 500 * 0.3 + 1_000 * 3.75 + 200 * 15) / 1e6)


@pytest.mark.parametrize("name", ["prompt_cache_hit_tokens", "cached_tokens"])
def test_a_read_of_the_cache_is_priced_under_other_providers_names(name):
    cost = cost_of("gpt-4o", prompt_tokens=2_000, completion_tokens=200, **{name: 1_500})
    assert cost == pytest.approx((500 * 2.5 + 1_500 * 1.25 + 200 * 10) / 1e6)


def test_counts_that_contradict_each_other_give_no_cost():
    assert bill_for(message({"cache_read": 9_000}), ModelSettings(name="gpt-4o")).cost_usd is None
