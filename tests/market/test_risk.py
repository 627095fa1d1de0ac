from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.markets import Ticket, buy, currency, fills, open_market, orders_of, play, sell, verdicts
from tickgraph.market.orders import Orders, OrderType, Reason
from tickgraph.market.risk import forced_orders, screen
from tickgraph.market.units import BUY, SELL, to_units

ANN, BOB, CAT = range(3)
RICH = 1_000_000


def judge(market, *tickets):
    return verdicts(screen(orders_of(*tickets), market.standing(), market.limits))


def buying_power(market):
    return currency(market.standing().buying_power(market.limits))[ANN]


def move_price(market, price):
    play(market, sell(BOB, 1, price), buy(CAT, 1, price))


def breach(market):
    return market.standing().breaches(market.limits)[ANN]


def test_an_oversized_order_is_cut_and_keeps_what_was_requested():
    market = open_market(max_order_quantity=50)
    screened = screen(orders_of(buy(ANN, 50, 100), sell(ANN, 51, 100)), market.standing(), market.limits)
    assert verdicts(screened) == [(50, Reason.NONE), (50, Reason.ORDER_SIZE)]
    assert screened.requested.tolist() == [50, 51]


@pytest.mark.parametrize("order", [buy, sell])
def test_a_price_outside_the_collar_is_rejected(order):
    tickets = [order(ANN, 1, price) for price in (79.99, 80, 120, 120.01)]
    outside, inside = (0, Reason.PRICE_COLLAR), (1, Reason.NONE)
    assert judge(open_market(), *tickets) == [outside, inside, inside, outside]


@pytest.mark.parametrize(
    ("price", "collar", "bounds"),
    [(100, 0.2, [80, 120]), (0.33, 0.2, [0.27, 0.39]), (0.02, 0.01, [0.01, 0.03]), (100, 1.0, [0.01, 200])],
)
def test_a_market_order_is_bounded_on_the_grid_at_least_a_tick_away_and_above_zero(price, collar, bounds):
    market = open_market(prices=[price], price_collar=collar)
    assert currency(screen(orders_of(sell(ANN, 1), buy(ANN, 1)), market.standing(), market.limits).price) == bounds


def test_a_market_order_stops_at_the_collar_around_the_last_trade():
    market = open_market()
    play(market, sell(ANN, 5, 108), sell(ANN, 5, 108.01))
    move_price(market, 90)
    assert fills(play(market, buy(BOB, 10))) == [(BOB, ANN, 5, 108)]


def test_the_position_limit_counts_holdings_open_orders_and_earlier_orders_of_the_tick():
    market = open_market(shares={ANN: [30]}, max_position=100)
    play(market, buy(ANN, 20, 90))
    verdict = judge(market, buy(ANN, 40, 95), buy(ANN, 40, 95), buy(ANN, 1, 95), sell(ANN, 200, 105))
    assert verdict == [(40, Reason.NONE), (10, Reason.POSITION), (0, Reason.POSITION), (130, Reason.POSITION)]


def test_leverage_counts_holdings_open_orders_and_earlier_orders_across_assets():
    market = open_market([7_000], (100, 50), {ANN: (30, 0)})  # equity of 10,000 bears 20,000
    play(market, sell(ANN, 100, 50, asset=1))
    assert buying_power(market) == 20_000 - 3_000 - 5_000
    verdict = judge(market, buy(ANN, 100, 90), sell(ANN, 100, 50, asset=1), buy(ANN, 1, 90))
    assert verdict == [(100, Reason.NONE), (60, Reason.LEVERAGE), (0, Reason.LEVERAGE)]


def test_a_two_sided_quote_ties_up_only_its_larger_side():
    market = open_market([10_000])
    play(market, buy(ANN, 150, 99), sell(ANN, 150, 101))
    assert buying_power(market) == 20_000 - 15_150


