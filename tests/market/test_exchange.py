from dataclasses import replace

import numpy as np
import pytest

from support.markets import LIMITS, buy, currency, fills, ladder, open_market, orders_of, play, play_at_random, sell
from tickgraph.market.accounts import Fees, InvariantError
from tickgraph.market.book import Status
from tickgraph.market.exchange import Batch
from tickgraph.market.tape import WINDOW
from tickgraph.market.units import BUY, SELL

ANN, BOB, CAT, DAN = range(4)


def test_an_ioc_takes_what_is_offered_and_does_not_rest():
    market = open_market()
    outcome = play(market, sell(ANN, 5, 100), buy(BOB, 10, 100, ioc=True))
    assert fills(outcome) == [(BOB, ANN, 5, 100)]
    assert (outcome.placed[1].status, outcome.placed[1].remaining) == (Status.CANCELLED, 5)
    assert market.books[0].orders() == []


def test_a_market_buy_into_an_empty_book_neither_trades_nor_rests():
    market = open_market()
    outcome = play(market, buy(ANN, 10))
    assert fills(outcome) == []
    assert outcome.placed[0].status == Status.CANCELLED
    assert market.books[0].orders() == []


@pytest.mark.parametrize("price", [110, None])
def test_a_buy_walks_the_asks_at_their_own_prices(price):
    market = open_market()
    outcome = play(market, sell(ANN, 5, 105), sell(BOB, 5, 100), buy(CAT, 8, price))
    assert fills(outcome) == [(CAT, BOB, 5, 100), (CAT, ANN, 3, 105)]
    assert ladder(market, SELL) == [(105, 2)]
    assert currency(market.accounts.cash)[CAT] == 1_000_000 - 500 - 315
    assert currency(market.marks) == [105]


def test_an_order_that_reaches_its_owners_ask_cancels_it_and_leaves_the_book_uncrossed():
    market = open_market()
    play(market, sell(BOB, 5, 100), sell(ANN, 5, 101), sell(CAT, 5, 103))
    outcome = play(market, buy(ANN, 12, 102))
    assert fills(outcome) == [(ANN, BOB, 5, 100)]
    assert [(order.id, order.status) for order in outcome.changed] == [(1, Status.FILLED), (2, Status.CANCELLED)]
    assert (ladder(market, BUY), ladder(market, SELL)) == ([(102, 7)], [(103, 5)])


def test_cancelling_a_filled_or_unknown_order_changes_nothing():
    market = open_market()
    play(market, sell(ANN, 5, 100), buy(BOB, 5, 100), sell(CAT, 5, 101))
    outcome = play(market, cancels=[1, 99])
    assert outcome.changed == []
    assert ladder(market, SELL) == [(101, 5)]
    assert market.accounts.position[:, 0].tolist() == [-5, 5, 0, 0]


def test_a_cancel_lands_before_the_ticks_orders():
    market = open_market(prices=(100, 50))
    play(market, sell(ANN, 5, 50, asset=1))
    outcome = play(market, buy(BOB, 5, asset=1), cancels=[1])
    assert fills(outcome) == []
    assert [(order.id, order.status) for order in outcome.changed] == [(1, Status.CANCELLED)]


def test_an_order_trades_in_its_last_tick_and_not_after():
    market = open_market()
    play(market, sell(ANN, 5, 100, expires=2))
    last = play(market, buy(BOB, 2))
    assert fills(last) == [(BOB, ANN, 2, 100)]
    assert [(order.status, order.remaining) for order in last.changed] == [(Status.EXPIRED, 3)]
    assert fills(play(market, buy(BOB, 2))) == []


def test_a_rejected_order_takes_an_id_and_never_reaches_the_book():
    market = open_market()
    outcome = play(market, buy(ANN, 5, 500), buy(ANN, 5, 99))
    assert [(order.id, order.status) for order in outcome.placed] == [(1, Status.REJECTED), (2, Status.OPEN)]
    assert market.resting(ANN) == [(0, outcome.placed[1])]


