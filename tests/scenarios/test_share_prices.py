"""Orders keep their stated size, however dear a share is."""

import pytest

import tickgraph
from support.committees import days
from support.features import playable_scenarios
from support.runs import column
from tickgraph.runtime import lifecycle
from tickgraph.runtime.access import Access


def market(asset, **noise):
    return {"ticks": 3, "assets": [{"symbol": "BTC", **asset}], "traders": [{"kind": "noise", "count": 20, **noise}]}


def cash_in(scenario):
    return [group.cash for _, group in lifecycle.load(scenario, {}, Access()).groups()]


@pytest.mark.parametrize("asset", [{"price": 98_305}, {"history": {"dates": days(3), "closes": [98_305] * 3}}])
def test_a_noise_trader_orders_1_to_3_percent_of_its_equity_in_a_dear_share(asset, caplog):
    cash, _ = cash_in(market(asset))
    tickgraph.run(market(asset), out="run")
    shares = column("run", "select quantity from order_rows where agent < 20")
    assert 0.009 < min(shares) * 98_305 / cash < max(shares) * 98_305 / cash < 0.032
    assert "1,000 times the default" in caplog.text


def test_the_cash_is_enough_for_the_highest_price_that_the_run_reaches():
    history = {"dates": days(5), "closes": [1_500, 1_800, 2_100, 1_900, 2_200]}
    assert cash_in(market({"history": history})) == [1_000_000, 50_000_000]
    assert cash_in(market({"history": history}) | {"ticks": 2}) == [100_000, 5_000_000]
    assert cash_in(market({"history": history, "price": 100})) == [100_000, 5_000_000]


def test_stated_cash_is_kept_and_the_fix_is_named(caplog):
    assert cash_in(market({"price": 98_305}, cash=100_000))[0] == 100_000
    assert "traders.0: its orders are meant to be worth as little as 1,000.00" in caplog.text
    assert "`cash: 100000000`" in caplog.text


def test_the_cash_grows_no_further_than_a_scenario_may_hold():
    assert cash_in(market({"price": 1_000_000}, count=199_000)) == [100_000_000, 5_000_000_000]


@pytest.mark.parametrize("name", playable_scenarios())
def test_no_bundled_scenario_has_a_share_that_is_too_dear(name, caplog):
    lifecycle.load_scenario(name)
    assert caplog.text == ""


def pair(dear, cheap, **more):
    assets = [{"symbol": "BTC", "price": dear}, {"symbol": "F", "price": cheap, "tick_size": 0.0001}]
    return market({}) | {"assets": assets, **more}


@pytest.mark.parametrize(
    "scenario",
    [
        pair(98_305, 10),
        pair(98_305, 100),
        market({"price": 0.02, "tick_size": 0.0001}),
        market({"price": 0.012, "tick_size": 0.0001}) | {"market_makers": []},
        market({"history": {"dates": days(3), "closes": [0.9, 0.7, 0.55]}}),
    ],
)
def test_the_default_limits_cut_no_default_order_in_a_cheap_share(scenario, caplog):
    tickgraph.run(scenario, out="run")
    assert column("run", "select count(*) from orders where quantity < requested") == [0]
    assert "limits on shares are raised" in caplog.text
    assert "could cut" not in caplog.text


@pytest.mark.parametrize("price", [1, 100, 98_305])
def test_limits_that_cut_nothing_stay_as_they_are(price):
    risk = lifecycle.load(market({"price": price}), {}, Access()).risk
    assert (risk.max_order_quantity, risk.max_position) == (100_000, 1_000_000)


def test_a_stated_limit_is_kept_and_named_if_the_cash_outgrows_it(caplog):
    risk = lifecycle.load(pair(98_305, 10, risk={"max_order_quantity": 5_000}), {}, Access()).risk
    assert (risk.max_order_quantity, risk.max_position) == (5_000, 10_000_000)
    assert "set `risk.max_order_quantity: 1000000`" in caplog.text


def test_prices_too_far_apart_for_any_limit_name_the_price_that_would_do(caplog):
    cash_in(pair(98_305, 0.3))
    assert "market_makers.0: its orders in 'F'" in caplog.text
    assert "a `price` at least 100 times as high" in caplog.text
    caplog.clear()
    cash_in(pair(98_305, 30))
    assert "could cut" not in caplog.text
