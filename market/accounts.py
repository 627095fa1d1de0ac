"""Every agent's cash and positions, with average-cost profit and loss."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .orders import Trades
from .units import BUY, SELL, Ints

MILLION = 1_000_000


class InvariantError(Exception):
    """The market broke one of its own laws. That is a bug, and the tick is not committed."""


@dataclass(frozen=True)
class Fees:
    """Parts per million of a trade's value, rounded down."""

    taker: int = 0
    maker: int = 0

    @classmethod
    def of_bps(cls, taker: float, maker: float) -> Self:
        return cls(round(taker * 100), round(maker * 100))


@dataclass
class Accounts:
    """Rows are agents, columns are assets. A short position, and its cost, are negative."""

    cash: Ints
    position: Ints
    cost: Ints
    fees_paid: Ints
    """Its sum is the exchange's fee account."""
    opening_equity: Ints
    peak_equity: Ints

    @classmethod
    def opened(cls, cash: Ints, position: Ints, prices: Ints) -> Self:
        equity = cash + position @ prices
        return cls(cash.copy(), position.copy(), position * prices, np.zeros_like(cash), equity, equity.copy())

    def equity(self, marks: Ints) -> Ints:
        return self.cash + self.position @ marks

    def unrealised(self, marks: Ints) -> Ints:
        unrealised: Ints = self.position @ marks - self.cost.sum(axis=1)
        return unrealised

    def realised(self) -> Ints:
        """Profit on what has been closed, after fees."""
        realised: Ints = self.cash + self.cost.sum(axis=1) - self.opening_equity
        return realised

    def totals(self) -> list[int]:
        """What trading must conserve: cash with the fee account, and each asset's shares."""
        return [int(self.cash.sum() + self.fees_paid.sum()), *self.position.sum(axis=0).tolist()]

    def settle(self, trades: Trades, fees: Fees) -> None:
        value = trades.price * trades.quantity
        shares = {side: np.zeros_like(self.position) for side in (BUY, SELL)}
        money = {side: np.zeros_like(self.position) for side in (BUY, SELL)}
        for side, agent in ((BUY, trades.buyer), (SELL, trades.seller)):
            rate = np.where(trades.taker_side == side, fees.taker, fees.maker)
            fee = value // MILLION * rate + value % MILLION * rate // MILLION  # value * rate could overflow
            np.add.at(self.cash, agent, -side * value - fee)
            np.add.at(self.fees_paid, agent, fee)
            np.add.at(shares[side], (agent, trades.asset), side * trades.quantity)
            np.add.at(money[side], (agent, trades.asset), side * value)
        # Within a tick, the fills that add to a position are booked before those that reduce it.
        long = self.position >= 0
        self.position += np.where(long, shares[BUY], shares[SELL])
        self.cost += np.where(long, money[BUY], money[SELL])
        self._reduce(np.where(long, shares[SELL], shares[BUY]), np.where(long, money[SELL], money[BUY]))

    def _reduce(self, shares: Ints, money: Ints) -> None:
        """Close at average cost; what goes past zero opens a position at the fills' average price."""
        at = np.nonzero(shares)
        held, traded = self.position[at], shares[at]
        left = held + traded
        flipped = np.abs(traded) > np.abs(held)
        share = left / np.where(flipped, traded, held)
        self.cost[at] = np.rint(np.where(flipped, money[at], self.cost[at]) * share)
        self.position[at] = left