def test_a_bar_holds_the_close_quotes_volume_and_depth_within_one_percent():
    market = open_market(prices=(100, 50))
    bids = [buy(ANN, 10, 100), buy(ANN, 20, 99), buy(ANN, 40, 98.99)]
    play(market, *bids, sell(BOB, 7, 102), buy(CAT, 1), sell(CAT, 3))
    bar = market.tape.at(1)
    assert (currency(bar.close), currency(bar.bid), currency(bar.ask)) == ([100, 50], [100, 0], [102, 0])
    assert currency(bar.mid) == [101, 50]
    assert (bar.volume.tolist(), bar.depth.tolist()) == ([4, 0], [7 + 20 + 6, 0])


def test_the_tape_shows_opening_prices_before_tick_one_and_keeps_a_full_window():
    market = open_market()
    play(market, sell(ANN, 1, 101), buy(BOB, 1))
    assert currency(market.tape.at(np.array([-5, 0, 1])).close[:, 0]) == [100, 100, 101]
    for tick in range(2, 201):
        play(market, sell(ANN, 1, 100 + tick), buy(BOB, 1))
    kept = np.arange(201 - WINDOW, 201)
    assert currency(market.tape.at(kept).close[:, 0]) == (100 + kept).tolist()
    assert market.tape.value_at(200).tolist() == market.values.prices().tolist()


def test_new_limits_outlast_the_tick_that_brought_them():
    market = open_market()
    market.play(Batch(orders_of(), limits=replace(LIMITS, max_order_quantity=3)))
    play(market)
    assert play(market, buy(ANN, 10, 99)).placed[0].remaining == 3


def test_busy_trading_conserves_cash_and_shares():
    market = open_market([20_000] * 6, (100, 20), {0: (50, 0), 1: (0, 300)}, fees=Fees(taker=333, maker=77))
    assert sum(len(play_at_random(market).trades) for _ in range(150)) > 500
    accounts = market.accounts
    assert accounts.fees_paid.min() > 0
    assert sum(accounts.cash.tolist()) + sum(accounts.fees_paid.tolist()) == 120_000 * 10_000
    assert accounts.position.sum(axis=0).tolist() == [50, 300]


@pytest.mark.parametrize("column", ["cash", "fees_paid", "position"])
def test_one_stray_unit_fails_the_tick_and_leaves_the_digest(column):
    market = open_market()
    play(market)
    digest = market.digest
    getattr(market.accounts, column)[ANN] += 1
    with pytest.raises(InvariantError, match="not conserved in tick 2"):
        play(market)
    assert market.digest == digest


def test_a_negative_quantity_fails_the_tick_before_anything_changes():
    market = open_market()
    with pytest.raises(InvariantError, match="negative quantity"):
        play(market, sell(ANN, 5, 100), buy(BOB, -5, 100))
    assert (market.tick, market.books[0].orders()) == (0, [])


def digest_after(*tickets, cancels=(), **settings):
    market = open_market(**settings)
    play(market, *tickets)
    play(market, cancels=cancels)
    return market.digest


def test_the_digest_remembers_orders_cancels_and_accounts():
    digests = [
        digest_after(),
        digest_after(buy(ANN, 5, 99)),
        digest_after(buy(ANN, 5, 98)),
        digest_after(buy(BOB, 5, 99)),
        digest_after(buy(ANN, 5, 99), cancels=[1]),
        digest_after(cash=[1, 2, 3, 4]),
    ]
    assert len(set(digests)) == len(digests)
    assert digest_after(buy(ANN, 5, 99)) == digests[1]


def test_the_digest_is_the_same_for_ids_from_an_array_and_from_the_ledger():
    assert digest_after(buy(ANN, 5, 99), cancels=np.array([1])) == digest_after(buy(ANN, 5, 99), cancels=[1])
