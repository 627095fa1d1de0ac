"""Which ticks were not ones of continuous trading."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .units import Bools


@dataclass(frozen=True)
class Phases:
    """When trading was interrupted, with a row for each tick and a column for each asset.

    Whatever judges the market or a trader must leave these ticks out, since their bars describe the breaker.
    """

    halted: Bools
    """The tick closed in a halt, so its bar has an old price, and no quotes or depth."""
    auction: Bools
    """The tick ended a halt. Its price is new, but the auction chose who traded with whom, and drained the book."""

    @classmethod
    def continuous(cls, ticks: int, assets: int) -> Self:
        """Return the phases of a market that never halted."""
        return cls(*np.zeros((2, ticks, assets), dtype=np.bool_))

    @property
    def interrupted(self) -> Bools:
        """Return, for each tick and asset, whether it had a halt or an auction."""
        return self.halted | self.auction
