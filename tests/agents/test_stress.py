"""The kinds and bundled scenarios that stress the market."""

import numpy as np
import pytest

import tickgraph
from support.desks import Floor, rows
from tickgraph.market.units import SCALE
from tickgraph.runtime.settings.loading import load_scenario

HOLDER = {"kind": "leveraged", "shares": 100, "borrowed": 0.5, "delay": 0, "order_size": 1}


def test_each_leveraged_holder_owes_its_own_part_of_all_its_shares():
    assets = [{"symbol": "ACME", "price": 100}, {"symbol": "BOLT", "price": 50}]
    floor = Floor({**HOLDER, "count": 200, "borrowed": [0.2, 0.6], "cash": 1_000}, assets=assets)
    cash = floor.market.accounts.cash / SCALE
    assert [cash.min(), cash.max()] == pytest.approx([1_000 - 0.6 * 15_000, 1_000 - 0.2 * 15_000], abs=200)


@pytest.mark.parametrize(
    ("held", "cash", "bought"),
    [(100, -5_000, []), (100, 5_000, []), (60, -3_500, []), (60, -2_500, [10]), (90, -1_000, [10]), (0, -500, [])],
)
def test_a_leveraged_holder_buys_back_only_to_its_opening_shares_and_leverage(held, cash, bought):
    floor = Floor(HOLDER).show(100)
    floor.market.accounts.position[0], floor.market.accounts.cash[0] = held, cash * SCALE
    assert [(order.side, order.quantity) for order in floor.decide()] == [("buy", shares) for shares in bought]


@pytest.mark.parametrize(("like_minded", "agreement"), [(0, 0), (0.5, 0.5), (1, 1)])
def test_like_minded_traders_agree_more_and_trade_no_more(like_minded, agreement):
    orders = Floor({"kind": "sentiment", "count": 1_000, "like_minded": like_minded}).show(100).decide()
    assert len(orders) == 1_000
    assert abs(np.mean([1 if order.side == "buy" else -1 for order in orders])) == pytest.approx(agreement, abs=0.08)


def test_an_opinion_lasts_its_time():
    floor = Floor({"kind": "sentiment", "count": 30, "like_minded": 0, "opinion_lasts": 3})
    second, third, fourth = ([order.side for order in floor.show(100).decide()] for _ in range(3))
    assert second == third != fourth


@pytest.mark.ci
def test_the_flash_crash_needs_its_loans():
    def lowest_close_over_value(out, **overrides):
        summary = tickgraph.run("flash-crash", ticks=60, overrides=overrides, out=out)
        return rows(summary, "select min(close / value) from prices")[0][0]

    assert lowest_close_over_value("borrowed") < 0.96
    assert lowest_close_over_value("paid", **{"traders.0.borrowed": 0}) > 0.985


def test_the_few_differ_from_the_many_only_in_size_once_their_research_is_ordinary():
    ordinary = {"traders.0.research_delay": 3, "traders.0.research_error": 0.003}
    few, many, _ = load_scenario("few-strong-agents", ordinary).traders
    assert {key for key, value in few if value != getattr(many, key)} == {"name", "count", "cash"}
