"""The call auction that reopens a halted book: everything that can trade does so, at one price."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .book import Book, Order
from .units import BUY, SELL, Ints


class Cross(NamedTuple):
    """Nobody takes liquidity in an auction, but fees and records need a taker. It is the later of the two orders."""

    taker: Order
    maker: Order
    quantity: int


@dataclass(frozen=True)
class Auction:
    price: int
    """The last trade's, if nothing crossed."""
    imbalance: int
    """Shares bid less shares offered at that price."""
    crosses: list[Cross]

    @property
    def volume(self) -> int:
        return sum(cross.quantity for cross in self.crosses)


def cancel_self_crosses(book: Book) -> list[Order]:
    """As in continuous trading, an order that reaches one of its owner's earlier orders cancels that one."""
    owners: dict[int, Book] = defaultdict(Book)
    earlier = []
    for o in book.orders():
        # Alone in a book, an owner's orders can meet only each other.
        earlier += owners[o.owner].submit(Order(o.id, o.owner, o.side, o.price, o.remaining))
    return [order for match in earlier if (order := book.cancel(match.resting.id))]


def uncross(book: Book, last: int, tick_size: int, unpriced: Collection[int] = ()) -> Auction:
    """Fill by price and then time. `unpriced` are the ids of market orders, whose price is only the collar."""
    orders = book.orders()
    bids, asks = ([order for order in orders if order.side == side] for side in (BUY, SELL))
    limits = np.array([last, *(order.price for order in orders if order.id not in unpriced)])
    # Demand and supply change only at an order's price, so no other point of the grid can do better than these.
    steps = np.array([last, *(order.price for order in orders)])[:, None] + np.array([-tick_size, 0, tick_size])
    prices = np.unique(np.clip(steps, limits.min(), limits.max()))
    demand, supply = _willing(bids, BUY, prices), _willing(asks, SELL, prices)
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


def _willing(orders: list[Order], side: int, prices: Ints) -> Ints:
    """The shares of one side that would trade at each price."""
    rank, shares = np.array(sorted((-side * o.price, o.remaining) for o in orders), dtype=np.int64).reshape(-1, 2).T
    willing: Ints = np.append(0, shares.cumsum())[np.searchsorted(rank, -side * prices, side="right")]
    return willing


def _allocate(book: Book, bids: list[Order], asks: list[Order]) -> list[Cross]:
    """Pairing the best with the best until they no longer meet trades the most shares, and leaves no cross."""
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