@pytest.mark.parametrize(
    ("ticket", "allowed"),
    [
        pytest.param(buy(ANN, 999, 80), 250, id="a buy at its price"),
        pytest.param(buy(ANN, 999), 166, id="a market buy at the collar"),
        pytest.param(sell(ANN, 999, 80), 200, id="a low sell at the market"),
        pytest.param(sell(ANN, 999, 110), 181, id="a high sell at its price"),
    ],
)
def test_an_order_ties_up_its_worst_case(ticket, allowed):
    assert judge(open_market([10_000]), ticket) == [(allowed, Reason.LEVERAGE)]


def test_earlier_slots_get_the_room_whatever_the_order_of_arrival():
    market = open_market([10_000])
    backwards = orders_of(buy(ANN, 150, 100), buy(ANN, 150, 100)).take(np.array([1, 0]))
    assert screen(backwards, market.standing(), market.limits).quantity.tolist() == [50, 150]


def test_after_a_part_fill_and_a_cancel_only_the_open_orders_are_reserved():
    market = open_market([10_000, RICH])
    play(market, buy(ANN, 100, 100), buy(ANN, 20, 90))
    play(market, sell(BOB, 40, 100))
    assert currency(market.standing().open_value[:, ANN, 0]) == [6_000 + 1_800, 0]
    assert currency(market.standing(without=frozenset({1})).open_value[:, ANN, 0]) == [1_800, 0]
    assert buying_power(market) == 20_000 - 4_000 - 7_800
    play(market, cancels=[1])
    assert currency(market.standing().open_value[:, ANN, 0]) == [1_800, 0]
    assert buying_power(market) == 20_000 - 4_000 - 1_800


def test_an_order_that_was_not_approved_keeps_its_reason():
    market = open_market()
    refused = replace(orders_of(buy(ANN, 5, 500)), quantity=np.array([0]), reason=np.array([Reason.NOT_APPROVED]))
    assert verdicts(screen(refused, market.standing(), market.limits)) == [(0, Reason.NOT_APPROVED)]


def test_past_the_leverage_limit_but_short_of_a_margin_call_an_account_may_only_reduce():
    market = open_market([-10_000, RICH, RICH], shares={ANN: [200]})
    move_price(market, 90)  # 18,000 held on equity of 8,000
    assert breach(market) == Reason.NONE
    assert len(forced_orders(market.standing(), market.limits)) == 0
    assert judge(market, buy(ANN, 1, 90), sell(ANN, 200, 90)) == [(0, Reason.LEVERAGE), (200, Reason.NONE)]


@pytest.mark.parametrize(
    ("cash", "held", "price", "limits", "reason", "forced"),
    [
        (RICH, 130, 100, {"max_position": 100}, Reason.POSITION, 30),
        (RICH, -101, 100, {"max_position": 100}, Reason.POSITION, 1),
        (-10_000, 200, 80, {}, Reason.LEVERAGE, 50),  # 16,000 on 6,000 is past 2 x 1.25
        (-10_000, 200, 80, {"max_position": 120}, Reason.LEVERAGE, 80),
        (-10_000, 200, 80, {"max_order_quantity": 7}, Reason.LEVERAGE, 7),
        (0, 9, 89, {"max_drawdown": 0.1}, Reason.DRAWDOWN, 3),  # a quarter, rounded up
        (11_000, -100, 110, {}, Reason.NEGATIVE_EQUITY, 25),
    ],
)
def test_an_account_in_breach_is_sent_a_reducing_order(cash, held, price, limits, reason, forced):
    market = open_market([cash, RICH, RICH], shares={ANN: [held]}, **limits)
    move_price(market, price)
    orders = screen(forced_orders(market.standing(), market.limits), market.standing(), market.limits)
    assert verdicts(orders) == [(forced, reason)]
    assert (orders.agent[0], orders.side[0], orders.type[0]) == (ANN, SELL if held > 0 else BUY, OrderType.FORCED)


