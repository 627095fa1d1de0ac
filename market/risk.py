"""The risk rules: how much of each order may go to the book, and which accounts are in breach."""

from dataclasses import dataclass, replace

import numpy as np

from .orders import Orders, OrderType, Reason
from .units import BUY, MAX_PRICE, SCALE, SELL, Floats, Ints


@dataclass(frozen=True)
class Limits:
    max_order_quantity: int
    price_collar: float
    max_position: int
    max_leverage: float
    max_drawdown: float
    margin_call: float
    unwind: float


@dataclass
class Standing:
    """What the rules know of a range of accounts. In the `open_` arrays, index 0 holds buys and 1 sells."""

    first_agent: int
    marks: Ints
    tick_size: Ints
    equity: Ints
    peak_equity: Ints
    position: Ints
    open_quantity: Ints
    open_value: Ints

    def copy(self) -> "Standing":
        return replace(self, open_quantity=self.open_quantity.copy(), open_value=self.open_value.copy())

    def worth(self, asset: Ints, side: Ints, price: Ints) -> Ints:
        """What a share of an order ties up. A sell below the market would still leave a short at the market."""
        return np.where(side == SELL, np.maximum(price, self.marks[asset]), price)

    def reserve(self, agent: Ints, asset: Ints, side: Ints, quantity: Ints, price: Ints) -> None:
        at = ((side == SELL).astype(np.intp), agent - self.first_agent, asset)
        np.add.at(self.open_quantity, at, quantity)
        np.add.at(self.open_value, at, quantity * self.worth(asset, side, price))

    def exposure(self, rows: int | slice = slice(None)) -> Floats:
        """For each asset, the larger position that would result if all its buys, or all its sells, filled."""
        held = (self.position[rows] * self.marks).astype(np.float64)
        exposure: Floats = np.maximum(held + self.open_value[0, rows], self.open_value[1, rows] - held)
        return exposure

    def buying_power(self, limits: Limits) -> Floats:
        power: Floats = np.maximum(limits.max_leverage * self.equity - self.exposure().sum(axis=1), 0.0)
        return power

    def breaches(self, limits: Limits) -> Ints:
        """For each account, the gravest limit that it is already past."""
        reason = np.zeros_like(self.equity)
        held = np.abs(self.position)
        reason[(held > limits.max_position).any(axis=1)] = Reason.POSITION
        reason[held @ self.marks > limits.max_leverage * limits.margin_call * self.equity] = Reason.LEVERAGE
        reason[self.equity < (1 - limits.max_drawdown) * self.peak_equity] = Reason.DRAWDOWN
        reason[self.equity <= 0] = Reason.NEGATIVE_EQUITY
        return reason

    def collar(self, limits: Limits) -> tuple[Ints, Ints]:
        """The lowest and highest price allowed in each asset: on the grid, and at least a tick either way."""
        width = np.maximum(np.rint(self.marks * limits.price_collar).astype(np.int64) // self.tick_size, 1)
        low, high = self.marks - width * self.tick_size, self.marks + width * self.tick_size
        return np.maximum(low, self.tick_size), np.minimum(high, MAX_PRICE * SCALE // self.tick_size * self.tick_size)


def forced_orders(standing: Standing, limits: Limits) -> Orders:
    """Market orders that shrink the positions of the accounts in breach."""
    breach = standing.breaches(limits)
    rows, asset = np.nonzero((breach > 0)[:, None] & (standing.position != 0))
    position = standing.position[rows, asset]
    excess = np.abs(position) - limits.max_position
    part = np.ceil(np.abs(position) * limits.unwind).astype(np.int64)
    quantity = np.where(breach[rows] == Reason.POSITION, excess, np.maximum(part, excess))
    quantity = np.minimum(quantity, limits.max_order_quantity)
    none = np.zeros_like(rows)
    return Orders(
        agent=rows + standing.first_agent,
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
    """Cut each order to what the limits allow, counting open orders and the same agent's earlier slots."""
    low, high = (bound[orders.asset] for bound in standing.collar(limits))
    price = np.where(orders.type >= OrderType.MARKET, np.where(orders.side == BUY, high, low), orders.price)
    quantity = np.minimum(orders.quantity, limits.max_order_quantity)
    reason = np.where(quantity < orders.quantity, Reason.ORDER_SIZE, orders.reason)
    outside = ((price < low) | (price > high)) & (quantity > 0)
    quantity[outside], reason[outside] = 0, Reason.PRICE_COLLAR

    # An account that could bear all its orders at once needs no look at them one by one, and most can.
    breach = standing.breaches(limits)
    full = standing.copy()
    full.reserve(orders.agent, orders.asset, orders.side, quantity, price)
    reach = np.maximum(full.position + full.open_quantity[0], full.open_quantity[1] - full.position)
    tight = (breach > 0) | (reach > limits.max_position).any(axis=1)
    tight |= full.exposure().sum(axis=1) > limits.max_leverage * full.equity

    account = orders.agent - standing.first_agent
    doubtful = np.flatnonzero(tight[account] & (quantity > 0))
    worth = standing.worth(orders.asset, orders.side, price)
    running = standing.copy()
    for i in doubtful[np.argsort(orders.slot[doubtful], kind="stable")].tolist():
        row, asset, side = int(account[i]), int(orders.asset[i]), int(orders.side[i])
        room, limit = _room(running, limits, Reason(breach[row]), row, asset, side, int(worth[i]))
        if room < quantity[i]:
            quantity[i], reason[i] = room, limit
        running.open_quantity[int(side == SELL), row, asset] += quantity[i]
        running.open_value[int(side == SELL), row, asset] += quantity[i] * worth[i]
    return replace(orders, price=price, quantity=quantity, reason=reason)


def _room(
    standing: Standing, limits: Limits, breach: Reason, row: int, asset: int, side: int, worth: int
) -> tuple[int, Reason]:
    """The most that one more order may be for, and the limit that says so. Reducing a position is always allowed."""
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
