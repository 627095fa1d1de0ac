"""The call auction that reopens a halted book: everything that can trade does so, at one price."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .book import Book, Order
from .units import BUY, SELL, Ints


class Cross(NamedTuple):
    """One trade in an auction. Fees and records need a taker, so the later of the two orders counts as one."""

    taker: Order
    maker: Order
    quantity: int


@dataclass(frozen=True)
class Auction:
    """The result of one call auction."""

    price: int
    """The price of all its trades. If nothing crossed, it is that of the last trade before it."""
    imbalance: int
    """Shares bid less shares offered at that price."""
    crosses: list[Cross]

    @property
    def volume(self) -> int:
        """Return the number of shares traded."""
        return sum(cross.quantity for cross in self.crosses)


def cancel_self_crosses(book: Book) -> list[Order]:
    """Cancel and return each order that a later order of its owner reaches, as in continuous trading."""
    owners: dict[int, Book] = defaultdict(Book)
    earlier = []
    for o in book.orders():
        # Alone in a book, an owner's orders can meet only each other.
        earlier += owners[o.owner].submit(Order(o.id, o.owner, o.side, o.price, o.remaining))
    return [order for resting, _ in earlier if (order := book.cancel(resting.id))]


def uncross(book: Book, last: int, tick_size: int, unpriced: Collection[int] = ()) -> Auction:
    """Hold an auction, which fills the book's orders by price and then time, and return its result.

    `last` is the price of the last trade. `unpriced` are the ids of market orders, whose price is only the collar.
    """
    orders = book.orders()
    bids, asks = ([order for order in orders if order.side == side] for side in (BUY, SELL))
    limits = np.array([last, *(order.price for order in orders if order.id not in unpriced)])
    # Demand and supply change only at an order's price, so no other point of the grid can do better than these.
    steps = np.array([last, *(order.price for order in orders)])[:, None] + np.array([-tick_size, 0, tick_size])
    prices = np.unique(np.clip(steps, limits.min(), limits.max()))
    demand, supply = _shares_at(bids, BUY, prices), _shares_at(asks, SELL, prices)
    if not (volume := np.minimum(demand, supply)).any():
        return Auction(last, 0, [])
    surplus = demand - supply
    best = volume == volume.max()
    best &= np.abs(surplus) == np.abs(surplus[best]).min()
    # Buyers who are left over press the price up, and sellers down. Within what remains, it moves as little as it can.
    low = prices[best & (surplus > 0)].max(initial=prices[best].min())
    high = prices[best & (surplus < 0)].min(initial=prices[best].max())
    price = int(np.clip(last, low, high))
    return Auction(price, int(surplus[prices == price][0]), _allocate(book, bids, asks))


def _shares_at(orders: list[Order], side: int, prices: Ints) -> Ints:
    """Return the shares of one side that would trade at each price."""
    rank, shares = np.array(sorted((-side * o.price, o.remaining) for o in orders), dtype=np.int64).reshape(-1, 2).T
    willing: Ints = np.append(0, shares.cumsum())[np.searchsorted(rank, -side * prices, side="right")]
    return willing


def _allocate(book: Book, bids: list[Order], asks: list[Order]) -> list[Cross]:
    """Pair the best bid with the best ask until they no longer meet, which trades the most shares."""
    bids, asks = (sorted(orders, key=lambda order: (order.side * order.price, -order.id)) for orders in (bids, asks))
    crosses = []
    while bids and asks and bids[-1].price >= asks[-1].price:
        maker, taker = sorted((bids[-1], asks[-1]), key=lambda order: order.id)
        crosses.append(Cross(taker, maker, min(taker.remaining, maker.remaining)))
        for queue in (bids, asks):
            book.fill(queue[-1], crosses[-1].quantity)
            if not queue[-1].remaining:
                queue.pop()
    return crosses