def test_a_drawdown_of_exactly_the_limit_is_no_breach():
    market = open_market([0, RICH, RICH], shares={ANN: [10]}, max_drawdown=0.125)
    move_price(market, 87.5)
    assert breach(market) == Reason.NONE
    move_price(market, 87.49)
    assert breach(market) == Reason.DRAWDOWN


def test_a_position_breach_touches_only_the_asset_in_excess():
    market = open_market(prices=(100, 50), shares={CAT: (90, 120)}, max_position=100)
    orders = forced_orders(market.standing(), market.limits)
    assert (orders.agent.tolist(), orders.asset.tolist(), orders.quantity.tolist()) == ([CAT], [1], [20])


def test_a_forced_order_goes_before_its_owners_and_together_they_stop_at_flat():
    market = open_market([-10_000, RICH, RICH], shares={ANN: [200]})
    move_price(market, 80)
    play(market, buy(BOB, 500, 79))
    outcome = play(market, sell(ANN, 500), force=True)
    assert fills(outcome) == [(BOB, ANN, 50, 79), (BOB, ANN, 150, 79)]
    assert breach(market) == Reason.NONE


def test_an_open_order_for_the_whole_position_must_be_cancelled_to_make_room_for_a_forced_one():
    market = open_market([-10_000, RICH, RICH], shares={ANN: [200]})
    play(market, sell(ANN, 200, 120))
    move_price(market, 80)
    play(market, buy(BOB, 500, 79))
    assert fills(play(market, force=True)) == []
    assert fills(play(market, force=True, cancels=[1])) == [(BOB, ANN, 50, 79)]


def test_with_negative_equity_an_agent_can_only_reduce_and_the_market_goes_on():
    market = open_market([11_000, RICH, RICH], shares={ANN: [-100]})
    move_price(market, 120)
    assert currency(market.accounts.equity(market.marks))[ANN] == -1_000
    assert buying_power(market) == 0
    broke = Reason.NEGATIVE_EQUITY
    tickets = [sell(ANN, 10, 125), buy(ANN, 60, 120), buy(ANN, 60, 120), buy(ANN, 60, 120)]
    assert judge(market, *tickets) == [(0, broke), (60, Reason.NONE), (40, broke), (0, broke)]
    assert fills(play(market, sell(BOB, 500, 120), *tickets)) == [(ANN, BOB, 60, 120), (ANN, BOB, 40, 120)]
    assert fills(play(market, buy(ANN, 1), buy(CAT, 1), force=True)) == [(CAT, BOB, 1, 120)]


class Desk:
    """One account in plain integers, which finds what an order may be for by trying every quantity."""

    def __init__(self, market, agent):
        self.limits, self.marks = market.limits, market.marks.tolist()
        self.held = market.accounts.position[agent].tolist()
        values = [held * mark for held, mark in zip(self.held, self.marks, strict=True)]
        self.equity = int(market.accounts.cash[agent]) + sum(values)
        self.open = [(asset, o.side, o.remaining, o.price) for asset, o in market.resting(agent)]
        self.in_breach = (
            self.equity <= 0
            or self.equity < (1 - self.limits.max_drawdown) * market.accounts.peak_equity[agent]
            or sum(map(abs, values)) > self.limits.max_leverage * self.limits.margin_call * self.equity
            or max(map(abs, self.held)) > self.limits.max_position
        )

    def if_filled(self, asset, side):
        """Shares and money at stake in the direction of `side`, were all the orders on that side to fill."""
        mark = self.marks[asset]
        lots = [(q, p if side == BUY else max(p, mark)) for a, s, q, p in self.open if (a, s) == (asset, side)]
        lots.append((side * self.held[asset], mark))
        return sum(q for q, _ in lots), sum(q * p for q, p in lots)

    def exposure(self, assets):
        return sum(max(self.if_filled(asset, side)[1] for side in (BUY, SELL)) for asset in assets)

    def admit(self, asset, side, wanted, price):
        elsewhere = self.exposure(set(range(len(self.marks))) - {asset})
        for quantity in range(min(wanted, self.limits.max_order_quantity), 0, -1):
            self.open.append((asset, side, quantity, price))
            shares, money = self.if_filled(asset, side)
            fits = shares <= self.limits.max_position and elsewhere + money <= self.limits.max_leverage * self.equity
            if shares <= 0 or (fits and not self.in_breach):
                return quantity
            self.open.pop()
        return 0


