import pytest

from support.markets import buy, currency, open_market, play, play_at_random, sell
from tickgraph.market.accounts import Fees

ANN, BOB = range(2)


def trade(quantity, price):
    """Ann takes Bob's order. A negative quantity is a sale."""
    if quantity > 0:
        return sell(BOB, quantity, price), buy(ANN, quantity, price)
    return buy(BOB, -quantity, price), sell(ANN, -quantity, price)


def statement(market, agent):
    """Position, its cost, realised profit and unrealised profit."""
    accounts = market.accounts
    amounts = (accounts.cost[:, 0], accounts.realised(), accounts.unrealised(market.marks))
    return accounts.position[agent, 0], *(currency(amount)[agent] for amount in amounts)


def test_a_short_sale_at_an_unchanged_price_leaves_equity_unchanged():
    market = open_market([10_000, 10_000], [50])
    play(market, *trade(-100, 50))
    assert currency(market.accounts.cash) == [15_000, 5_000]
    assert currency(market.accounts.equity(market.marks)) == [10_000, 10_000]
    assert statement(market, ANN) == (-100, -5_000, 0, 0)


def test_profit_is_measured_from_average_cost_through_a_flip_and_back_to_flat():
    market = open_market()
    for quantity, price, expected in [
        (10, 100, (10, 1_000, 0, 0)),
        (30, 108, (40, 4_240, 0, 80)),  # the average is 106
        (-10, 110, (30, 3_180, 40, 120)),
        (-50, 104, (-20, -2_080, -20, 0)),  # 30 close at a loss of 2, and 20 open short at 104
        (5, 100, (-15, -1_560, 0, 60)),
        (15, 101, (0, 0, 45, 0)),
    ]:
        play(market, *trade(quantity, price))
        assert statement(market, ANN) == expected
        assert statement(market, BOB) == tuple(-amount for amount in expected)


def test_within_a_tick_fills_that_add_are_booked_before_fills_that_reduce():
    market = open_market(shares={ANN: [10]})
    play(market, *trade(-10, 110), *trade(10, 104))
    assert statement(market, ANN) == (10, 1_020, 80, 20)  # 20 held at 102, then 10 sold at 110


def test_opening_shares_cost_the_opening_price():
    market = open_market(shares={ANN: [10]})
    assert statement(market, ANN) == (10, 1_000, 0, 0)
    play(market, *trade(-4, 105))
    assert statement(market, ANN) == (6, 600, 20, 30)


@pytest.mark.parametrize(("quantity", "cash"), [(100, [9_997, 29_999]), (-100, [29_997, 9_999])])
def test_taker_and_maker_each_pay_their_own_rate(quantity, cash):
    market = open_market([20_000, 20_000], fees=Fees(taker=300, maker=100))
    play(market, *trade(quantity, 100))
    assert currency(market.accounts.fees_paid) == [3, 1]
    assert currency(market.accounts.realised()) == [-3, -1]
    assert currency(market.accounts.cash) == cash


def test_a_fee_is_rounded_down_to_a_money_unit():
    market = open_market(fees=Fees(taker=150))
    play(market, *trade(3, 99.99))
    assert market.accounts.fees_paid[ANN] == 449  # 2,999,700 units at 150 per million is 449.955


def test_peak_equity_never_falls():
    market = open_market([1_000, 100_000], shares={ANN: [10]})
    play(market, *trade(1, 110))
    play(market, *trade(1, 100))
    assert currency(market.accounts.equity(market.marks))[ANN] == 1_990
    assert currency(market.accounts.peak_equity)[ANN] == 2_100


def test_cost_always_lies_between_the_lowest_and_highest_prices_paid():
    market = open_market([50_000] * 4, fees=Fees(taker=100))
    prices = []
    for _ in range(100):
        prices += play_at_random(market).trades.price.tolist()
        for held, cost in zip(market.accounts.position[:, 0], market.accounts.cost[:, 0], strict=True):
            assert (min(prices) - 1 <= cost / held <= max(prices) + 1) if held else (cost == 0)
