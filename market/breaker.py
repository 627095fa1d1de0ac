"""Circuit breakers: the band within which a symbol may trade, and the halts that guard it."""

from dataclasses import dataclass, field

import numpy as np

from .phases import Phases
from .tape import WINDOW, Tape
from .units import Ints


@dataclass(frozen=True)
class Breaker:
    """The rule that halts an asset when a trade would stray too far from its recent prices."""

    band: float
    """How far a trade may be from the average close, as a fraction of it."""
    window: int
    """The number of ticks whose closes are averaged."""
    halt_ticks: int


@dataclass(frozen=True)
class Halt:
    """One asset's pause in trading, from the tick that broke the band `low` to `high` until its auction."""

    asset: int
    tick: int
    auction_tick: int
    """The auction ends this tick, and trading is continuous again from the next."""
    price: int
    """The price of the trade that was stopped."""
    low: int
    high: int


@dataclass
class Halts:
    """The recent halts, oldest first. They reach as far back as the tape, since agents learn of them late."""

    recent: list[Halt] = field(default_factory=list)

    def add(self, halt: Halt) -> None:
        """Add a halt, and drop those that ended before the tape begins."""
        self.recent = [*(old for old in self.recent if old.auction_tick > halt.tick - WINDOW), halt]

    def at_close(self, tick: int) -> dict[int, Halt]:
        """Return the halts that were in force at the close of a tick, by asset."""
        return {halt.asset: halt for halt in self.recent if halt.tick <= tick < halt.auction_tick}

    def phases(self, ticks: Ints, assets: int) -> Phases:
        """Return which of the ticks each asset spent in a halt, and which in an auction."""
        phases = Phases.continuous(len(ticks), assets)
        for halt in self.recent:
            phases.halted[:, halt.asset] |= (halt.tick <= ticks) & (ticks < halt.auction_tick)
            phases.auction[:, halt.asset] |= ticks == halt.auction_tick
        return phases

    def bands(self, breaker: Breaker, tape: Tape, tick: int, tick_size: Ints) -> list[tuple[int, int]]:
        """Return, for each asset, the lowest and highest price at which it may trade after the close of `tick`."""
        ticks = np.arange(max(tick - breaker.window + 1, 0), tick + 1)
        # Closes from before an auction would halt the symbol again at the very price that the auction found.
        counted = np.ones((len(ticks), len(tick_size)), dtype=np.bool_)
        for halt in self.recent:
            counted[:, halt.asset] = ticks >= min(halt.auction_tick, tick)
        centre = np.rint(tape.at(ticks).close.mean(axis=0, where=counted) / tick_size).astype(np.int64)
        width = np.maximum(np.rint(centre * breaker.band).astype(np.int64), 1)
        return list(zip(((centre - width) * tick_size).tolist(), ((centre + width) * tick_size).tolist(), strict=True))
