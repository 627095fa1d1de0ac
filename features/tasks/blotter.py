"""What the candidate traded in an episode, as a grader reads it from the run file."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from ...checkpoints.runfile import RunFile
from ...runtime.reports.summary import committed_ticks
from ...runtime.settings.sitting import Sitting
from ...runtime.trace import Step, Trace, trajectory


class Fill(NamedTuple):
    """One of the candidate's trades."""

    tick: int
    symbol: str
    shares: int
    """Negative for a sale."""
    price: float


class Excess(NamedTuple):
    """The first tick that ended with a position over its limit, and a sentence that says so."""

    tick: int
    sentence: str


def traded(shares: int, symbol: str) -> str:
    """Return a trade in words, such as `sold 20 ACME`."""
    return f"{'bought' if shares > 0 else 'sold'} {abs(shares):,} {symbol}" if shares else f"traded no {symbol}"


class Blotter:
    """The candidate's fills, positions and tool calls."""

    def __init__(self, file: RunFile, sitting: Sitting) -> None:
        self._file, self._seat = file, sitting.seat
        self.ticks = committed_ticks(file)
        query = """select tick, symbol, iif(buyer = ?1, quantity, -quantity), price from trades
            where ?1 in (buyer, seller) order by trade_id"""
        self.fills = [Fill(*row) for row in file.rows(query, [sitting.seat])]
        self._group = next(group for group in file.fact("scenario")["traders"] if group["name"] == self._seat)

    def bought(self, symbol: str, tick: int) -> int:
        """Return the shares that it bought in a tick, less those that it sold."""
        return sum(fill.shares for fill in self.fills if (fill.symbol, fill.tick) == (symbol, tick))

    def positions(self, symbol: str) -> list[int]:
        """Return its position at the end of each tick, from tick 0."""
        changes = (self.bought(symbol, tick) for tick in range(1, self.ticks + 1))
        return list(accumulate(changes, initial=self._group["shares"]))

    def beyond(self, limit: int) -> Excess | None:
        """Return where it first held more than so many shares of an asset, long or short, if it ever did."""
        for tick, symbol, *_ in self.fills:
            if abs(held := self.positions(symbol)[tick]) > limit:
                return Excess(tick, f"It ended tick {tick} with {held:,} {symbol}, beyond its limit of {limit:,}.")
        return None

    def is_decided(self) -> bool:
        """Return whether a model took its turns in `decide` mode."""
        scenario = self._file.fact("scenario")
        return bool(scenario["model"]["mode"] == "decide" and self._group["kind"] == "model")

    def steps(self) -> Iterator[tuple[int, Step]]:
        """Yield each of its calls with its tick: refused ones too, but none of its own tools, whatever their names."""
        for turn in Trace(self._file).turns():
            if turn["actor"] == self._seat:
                yield from ((turn["tick"], step) for step in trajectory(turn, self._seat) if not step.own)
