"""One asset's bars as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...checkpoints.runfile import RunFile
from ...market.units import Bools, Floats, Ints
from .halts import Halt


@dataclass(frozen=True)
class PricePath:
    """Indexed by tick, from the opening state at 0. Prices are in money units."""

    close: Ints
    bid: Ints
    ask: Ints
    depth: Ints
    value: Ints
    halted: Bools
    """From the tick of a halt to that of its auction."""

    @property
    def quoted(self) -> Bools:
        """Whether the tick closed with a bid and an ask. A halted book has neither."""
        return (self.bid > 0) & (self.ask > 0)

    @property
    def mid(self) -> Floats:
        return np.where(self.quoted, (self.bid + self.ask) / 2, self.close)


def price_path(file: RunFile, asset: int, halts: Iterable[Halt]) -> PricePath:
    rows = file.stream("select close, bid, ask, depth, value from bars where asset = ? order by tick", [asset])
    close, bid, ask, depth, value = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 5).T
    halted = np.zeros(len(close), dtype=bool)
    for halt in halts:
        halted[halt.tick : (halt.reopened or len(close)) + 1] = True
    return PricePath(close, bid, ask, depth, value, halted)