TICKETS = st.builds(
    Ticket,
    agent=st.integers(0, 2),
    side=st.sampled_from([BUY, SELL]),
    quantity=st.integers(1, 40),
    price=st.sampled_from([100, None, 95, 105, 99, 101, 80, 120, 79, 121]),
    asset=st.integers(0, 1),
    ioc=st.booleans(),
    expires=st.just(0),
)
EQUITIES = st.sampled_from([5_000, 1_000, 3_000, 9_000, 50_000, -100])
HOLDINGS = st.tuples(st.integers(-50, 50), st.integers(-50, 50))


@settings(derandomize=True, database=None, deadline=None, max_examples=250)
@given(
    accounts=st.lists(st.tuples(EQUITIES, HOLDINGS), min_size=3, max_size=3),
    limits=st.fixed_dictionaries(
        {"max_position": st.sampled_from([1_000, 70, 45]), "margin_call": st.sampled_from([10.0, 1.25])}
    ),
    in_drawdown=st.booleans(),
    earlier=st.lists(TICKETS, max_size=8),
    tickets=st.lists(TICKETS, min_size=5, max_size=12),
    shuffle=st.integers(0, 1_000),
)
def test_screening_equals_a_naive_check_of_each_order_and_adds_no_exposure_past_the_limit(
    accounts, limits, in_drawdown, earlier, tickets, shuffle
):
    cash = [equity - 100 * sum(held) for equity, held in accounts]
    shares = {agent: held for agent, (_, held) in enumerate(accounts)}
    market = open_market(cash, (100, 100), shares, tick_size=1, max_order_quantity=35, **limits)
    market.accounts.peak_equity[ANN] *= 3 if in_drawdown else 1
    play(market, *earlier)
    desks = [Desk(market, agent) for agent in range(3)]
    ceilings = [max(desk.exposure([0, 1]), 2 * desk.equity) for desk in desks]

    expected = []
    for agent, side, quantity, price, asset, *_ in tickets:
        mark = int(currency(market.marks)[asset])
        price = price or mark + side * (mark // 5)
        inside = abs(price - mark) <= mark // 5
        expected.append(desks[agent].admit(asset, side, quantity, to_units(price)) if inside else 0)

    arrival = np.random.default_rng(shuffle).permutation(len(tickets))
    screened = screen(orders_of(*tickets).take(arrival), market.standing(), market.limits)
    assert screened.quantity.tolist() == [expected[i] for i in arrival]
    assert (screened.reason != Reason.NONE).tolist() == (screened.quantity < screened.requested).tolist()

    after = market.standing().of([0, 1, 2])
    after.reserve(screened.agent, screened.asset, screened.side, screened.quantity, screened.price)
    assert after.exposure().sum(axis=1).tolist() == [desk.exposure([0, 1]) for desk in desks]
    assert (after.exposure().sum(axis=1) <= ceilings).all()


def test_screening_changes_neither_its_orders_nor_the_standing():
    market, orders = open_market([1_000]), orders_of(buy(ANN, 100), buy(ANN, 5, 500))
    before = orders.matrix()
    screen(orders, market.standing(), market.limits)
    assert np.array_equal(orders.matrix(), before)
    assert buying_power(market) == 2_000


def test_a_tick_with_no_orders_screens_to_none():
    market = open_market()
    assert len(screen(Orders.join([]), market.standing(), market.limits)) == 0
