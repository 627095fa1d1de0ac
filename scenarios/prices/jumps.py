"""Finds the moves in a series that look like a change of unit, such as a split, pence for pounds, or one wrong price.

Prices alone cannot tell a 2-for-1 split from a crash of 50%, so only the user can settle one of these.
"""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

ANY_FACTOR = 1.8
"""A move by more than this factor is doubted whatever its size, since a new currency may have any rate."""
THREE_FOR_TWO = (1.42, 1.59)
"""A 3-for-2 split, on a day when the price also moves by up to 5.5%."""
SPIKE, RETURNED = 1.3, 1.05
"""A move by the first factor is doubted if the next row undoes it to within the second."""
MAX_RATIO = 1e12

_USUAL_RATIOS = (1.1, 1.2, 1.25, 4 / 3, 1.5, 2.5, *range(2, 11), 12, 15, 20, 25, 30, 40, 50, 200, 500)
_USUAL_RATIOS += tuple(10**power for power in range(2, 13))
_ROWS_OFF = 3
"""Vendors date a split up to so many rows from where their prices change."""


class Jump(NamedTuple):
    """A move from one row to the next that may be a change of unit."""

    day: date
    before: float
    after: float
    currencies: str = ""
    """The change of currency that the file shows on this day, if any."""

    @property
    def ratio(self) -> float:
        """The split that would explain it, in new shares for each old one: a usual ratio if one is near."""
        size = min(max(self.before / self.after, self.after / self.before), MAX_RATIO)
        usual = min(_USUAL_RATIOS, key=lambda ratio: abs(ratio / size - 1))
        size = usual if abs(usual / size - 1) < 0.06 and not self.currencies else float(f"{size:.3g}")
        return size if self.before > self.after else 1 / size

    def __str__(self) -> str:
        if self.currencies:
            return f"{self.day} ({self.before:g} to {self.after:g}, as the currency goes from {self.currencies})"
        return describe_split(self.day, self.before, self.after, self.ratio)


def describe_split(day: date, before: float, after: float, ratio: float) -> str:
    """Return a split as a message names it."""
    size = round(max(ratio, 1 / max(ratio, 1 / MAX_RATIO)), 2)
    shares = f"{size:,.12g} for 1" if ratio > 1 else f"1 for {size:,.12g}"
    return f"{day} ({before:g} to {after:g}, about {shares})"


def find_jumps(dates: Sequence[date], prices: Sequence[float], doubted: Mapping[date, str]) -> list[Jump]:
    """Return the moves that look like a change of unit, and those on the `doubted` days, oldest first.

    `doubted` has each day's `Jump.currencies`. Prices of zero or less are passed over.
    """
    rows = [(day, price) for day, price in zip(dates, prices, strict=True) if price > 0]
    moves = np.diff(np.log([price for _, price in rows]))
    size = np.abs(moves)
    odd = (size > math.log(ANY_FACTOR)) | ((size > math.log(THREE_FOR_TWO[0])) & (size < math.log(THREE_FOR_TWO[1])))
    spikes = (size[:-1] > math.log(SPIKE)) & (np.abs(moves[:-1] + moves[1:]) < math.log(RETURNED))
    odd[:-1] |= spikes
    odd[1:] |= spikes
    found = zip(rows, rows[1:], odd.tolist(), strict=False)
    return [
        Jump(day, before, after, doubted.get(day, ""))
        for (_, before), (day, after), is_odd in found
        if is_odd or day in doubted
    ]


def unadjusted_days(dates: Sequence[date], prices: Sequence[float], splits: Mapping[date, float]) -> set[date]:
    """Return the days on which positive `prices` move by about the ratio of a split that their own file announces."""
    moves, days = -np.diff(np.log(prices)), set()
    for row, day in enumerate(dates):
        if (ratio := splits.get(day, 0)) > 0 and abs(expected := math.log(ratio)) > 0.09:
            first = max(row - 1 - _ROWS_OFF, 0)
            near = moves[first : row + _ROWS_OFF]
            # Vendors write the same split as 5:4 or as 4:5. A small move the other way is more likely chance.
            misses = np.abs(np.abs(near) - abs(expected) if abs(expected) > 0.2 else near - expected)
            if misses.size and misses.min() < abs(expected) / 3:
                days.add(dates[first + int(misses.argmin()) + 1])
    return days


def advice_on_jumps(jumps: Sequence[Jump], setting: str = "`{key}: {value}`") -> str:
    """Return what a user can do about the jumps. `setting` is how they would give a `key` its `value`."""
    shown = jumps[:5]
    splits = ", ".join(f"{{date: {jump.day}, ratio: {jump.ratio:.6g}}}" for jump in shown)
    real = "all" if len(jumps) > len(shown) else f"[{', '.join(str(jump.day) for jump in shown)}]"
    return (
        f"If it is a split or another change of unit, list it: {setting.format(key='splits', value=f'[{splits}]')}. "
        f"If the move is real, say so: {setting.format(key='real_moves', value=real)}. "
        "If a price is wrong, correct or remove its row."
    )
