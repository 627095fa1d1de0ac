"""Each worked example lists its demand and supply, from which the expected price follows by hand."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tickgraph.market.auction import cancel_self_crosses, uncross
from tickgraph.market.book import Book, Order
from tickgraph.market.units import BUY, SELL


def collected(bids, asks):
    """From shares and prices. Ids count from 1 in the order given, and each order has its own owner."""
    book = Book()
    for n, (side, (shares, price)) in enumerate([*((BUY, bid) for bid in bids), *((SELL, ask) for ask in asks)], 1):
        book.add(Order(n, n, side, price, shares))
    return book


def filled(auction):
    shares = Counter()
    for taker, maker, quantity in auction.crosses:
        shares.update({taker.id: quantity, maker.id: quantity})
    return shares


def test_the_price_is_that_at_which_most_trades():
    # price    98   99  100  101  102
    # demand  900  900  600  300  100
    # supply  200  350  550  950  950
    book = collected([(100, 102), (200, 101), (300, 100), (300, 99)], [(200, 98), (150, 99), (200, 100), (400, 101)])
    auction = uncross(book, last=90, tick_size=1)
    assert (auction.price, auction.volume, auction.imbalance) == (100, 550, 50)
    pairs = [(cross.maker.id, cross.taker.id, cross.quantity) for cross in auction.crosses]
    assert pairs == [(1, 5, 100), (2, 5, 100), (2, 6, 100), (3, 6, 50), (3, 7, 200)]
    assert (list(book.levels(BUY)), list(book.levels(SELL))) == ([(100, 50), (99, 300)], [(101, 400)])


def test_of_equal_volumes_the_least_imbalance_wins():
    # price   100  101  102
    # demand  700  500  500
    # supply  500  600  900
    auction = uncross(collected([(500, 102), (200, 100)], [(500, 100), (100, 101), (300, 102)]), last=110, tick_size=1)
    assert (auction.price, auction.volume, auction.imbalance) == (101, 500, -100)


@pytest.mark.parametrize(("bid", "offered", "price"), [(300, 200, 104), (200, 300, 100)])
def test_the_side_that_is_left_over_presses_the_price_its_way(bid, offered, price):
    assert uncross(collected([(bid, 104)], [(offered, 100)]), last=102, tick_size=1).price == price


@pytest.mark.parametrize(("last", "price"), [(90, 100), (103, 103), (120, 104)])
def test_a_balanced_book_opens_nearest_the_last_trade(last, price):
    assert uncross(collected([(200, 104)], [(200, 100)]), last, tick_size=1).price == price


@pytest.mark.parametrize(("last", "price"), [(90, 101), (120, 102)])
def test_with_equal_pressure_from_both_sides_it_opens_where_they_meet(last, price):
    # price   100  101  102  103
    # demand  200  200  100  100
    # supply  100  100  200  200
    assert uncross(collected([(100, 103), (100, 101)], [(100, 100), (100, 102)]), last, tick_size=1).price == price


def test_market_orders_that_swamp_the_bids_trade_at_the_lowest_bid_and_not_at_the_collar():
    auction = uncross(collected([(100, 97), (100, 95)], [(900, 80)]), last=100, tick_size=1, unpriced={3})
    assert (auction.price, auction.volume, auction.imbalance) == (95, 200, -700)


def test_at_one_price_the_earlier_order_fills_first():
    auction = uncross(collected([(100, 100), (100, 100), (100, 101)], [(250, 100)]), last=100, tick_size=1)
    assert filled(auction) == {3: 100, 1: 100, 2: 50, 4: 250}


@pytest.mark.parametrize("asks", [[], [(100, 101)]])
def test_where_nothing_crosses_the_price_stays(asks):
    auction = uncross(collected([(100, 99)], asks), last=105, tick_size=1)
    assert (auction.price, auction.crosses) == (105, [])


def naive(orders, last, grid):
    """Tries every price, and then hands out the shares one at a time."""

    def willing(side, price):
        return [o for o in orders if o.side == side and side * o.price >= side * price for _ in range(o.remaining)]

    table = {price: (len(willing(BUY, price)), len(willing(SELL, price))) for price in grid}
    volume = max(map(min, table.values()))
    if not volume:
        return last, {}
    surplus = {price: demand - supply for price, (demand, supply) in table.items() if min(demand, supply) == volume}
    tied = [price for price in surplus if abs(surplus[price]) == min(map(abs, surplus.values()))]
    rising, falling = [p for p in tied if surplus[p] > 0], [p for p in tied if surplus[p] < 0]
    price = min(rising[-1:] + falling[:1] or tied, key=lambda p: abs(p - last))
    queues = [sorted(willing(side, price), key=lambda o: (-o.side * o.price, o.id)) for side in (BUY, SELL)]
    return price, Counter(o.id for queue in queues for o in queue[:volume])


GRID = range(50, 101, 5)
ORDERS = st.tuples(st.integers(0, 4), st.sampled_from([BUY, SELL]), st.sampled_from(GRID), st.integers(1, 3))


@settings(max_examples=300)
@given(st.lists(ORDERS, max_size=14), st.sampled_from(GRID))
def test_it_agrees_with_a_naive_auction(rows, last):
    book, kept = Book(), []
    for n, row in enumerate(rows):
        book.add(Order(n, *row))
        new = Order(n, *row)
        reached = [
            o for o in kept if (o.owner, o.side) == (new.owner, -new.side) and o.side * (o.price - new.price) >= 0
        ]
        kept = [*(o for o in kept if o not in reached), new]
    cancel_self_crosses(book)
    assert book.orders() == kept

    auction = uncross(book, last, tick_size=5)
    assert (auction.price, filled(auction)) == naive(kept, last, GRID)
    assert all(cross.taker.owner != cross.maker.owner for cross in auction.crosses)
    assert not any(book.reached_by(order) for order in book.orders())
