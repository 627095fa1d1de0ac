"""A price-time limit order book for one asset."""

from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from .units import BUY, SELL


class Status(IntEnum):
    """Whether an order is still open, or how it ended."""

    OPEN = 0
    FILLED = 1
    CANCELLED = 2
    EXPIRED = 3
    REJECTED = 4


_FILLED, _CANCELLED, _EXPIRED = Status.FILLED, Status.CANCELLED, Status.EXPIRED  # an enum is slow to look into


@dataclass(slots=True)
class Order:
    """One order in a book. Its price is in money units, and its side is `BUY` or `SELL`."""

    id: int
    owner: int
    side: int
    price: int
    remaining: int
    expires: int = 0
    """The last tick in which it can trade; 0 for never."""
    status: Status = Status.OPEN


Match = tuple[Order, int]
"""A resting order that an incoming one met, and the quantity. With 0 they had one owner, and it is gone."""


class Book:
    """The resting orders of one asset, ranked by price and then by time of arrival."""

    def __init__(self) -> None:
        self._orders: dict[int, Order] = {}
        # Levels are keyed by side * price, so that on both sides the best level is the last in `_ranks`.
        self._levels: dict[int, dict[int, OrderedDict[int, Order]]] = {BUY: {}, SELL: {}}
        self._ranks: dict[int, list[int]] = {BUY: [], SELL: []}

    def submit(self, order: Order, *, rest: bool = True, band: tuple[int, int] | None = None) -> list[Match]:
        """Match an order at the resting orders' prices, best and then earliest first, and return the matches.

        What is left of it stays in the book if `rest` is true, and is cancelled otherwise.

        It stops short of a trade outside `band`, and if it then rests, the book is crossed.
        """
        matches: list[Match] = []
        other = -order.side
        levels, ranks, worst = self._levels[other], self._ranks[other], other * order.price
        while order.remaining and ranks and ranks[-1] >= worst:
            resting = next(iter(levels[ranks[-1]].values()))
            if resting.owner == order.owner:
                self._remove(resting, _CANCELLED)
                matches.append((resting, 0))
                continue
            if band and not band[0] <= resting.price <= band[1]:
                break
            quantity = order.remaining if order.remaining < resting.remaining else resting.remaining
            order.remaining -= quantity
            resting.remaining -= quantity
            if not resting.remaining:
                self._remove(resting, _FILLED)
            matches.append((resting, quantity))
        if not order.remaining:
            order.status = _FILLED
        elif rest:
            self.add(order)
        else:
            order.status = _CANCELLED
        return matches

    def reached_by(self, order: Order) -> int | None:
        """Return the other side's best price if the order would trade at it, or else None."""
        ranks = self._ranks[-order.side]
        return abs(ranks[-1]) if ranks and ranks[-1] >= -order.side * order.price else None

    def fill(self, order: Order, quantity: int) -> None:
        """Take `quantity` off a resting order, and remove the order once nothing is left."""
        order.remaining -= quantity
        if not order.remaining:
            self._remove(order, _FILLED)

    def cancel(self, order_id: int, quantity: int | None = None) -> Order | None:
        """Cancel an order, or only `quantity` of it, which keeps its place. Return it, or None if it is not resting."""
        order = self._orders.get(order_id)
        if order is None:
            return None
        if quantity is not None and quantity < order.remaining:
            order.remaining -= quantity
        else:
            self._remove(order, _CANCELLED)
        return order

    def expire(self, tick: int) -> list[Order]:
        """Remove and return the orders whose last tick has come."""
        expired = [order for order in self._orders.values() if 0 < order.expires <= tick]
        for order in expired:
            self._remove(order, _EXPIRED)
        return expired

    def orders(self) -> list[Order]:
        """Return the resting orders by arrival. Adding them to an empty book in this order rebuilds this one."""
        return list(self._orders.values())

    def levels(self, side: int) -> Iterator[tuple[int, int]]:
        """Yield the price and total quantity of each level on one side, best first."""
        for rank in reversed(self._ranks[side]):
            yield side * rank, sum([order.remaining for order in self._levels[side][rank].values()])

    def add(self, order: Order) -> None:
        """Rest an order without matching it."""
        rank = order.side * order.price
        levels = self._levels[order.side]
        if rank not in levels:
            levels[rank] = OrderedDict()
            insort(self._ranks[order.side], rank)
        levels[rank][order.id] = order
        self._orders[order.id] = order

    def _remove(self, order: Order, status: Status) -> None:
        order.status = status
        rank = order.side * order.price
        levels = self._levels[order.side]
        del self._orders[order.id], levels[rank][order.id]
        if not levels[rank]:
            ranks = self._ranks[order.side]
            del levels[rank], ranks[bisect_left(ranks, rank)]
