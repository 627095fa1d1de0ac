from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from support.markets import buy, currency, fills, ladder, open_market, play, play_at_random, sell
from tickgraph.market.accounts import Fees
from tickgraph.market.book import Status
from tickgraph.market.breaker import Breaker
from tickgraph.market.snapshot import Snapshot, restore, take_snapshot
from tickgraph.market.units import BUY, SCALE, SELL

ANN, BOB, CAT, DAN = range(4)
BREAKER = Breaker(band=0.05, window=4, halt_ticks=2)


def halted(**settings):
    """Halted in tick 1, with its auction in tick 3. Ann bids for 10 at 94, and Bob offers 5 at 90."""
    market = open_market(breaker=BREAKER, **settings)
    play(market, buy(ANN, 10, 94), sell(BOB, 5, 90))
    return market


def statuses(orders):
    return [order.status for order in orders]


@pytest.mark.parametrize(("rests", "takes", "edge", "beyond"), [(buy, sell, 95, 94.99), (sell, buy, 105, 105.01)])
def test_a_sweep_trades_to_the_edge_of_the_band_and_no_further(rests, takes, edge, beyond):
    market = open_market(breaker=BREAKER)
    outcome = play(market, rests(ANN, 10, edge), rests(ANN, 10, beyond), takes(BOB, 30))
    assert currency(outcome.trades.price) == [edge]
    (halt,) = outcome.halts
    assert (halt.price / SCALE, halt.low / SCALE, halt.high / SCALE, halt.auction_tick) == (beyond, 95, 105, 3)
    assert statuses(outcome.placed) == [Status.FILLED, Status.OPEN, Status.CANCELLED]


def test_an_order_priced_outside_the_band_halts_nothing_unless_it_would_trade_there():
    outcome = play(open_market(breaker=BREAKER), buy(BOB, 5, 90), buy(ANN, 5, 99), sell(BOB, 9, 85))
    assert (fills(outcome), outcome.halts) == ([(ANN, BOB, 5, 99)], [])


def test_the_band_follows_the_mean_of_the_recent_closes():
    market = open_market(breaker=BREAKER)
    for price in (104, 100, 98, 96, 98):
        play(market, buy(ANN, 1, price), sell(BOB, 1, price))
    (halt,) = play(market, buy(ANN, 1, 90), sell(BOB, 1)).halts
    assert (halt.low / SCALE, halt.high / SCALE) == (93.1, 102.9)  # 5% either side of (100 + 98 + 96 + 98) / 4


def test_a_halt_stops_its_own_symbol_only_from_that_order_on():
    market = open_market(prices=(100, 50), breaker=BREAKER)
    other = buy(CAT, 1, 50, asset=1), sell(DAN, 1, 50, asset=1)
    outcome = play(market, buy(ANN, 10, 94), sell(BOB, 5), buy(CAT, 2, 100), sell(DAN, 2, 100), *other)
    assert fills(outcome) == [(CAT, DAN, 1, 50)]


def test_a_halted_book_collects_limit_orders_and_shows_no_quotes():
    market = halted()
    tickets = buy(CAT, 3, 99), buy(DAN, 3, 99, ioc=True), sell(DAN, 3), buy(DAN, 4, 98, expires=2)
    outcome = play(market, *tickets, cancels=[1])
    assert statuses(outcome.placed) == [Status.OPEN, Status.CANCELLED, Status.CANCELLED, Status.EXPIRED]
    assert (fills(outcome), ladder(market, BUY), ladder(market, SELL)) == ([], [(99, 3)], [(90, 5)])
    bar = market.tape.at(2)
    assert [*currency(bar.bid), *currency(bar.ask), *bar.depth, *currency(bar.mid)] == [0, 0, 0, 100]


def test_the_auction_takes_every_order_of_its_tick_and_the_later_of_a_pair_pays_the_takers_fee():
    market = halted(fees=Fees(taker=1_000))
    play(market)
    # price    90  92  93  94
    # demand   14  14  10  10
    # supply    8   8  28  28
    outcome = play(market, sell(CAT, 3), buy(DAN, 4, 92, ioc=True), sell(CAT, 20, 93))
    assert fills(outcome) == [(ANN, CAT, 3, 93), (ANN, BOB, 5, 93), (ANN, CAT, 2, 93)]
    assert currency(market.accounts.fees_paid) == [0, 0.465, 0.465, 0]
    assert statuses(outcome.placed) == [Status.FILLED, Status.CANCELLED, Status.OPEN]
    assert statuses(outcome.changed) == [Status.FILLED, Status.FILLED]
    assert currency(market.tape.at(3).ask) == [93]


def test_after_an_auction_the_band_lies_around_its_price():
    market = halted()
    play(market)
    assert play(market).auctions[0].price == 94 * SCALE
    outcome = play(market, buy(CAT, 1, 89.3), buy(CAT, 1, 89.29), sell(DAN, 9))
    assert fills(outcome) == [(ANN, DAN, 5, 94), (CAT, DAN, 1, 89.3)]
    assert len(outcome.halts) == 1


def test_nobody_trades_with_itself_in_an_auction():
    market = halted()
    play(market, sell(ANN, 10, 93))
    outcome = play(market, buy(CAT, 7, 93))
    assert fills(outcome) == [(CAT, BOB, 5, 93), (CAT, ANN, 2, 93)]
    assert (outcome.changed[0].id, outcome.changed[0].status) == (1, Status.CANCELLED)


def test_a_margin_call_waits_for_the_auction():
    market = halted(shares={DAN: [100]}, max_position=60)
    assert fills(play(market, force=True)) == []
    assert fills(play(market, buy(CAT, 50, 94), force=True))[:2] == [(ANN, DAN, 10, 94), (CAT, DAN, 30, 94)]


def test_a_halt_still_ends_in_its_auction_if_breakers_are_switched_off():
    market = halted()
    market.setup = replace(market.setup, breaker=None)
    assert [fills(play(market)) for _ in range(2)] == [[], [(ANN, BOB, 5, 94)]]


def test_a_market_restored_in_every_tick_goes_through_halts_as_the_original():
    json = TypeAdapter(Snapshot)
    market, copy = (open_market([8_000] * 5, (100, 20), breaker=Breaker(0.02, 6, 3)) for _ in range(2))
    auctioned = 0
    for _ in range(80):
        copy = restore(copy.setup, json.validate_json(json.dump_json(take_snapshot(copy))))
        auctions = play_at_random(market).auctions
        play_at_random(copy)
        assert copy.digest == market.digest
        for asset in auctions:
            assert not any(market.books[asset].reached_by(order) for order in market.books[asset].orders())
        auctioned += sum(auction.volume > 0 for auction in auctions.values())
    assert auctioned > 10
    assert market.accounts.position.sum(axis=0).tolist() == [0, 0]
    assert market.accounts.cash.sum() == 40_000 * SCALE
