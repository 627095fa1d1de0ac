"""An hour of NASDAQ's AAPL book on 2012-06-21, from LOBSTER's free sample, replayed through ours."""

import os
from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from tickgraph.market.book import Book, Order
from tickgraph.market.units import BUY, SELL

ADD, EXECUTE, HIDDEN = 1, 4, 5
STATES = 15_999


@pytest.fixture(scope="module")
def lobster():
    data = os.environ.get("TICKGRAPH_REFERENCE_DATA")
    if not data:
        pytest.skip("set TICKGRAPH_REFERENCE_DATA to a folder that holds lobster/")
    return Path(data) / "lobster"


@pytest.fixture(scope="module")
def replay(lobster):
    """The top of the book after each message, and counts of what the messages did."""
    rows = np.loadtxt(lobster / "messages.csv.gz", delimiter=",", usecols=range(1, 6), dtype=np.int64).tolist()
    messages = [row for row in rows if row[0] != HIDDEN]
    unseen = never_added(messages)
    book, tops, counts = Book(), [], Counter(never_added=len(unseen))
    for kind, order_id, size, price, side in messages:
        if kind == ADD:
            while unseen and unseen[-1].id < order_id:
                assert book.submit(unseen.pop()) == []
            assert book.submit(Order(order_id, order_id, side, price, size)) == []
        elif kind == EXECUTE:
            counts["executions"] += 1
            counts["at_best"] += next(book.levels(side))[0] == price
            first = next(order for order in book.orders() if (order.side, order.price) == (side, price))
            if first.id == order_id:
                matches = book.submit(Order(-1, -1, -side, price, size), rest=False)
                counts["earliest"] += matches == [(first, size)]
            else:
                assert book.cancel(order_id, size)
        else:
            assert book.cancel(order_id, size)
        tops.append([*next(book.levels(SELL), ()), *next(book.levels(BUY), ())])
    return tops, counts


def never_added(messages):
    """Orders that the sample only reduces, deletes or executes, each with the total size seen. Highest id first."""
    added = {order_id for kind, order_id, *_ in messages if kind == ADD}
    orders = {}
    for _, order_id, size, price, side in messages:
        if order_id not in added:
            orders.setdefault(order_id, Order(order_id, order_id, side, price, 0)).remaining += size
    return [orders[order_id] for order_id in sorted(orders, reverse=True)]


def distinct(states):
    return [state for state, _ in groupby(states)]


def test_the_top_of_the_book_follows_nasdaqs(lobster, replay):
    tops, _ = replay
    theirs = distinct(np.loadtxt(lobster / "top_of_book.csv.gz", delimiter=",", dtype=np.int64).tolist())
    assert distinct(tops)[:STATES] == theirs[:STATES]


def test_matching_picks_the_orders_that_nasdaq_executed(replay):
    _, counts = replay
    assert counts == {"never_added": 80, "executions": 4_067, "at_best": 4_067, "earliest": 4_043}
