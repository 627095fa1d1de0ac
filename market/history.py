"""Real closing prices on the run's calendar. It holds the future too, so agents reach it only through `known`."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .units import Bools, Floats


@dataclass(frozen=True)
class Closes:
    dates: list[str]
    """ISO dates, which sort as text."""
    prices: Floats
    """In currency."""


@dataclass(frozen=True)
class Past:
    days: list[str]
    """The date of each tick, from that of the opening prices at tick 0."""
    closes: list[Closes | None]
    """For each asset. None is one whose value is simulated."""

    @cached_property
    def follows(self) -> Bools:
        return np.array([closes is not None for closes in self.closes])

    def day(self, tick: int) -> str:
        return self.days[max(tick, 0)]

    def known(self, asset: int, as_of: int, days: int) -> tuple[list[str], Floats]:
        """The last closes up to the end of tick `as_of`, oldest first. Each became known on its date."""
        if (closes := self.closes[asset]) is None:
            return [], np.zeros(0)
        end = bisect_right(closes.dates, self.day(as_of))
        start = max(end - days, 0)
        return closes.dates[start:end], closes.prices[start:end].copy()

    def level(self, tick: int) -> Floats:
        """Each asset's last close, which stands through a day on which it has none. It is 1 without history."""
        return np.array([self.known(i, tick, 1)[1][0] if follows else 1.0 for i, follows in enumerate(self.follows)])
