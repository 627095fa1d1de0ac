"""One asset's bars as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...checkpoints.runfile import RunFile
from ...market.units import Bools, Floats, Ints
from .halts import HaltPeriod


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
    auctions: Sequence[int] = ()
    """The ticks that ended a halt."""

    @property
    def live(self) -> Bools:
        """Whether the tick closed with the asset trading, so that its price is not one held over by a halt."""
        live = ~self.halted
        live[list(self.auctions)] = True
        return live

    @property
    def quoted(self) -> Bools:
        """Whether the tick closed with a bid and an ask. A halted book has neither."""
        return (self.bid > 0) & (self.ask > 0)

    @property
    def mid(self) -> Floats:
        """The middle of the quotes in each tick, or the close where a side is empty."""
        return np.where(self.quoted, (self.bid + self.ask) / 2, self.close)


def price_path(file: RunFile, asset: int, halts: Iterable[HaltPeriod]) -> PricePath:
    """Return one asset's bars, with the ticks of its halts and auctions marked."""
    rows = file.stream("select close, bid, ask, depth, value from bars where asset = ? order by tick", [asset])
    close, bid, ask, depth, value = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 5).T
    halted, auctions = np.zeros(len(close), dtype=bool), []
    for halt in halts:
        halted[halt.tick : (halt.reopened or len(close)) + 1] = True
        if halt.reopened and halt.reopened < len(close):  # a live run may have gone on since its bars were read
            auctions.append(halt.reopened)
    return PricePath(close, bid, ask, depth, value, halted, auctions)
