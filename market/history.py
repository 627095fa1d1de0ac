"""Real closing prices on the run's calendar. It holds the future too, so agents reach it only through `known`."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .units import Bools, Floats


@dataclass(frozen=True)
class Closes:
    """One asset's real closing prices, oldest first."""

    dates: list[str]
    """ISO dates, which sort as text."""
    prices: Floats
    """The prices in currency, not in money units."""


@dataclass(frozen=True)
class PriceHistory:
    """The run's calendar, and the real closes of the assets that follow history."""

    days: list[str]
    """The date of each tick, from that of the opening prices at tick 0."""
    closes: list[Closes | None]
    """Each asset's closes, or None if its value is simulated."""

    @cached_property
    def follows(self) -> Bools:
        """Return, for each asset, whether it follows real prices."""
        return np.array([closes is not None for closes in self.closes])

    def day(self, tick: int) -> str:
        """Return the ISO date of a tick. Ticks before the first have the opening date."""
        return self.days[max(tick, 0)]

    def known(self, asset: int, as_of: int, days: int) -> tuple[list[str], Floats]:
        """Return the dates and prices of an asset's last `days` closes that are known at tick `as_of`, oldest first."""
        if (closes := self.closes[asset]) is None:
            return [], np.zeros(0)
        end = bisect_right(closes.dates, self.day(as_of))
        start = max(end - days, 0)
        return closes.dates[start:end], closes.prices[start:end].copy()

    def level(self, tick: int) -> Floats:
        """Return each asset's last close, which stands through a day on which it has none. It is 1 without history."""
        return np.array([self.known(i, tick, 1)[1][0] if follows else 1.0 for i, follows in enumerate(self.follows)])
