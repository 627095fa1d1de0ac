"""Bubbles and crashes: moves of the price that true value does not explain."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import groupby
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from ...market.units import SCALE
from .paths import PricePath
from .rounding import rounded

FAIR = 0.01
"""A close within this fraction of true value is fair."""
THRESHOLD = 0.05
"""The depth from which an excursion counts as a bubble or a crash."""
MOST_LISTED = 50

Kind = Literal["bubble", "crash"]


class Excursion(BaseModel):
    """Consecutive ticks that closed more than `FAIR` from true value, on one side of it."""

    symbol: str
    start: int
    extreme: int
    """The tick of its greatest depth."""
    depth: float
    """How far the close then was beyond both true value and where the price had come from, as a fraction."""
    price: float
    value: float
    recovery_ticks: int | None
    """From the extreme to the first close that is fair, or past fair. None if the run ended first."""

    def in_words(self) -> str:
        """Return it as two sentences of plain text, without the last full stop."""
        move = f"{'risen' if self.price > self.value else 'fallen'} {self.depth:.1%} further"
        back = "had not recovered by the last tick" if self.end is None else f"recovered at tick {self.end:,}"
        return f"By tick {self.extreme:,}, {self.symbol} had {move} than its value explains. It {back}"

    @property
    def end(self) -> int | None:
        """The tick in which the price had recovered, if it did."""
        return None if self.recovery_ticks is None else self.extreme + self.recovery_ticks


class Episodes(BaseModel):
    """The bubbles, or the crashes, of one asset or of all."""

    count: int
    unrecovered: int
    greatest_depth: float
    """Of any excursion, also below the threshold, so that runs without an episode can be compared too."""
    deepest: list[Excursion]
    """Deepest first; at most `MOST_LISTED`."""

    @classmethod
    def among(cls, found: Iterable[Excursion]) -> Self:
        """Return those of one asset's excursions that reach `THRESHOLD`."""
        greatest, episodes = 0.0, []
        for excursion in found:
            greatest = max(greatest, excursion.depth)
            episodes += [excursion] if excursion.depth >= THRESHOLD else []
        unrecovered = sum(episode.recovery_ticks is None for episode in episodes)
        return cls(count=len(episodes), unrecovered=unrecovered, greatest_depth=greatest, deepest=_deepest(episodes))

    @classmethod
    def together(cls, assets: Sequence[Self]) -> Self:
        """Return several assets' episodes as one."""
        return cls(
            count=sum(asset.count for asset in assets),
            unrecovered=sum(asset.unrecovered for asset in assets),
            greatest_depth=max(asset.greatest_depth for asset in assets),
            deepest=_deepest(episode for asset in assets for episode in asset.deepest),
        )


def excursions(symbol: str, path: PricePath, kind: Kind) -> Iterator[Excursion]:
    """Yield an asset's crashes or bubbles. A price that only lags behind a jump in value has no depth."""
    side = 1 if kind == "bubble" else -1
    # Value moves on through a halt while the price cannot, so a price is held against the value of when it was set.
    current = path.live | np.append(True, path.live[:-1])
    value = path.value[np.maximum.accumulate(np.arange(len(current)) * current)]
    outside = side * (path.close - value) > FAIR * value
    for away, ticks in groupby(range(1, len(outside)), key=outside.__getitem__):
        if away:
            start, *later = ticks
            end = start + len(later) + 1
            came_from = np.minimum.accumulate(side * path.close[start - 1 : end])[1:]
            anchor = side * np.maximum(came_from, side * value[start:end])
            depths = side * (path.close[start:end] / anchor - 1)
            extreme = start + int(depths.argmax())
            yield Excursion(
                symbol=symbol,
                start=start,
                extreme=extreme,
                depth=rounded(depths.max(), 6),
                price=path.close[extreme] / SCALE,
                value=value[extreme] / SCALE,
                recovery_ticks=end - extreme if end < len(outside) else None,
            )


def _deepest(episodes: Iterable[Excursion]) -> list[Excursion]:
    return nlargest(MOST_LISTED, episodes, key=lambda episode: episode.depth)
