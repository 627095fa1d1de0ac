"""The risk rules: how much of each order may go to the book, and which accounts are in breach."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .orders import Orders, OrderType, Reason
from .units import BUY, MAX_PRICE, SCALE, SELL, Floats, Ints


@dataclass(frozen=True)
class Limits:
    """The risk limits that hold for every account. A scenario's `risk` keys describe each of them."""

    max_order_quantity: int
    price_collar: float
    max_position: int
    max_leverage: float
    max_drawdown: float
    margin_call: float
    unwind: float

    def _asdict(self) -> dict[str, object]:
        """Return the fields. A checkpoint's serialiser looks for this first, and for a dataclass only much later."""
        return vars(self)


class Headroom(NamedTuple):
    """What each account can add, whatever the asset and side, and be sure to stay within its limits."""

    breach: Ints
    value: Floats
    shares: Ints
    collar: Ints
    """The lowest price allowed in each asset in row 0, and the highest in row 1. It is not by account."""


@dataclass
class Standing:
    """What the rules know of the accounts. In the `open_` arrays, index 0 holds buys and 1 sells."""

    marks: Ints
    tick_size: Ints
    equity: Ints
    peak_equity: Ints
    position: Ints
    open_quantity: Ints
    open_value: Ints
    _headroom: dict[Limits, Headroom] = field(default_factory=dict)

    def of(self, agents: Ints) -> "Standing":
        """Return a copy with a row for each of these accounts."""
        held = self.equity[agents], self.peak_equity[agents], self.position.take(agents, axis=0)
        queued = self.open_quantity.take(agents, axis=1), self.open_value.take(agents, axis=1)
        return Standing(self.marks, self.tick_size, *held, *queued)

    def worth(self, asset: Ints, side: Ints, price: Ints) -> Ints:
        """Return what a share of each order ties up. A sell below the market still leaves a short at the market."""
        return np.where(side == SELL, np.maximum(price, self.marks[asset]), price)

    def reserve(self, agent: Ints, asset: Ints, side: Ints, quantity: Ints, price: Ints) -> None:
        """Count these orders as open, so that they use up their agents' limits."""
        at = ((side == SELL).astype(np.intp), agent, asset)
        self._headroom.clear()
        np.add.at(self.open_quantity, at, quantity)
        np.add.at(self.open_value, at, quantity * self.worth(asset, side, price))

    def exposure(self, rows: int | slice = slice(None)) -> Floats:
        """Return each asset's larger position, in money, if all its open buys, or all its open sells, filled."""
        held = (self.position[rows] * self.marks).astype(np.float64)
        exposure: Floats = np.maximum(held + self.open_value[0, rows], self.open_value[1, rows] - held)
        return exposure

    def buying_power(self, limits: Limits) -> Floats:
        """Return the exposure that each account can add before it reaches its limit of leverage."""
        power: Floats = np.maximum(limits.max_leverage * self.equity - self.exposure().sum(axis=1), 0.0)
        return power

    def breaches(self, limits: Limits) -> Ints:
        """Return, for each account, the `Reason` of the gravest limit that it is already past, or 0."""
        reason = np.zeros(len(self.equity), dtype=np.int64)
        held = np.abs(self.position)
        reason[(held > limits.max_position).any(axis=1)] = Reason.POSITION.value
        reason[held @ self.marks > limits.max_leverage * limits.margin_call * self.equity] = Reason.LEVERAGE.value
        reason[self.equity < (1 - limits.max_drawdown) * self.peak_equity] = Reason.DRAWDOWN.value
        reason[self.equity <= 0] = Reason.NEGATIVE_EQUITY.value
        return reason

    def headroom(self, limits: Limits) -> Headroom:
        """Return what each account can safely add. Every check of a tick asks for it, so it is cached."""
        if (known := self._headroom.get(limits)) is None:
            breach = self.breaches(limits)
            reach = np.maximum(self.position + self.open_quantity[0], self.open_quantity[1] - self.position)
            shares = np.where(breach, 0, limits.max_position - reach.max(axis=1))
            known = Headroom(breach, self.buying_power(limits), shares, np.array(self._collar(limits)))
            self._headroom[limits] = known
        return known

    def _collar(self, limits: Limits) -> tuple[Ints, Ints]:
        """Return each asset's lowest and highest allowed price: on the grid, and at least one step from the mark."""
        width = np.maximum(np.rint(self.marks * limits.price_collar).astype(np.int64) // self.tick_size, 1)
        low, high = self.marks - width * self.tick_size, self.marks + width * self.tick_size
        return np.maximum(low, self.tick_size), np.minimum(high, MAX_PRICE * SCALE // self.tick_size * self.tick_size)


def forced_orders(standing: Standing, limits: Limits) -> Orders:
    """Return the market orders that shrink the positions of the accounts in breach."""
    breach = standing.headroom(limits).breach
    if not breach.any():
        return Orders.from_rows([])
    rows, asset = np.nonzero((breach > 0)[:, None] & (standing.position != 0))
    position = standing.position[rows, asset]
    excess = np.abs(position) - limits.max_position
    part = np.ceil(np.abs(position) * limits.unwind).astype(np.int64)
    quantity = np.where(breach[rows] == Reason.POSITION, excess, np.maximum(part, excess))
    quantity = np.minimum(quantity, limits.max_order_quantity)
    none = np.zeros_like(rows)
    return Orders(
        agent=rows,
        slot=-1 - asset,
        asset=asset,
        side=-np.sign(position),
        requested=quantity,
        price=none,
        type=none + OrderType.FORCED,
        expires=none,
        quantity=quantity,
        reason=breach[rows],
    ).take(quantity > 0)


def screen(orders: Orders, standing: Standing, limits: Limits) -> Orders:
    """Return the orders cut to what the limits allow, counting open orders and the same agent's earlier slots."""
    free = standing.headroom(limits)
    low, high = free.collar.take(orders.asset, axis=1)
    price = np.where(orders.type >= OrderType.MARKET.value, np.where(orders.side == BUY, high, low), orders.price)
    quantity = np.minimum(orders.quantity, limits.max_order_quantity)
    reason = np.where(quantity < orders.quantity, Reason.ORDER_SIZE.value, orders.reason)
    outside = ((price < low) | (price > high)) & (quantity > 0)
    quantity[outside], reason[outside] = 0, Reason.PRICE_COLLAR.value
    screened = replace(orders, price=price, quantity=quantity, reason=reason)

    # An account that could bear all its orders at once needs no look at them one by one, and most can.
    agent, worth = orders.agent, standing.worth(orders.asset, orders.side, price)
    tight = np.bincount(agent, quantity * worth)[agent] > free.value[agent]
    tight |= np.bincount(agent, quantity)[agent] > free.shares[agent]
    if len(doubtful := (tight & (quantity > 0)).nonzero()[0]):
        _cut_one_by_one(screened, doubtful[orders.slot[doubtful].argsort(kind="stable")], worth, standing, limits)
    return screened


def _cut_one_by_one(orders: Orders, doubtful: Ints, worth: Ints, standing: Standing, limits: Limits) -> None:
    agents, rows = np.unique(orders.agent[doubtful], return_inverse=True)
    running, breach = standing.of(agents), standing.headroom(limits).breach[agents]
    for i, row in zip(doubtful.tolist(), rows.tolist(), strict=True):
        asset, side = int(orders.asset[i]), int(orders.side[i])
        room, limit = _largest_allowed(running, limits, Reason(breach[row]), row, asset, side, int(worth[i]))
        if room < orders.quantity[i]:
            orders.quantity[i], orders.reason[i] = room, limit
        running.open_quantity[int(side == SELL), row, asset] += orders.quantity[i]
        running.open_value[int(side == SELL), row, asset] += orders.quantity[i] * worth[i]


def _largest_allowed(
    standing: Standing, limits: Limits, breach: Reason, row: int, asset: int, side: int, worth: int
) -> tuple[int, Reason]:
    """Return the most that one more order may be for, and the limit that says so. Reducing is always allowed."""
    held = side * int(standing.position[row, asset])
    queued = int(standing.open_quantity[int(side == SELL), row, asset])
    reducing = max(0, -held - queued)
    if breach:
        return reducing, breach
    exposure = standing.exposure(row)
    this_side = held * int(standing.marks[asset]) + int(standing.open_value[int(side == SELL), row, asset])
    headroom = limits.max_leverage * int(standing.equity[row]) - (exposure.sum() - exposure[asset]) - this_side
    room, limit = min((limits.max_position - held - queued, Reason.POSITION), (int(headroom // worth), Reason.LEVERAGE))
    return max(room, reducing), limit
