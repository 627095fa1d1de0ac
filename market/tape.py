"""The recent past, one bar for each tick and asset, from which delayed views are cut."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from .units import Floats, Ints

WINDOW = 128
"""Ticks kept. Every information delay and look-back must fit in it."""


@dataclass(frozen=True)
class Bars:
    """Closing prices, quotes and volumes. The last axis is the asset. A bid or ask of 0 means an empty side."""

    close: Ints
    bid: Ints
    ask: Ints
    volume: Ints
    depth: Ints
    """Shares resting near the best prices, both sides together."""

    @property
    def mid(self) -> Floats:
        """Return the middle of the quotes, or the close where a side of the book was empty."""
        return np.where((self.bid > 0) & (self.ask > 0), (self.bid + self.ask) / 2, self.close)


@dataclass
class Tape:
    """The bars and true values of the last `WINDOW` ticks, in ring buffers. Ticks before 1 show the opening prices."""

    bars: Ints
    values: Ints
    """The true values. No agent may be shown these without noise."""

    @classmethod
    def opened(cls, prices: Ints) -> Self:
        """Return the tape of a market that has not traded yet."""
        bars = np.zeros((len(fields(Bars)), WINDOW, len(prices)), dtype=np.int64)
        bars[0] = prices
        return cls(bars, np.tile(prices, (WINDOW, 1)))

    def record(self, tick: int, bars: Bars, values: Ints) -> None:
        """Store a tick's bars and true values in place of the oldest."""
        self.bars[:, tick % WINDOW] = list(vars(bars).values())
        self.values[tick % WINDOW] = values

    def at(self, ticks: int | Ints) -> Bars:
        """Return the bars of one tick, or of each of an array of ticks."""
        return Bars(*self.bars.take(_slots(ticks), axis=1))

    def close_at(self, ticks: int | Ints) -> Ints:
        """Return only the closes of these ticks, which is quicker than `at`."""
        closes: Ints = self.bars[0].take(_slots(ticks), axis=0)
        return closes

    def value_at(self, ticks: int | Ints) -> Ints:
        """Return the true values at these ticks."""
        return self.values.take(_slots(ticks), axis=0)


def _slots(ticks: int | Ints) -> int | Ints:
    return (max(ticks, 0) if isinstance(ticks, int) else np.maximum(ticks, 0)) % WINDOW
