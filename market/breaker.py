"""Circuit breakers: the band within which a symbol may trade, and the halts that guard it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from .tape import WINDOW, Tape
from .units import Bools, Ints


@dataclass(frozen=True)
class Breaker:
    band: float
    window: int
    halt_ticks: int


@dataclass(frozen=True)
class Halt:
    asset: int
    tick: int
    auction_tick: int
    """The auction ends this tick, and trading is continuous again from the next."""
    price: int
    """Of the trade that was stopped."""
    low: int
    high: int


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
        return self.halted | self.auction


@dataclass
class Halts:
    """Oldest first, and as far back as the tape goes, since agents learn of them late."""

    recent: list[Halt] = field(default_factory=list)

    def add(self, halt: Halt) -> None:
        self.recent = [*(old for old in self.recent if old.auction_tick > halt.tick - WINDOW), halt]

    def at_close(self, tick: int) -> dict[int, Halt]:
        """By asset."""
        return {halt.asset: halt for halt in self.recent if halt.tick <= tick < halt.auction_tick}

    def phases(self, ticks: Ints, assets: int) -> "Phases":
        """Return which of the ticks each asset spent in a halt, and which in an auction."""
        phases = Phases.continuous(len(ticks), assets)
        for halt in self.recent:
            phases.halted[:, halt.asset] |= (halt.tick <= ticks) & (ticks < halt.auction_tick)
            phases.auction[:, halt.asset] |= ticks == halt.auction_tick
        return phases

    def bands(self, breaker: Breaker, tape: Tape, tick: int, tick_size: Ints) -> list[tuple[int, int]]:
        """For each asset, the lowest and highest price at which it may trade after the close of `tick`."""
        ticks = np.arange(max(tick - breaker.window + 1, 0), tick + 1)
        # Closes from before an auction would halt the symbol again at the very price that the auction found.
        counted = np.ones((len(ticks), len(tick_size)), dtype=np.bool_)
        for halt in self.recent:
            counted[:, halt.asset] = ticks >= min(halt.auction_tick, tick)
        centre = np.rint(tape.at(ticks).close.mean(axis=0, where=counted) / tick_size).astype(np.int64)
        width = np.maximum(np.rint(centre * breaker.band).astype(np.int64), 1)
        return list(zip(((centre - width) * tick_size).tolist(), ((centre + width) * tick_size).tolist(), strict=True))
