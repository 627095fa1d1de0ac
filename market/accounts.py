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
    """The exchange's fees, in parts per million of a trade's value. Each fee is rounded down."""

    taker: int = 0
    maker: int = 0

    @classmethod
    def of_bps(cls, taker: float, maker: float) -> Self:
        """Return the fees for rates that are given in basis points."""
        return cls(round(taker * 100), round(maker * 100))


@dataclass
class Accounts:
    """Every agent's holdings. Rows are agents and columns are assets. A short position and its cost are negative."""

    cash: Ints
    position: Ints
    cost: Ints
    fees_paid: Ints
    """What each agent has paid in fees. The sum is the exchange's fee account."""
    opening_equity: Ints
    peak_equity: Ints

    @classmethod
    def opened(cls, cash: Ints, position: Ints, prices: Ints) -> Self:
        """Return new accounts with this cash and these positions, as if bought at `prices`."""
        equity = cash + position @ prices
        return cls(cash.copy(), position.copy(), position * prices, np.zeros_like(cash), equity, equity.copy())

    def equity(self, marks: Ints) -> Ints:
        """Return each agent's cash plus the value of its positions at the prices `marks`."""
        return self.cash + self.position @ marks

    def unrealised(self, marks: Ints) -> Ints:
        """Return each agent's profit on its open positions at the prices `marks`."""
        unrealised: Ints = self.position @ marks - self.cost.sum(axis=1)
        return unrealised

    def realised(self) -> Ints:
        """Return each agent's profit on what it has closed, after fees."""
        realised: Ints = self.cash + self.cost.sum(axis=1) - self.opening_equity
        return realised

    def totals(self) -> list[int]:
        """Return what trading must conserve: all cash, including the fee account, and each asset's shares."""
        return [int(self.cash.sum() + self.fees_paid.sum()), *self.position.sum(axis=0).tolist()]

    def settle(self, trades: Trades, fees: Fees) -> None:
        """Move the cash, shares and fees of one tick's trades, and update each position's cost."""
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
