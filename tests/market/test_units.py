"""The price grid, and the bounds. Expected values are Python integers, which cannot overflow."""

import math

import pytest

from support.markets import buy, open_market, orders_of, play, sell, verdicts
from tickgraph.market.accounts import Fees
from tickgraph.market.orders import Reason
from tickgraph.market.risk import screen
from tickgraph.market.units import MAX_ASSETS, MAX_CASH, MAX_PRICE, MAX_QUANTITY, SCALE, on_grid, to_units

pytestmark = pytest.mark.filterwarnings("error")

ANN, BOB, CAT, DAN = range(4)
WIDEST = {"max_order_quantity": MAX_QUANTITY, "max_position": MAX_QUANTITY, "max_leverage": 1000.0, "price_collar": 1.0}
LARGEST_TRADE = MAX_PRICE * SCALE * MAX_QUANTITY


@pytest.mark.parametrize(
    ("price", "tick_size", "units"),
    [(0.1 + 0.2, 0.01, 3_000), (1.15, 0.05, 11_500), (0.0001, 0.0001, 1), (999_999.9999, 0.0001, 9_999_999_999)],
)
def test_binary_rounding_does_not_move_a_price_off_the_grid(price, tick_size, units):
    assert on_grid(price, tick_size)
    assert to_units(price) == units


@pytest.mark.parametrize(
    ("price", "tick_size"),
    [(100.005, 0.01), (0.00015, 0.0001), (100.00009, 1), (500.005, 100), (0, 0.01), (-1, 0.01), (1e-9, 0.01)],
)
def test_a_price_between_ticks_or_below_the_first_is_off_the_grid(price, tick_size):
    assert not on_grid(price, tick_size)


@pytest.mark.parametrize("price", [math.nan, math.inf, -math.inf, 1e308])
def test_a_price_that_cannot_be_counted_is_off_the_grid(price):
    assert not on_grid(price, 0.01)


def test_the_largest_trade_settles_exactly_with_the_highest_fees():
    market = open_market([MAX_CASH] * 2, [MAX_PRICE], fees=Fees(taker=100_000, maker=99_999), **WIDEST)
    play(market, sell(ANN, MAX_QUANTITY, MAX_PRICE), buy(BOB, MAX_QUANTITY))
    maker_fee, taker_fee = LARGEST_TRADE * 99_999 // 10**6, LARGEST_TRADE // 10
    cash = [MAX_CASH * SCALE + LARGEST_TRADE - maker_fee, MAX_CASH * SCALE - LARGEST_TRADE - taker_fee]
    assert market.accounts.cash.tolist() == cash
    assert market.accounts.realised().tolist() == [-maker_fee, -taker_fee]


def test_orders_whose_total_value_passes_64_bits_are_still_cut():
    market = open_market([MAX_CASH], [MAX_PRICE], **WIDEST)
    orders = orders_of(*[buy(ANN, MAX_QUANTITY, MAX_PRICE)] * 100)
    screened = screen(orders, market.standing(), market.limits)
    assert verdicts(screened) == [(MAX_QUANTITY, Reason.NONE)] + [(0, Reason.POSITION)] * 99


def test_the_largest_positions_survive_a_rise_from_the_lowest_price_to_the_highest():
    market = open_market([MAX_CASH] * 4, [1 / SCALE] * MAX_ASSETS, tick_size=1 / SCALE, **WIDEST)

    def cross(buyer, seller, quantity, price):
        sides = ((sell, seller), (buy, buyer))
        play(market, *(order(who, quantity, price, asset=a) for a in range(MAX_ASSETS) for order, who in sides))

    cross(ANN, BOB, MAX_QUANTITY, 1 / SCALE)
    for doubling in range(1, 35):
        cross(CAT, DAN, 1, min(2**doubling / SCALE, MAX_PRICE))
    gain = MAX_ASSETS * (LARGEST_TRADE - MAX_QUANTITY)
    equity = [MAX_CASH * SCALE + gain, MAX_CASH * SCALE - gain]
    assert market.accounts.equity(market.marks).tolist()[:2] == equity
    assert market.accounts.unrealised(market.marks).tolist()[:2] == [gain, -gain]
    assert market.standing().breaches(market.limits).tolist()[:2] == [Reason.NONE, Reason.NEGATIVE_EQUITY]

    cross(BOB, ANN, MAX_QUANTITY, MAX_PRICE)
    assert market.accounts.cash.tolist()[:2] == equity
    assert market.accounts.realised().tolist()[:2] == [gain, -gain]
