"""Keeps what may not be real out of a run: a history is refused if the run would read a flaw, or else cut short of it.

These checks belong to loading and not to the schema, so that a stored run opens whatever its prices are.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Self

from pydantic import Field

from ..runtime.settings.fields import Number, SettingError
from .history import MAX_DAYS, History
from .prices import PriceSeries
from .prices.findings import JUMP, join_cases
from .prices.jumps import Jump, advice_on_jumps, find_jumps
from .prices.shifts import dates_around, shifted_weeks

_WORSE_FACTOR = 1.2
"""A listed split is doubted if it makes its day's move larger, and by more than this factor in all."""


class UncheckedHistory(History):
    """A history whose rows may still hold prices that cannot be played."""

    closes: list[Number] = Field([], max_length=MAX_DAYS, repr=False)


@dataclass(frozen=True)
class Candidate:
    """A history that is yet to be checked, with the flaws that its file showed."""

    history: History
    bad_rows: Mapping[date, str] = field(default_factory=dict)
    """Why a day has no price that can be played."""
    doubted: Mapping[date, str] = field(default_factory=dict)
    """Days whose moves the file itself puts down to a change of unit, each with any change of currency."""
    known_real: Collection[date] = ()
    doubt_about_times: str | None = None
    on_local_days: bool = False

    @classmethod
    def inline(cls, history: History) -> Self:
        """Return the candidate for `dates` and `closes` that a scenario spells out."""
        rows = zip(history.dates, history.closes, strict=True)
        why = "Price of zero or less: {:g} on {}. Correct or remove it."
        return cls(history, {day: why.format(close, day) for day, close in rows if close <= 0})

    @classmethod
    def of_series(cls, history: History, series: PriceSeries, shift_days: int = 0) -> Self:
        """Return the candidate for a history that holds a file's series, with its dates moved by `shift_days`."""
        shift = timedelta(shift_days)
        return cls(
            history,
            {day + shift: why for day, why in series.bad_rows.items()},
            {day + shift: why for day, why in series.doubted.items()},
            {day + shift for day in series.known_real},
            series.doubt_about_times,
            series.on_local_days,
        )

    def jumps(self) -> list[Jump]:
        """Return the likely changes of unit that neither `splits` nor `real_moves` accounts for."""
        history = self.history
        if history.real_moves == "all":
            return []
        adjusted, doubted = history.adjusted(), dict(self.doubted)
        for split in history.splits:
            doubted.pop(split.date, None)
            row = bisect_left(history.dates, split.date)
            if row and _size(adjusted, row) > max(_size(history.closes, row), _WORSE_FACTOR):
                doubted[split.date] = ""
        real = {*history.real_moves, *self.known_real}
        return [jump for jump in find_jumps(history.dates, adjusted, doubted) if jump.day not in real]

    @property
    def _days_are_settled(self) -> bool:
        return self.history.shift_days is not None or self.on_local_days

    def doubt_about_days(self, first: date, last: date) -> str | None:
        """Return why its dates from `first` to `last` may be a day off, unless it is known how they stand."""
        if self._days_are_settled:
            return None
        weeks = shifted_weeks(dates_around(self.history.dates, first, last), self.history.dates)
        return weeks.why if weeks else self.doubt_about_times

    def before_shifted_weeks(self, last: date) -> Self:
        """Return it with a bad row where weeks that may be a day off begin after `last`, so that no fork plays them."""
        dates = self.history.dates
        weeks = None if self._days_are_settled else shifted_weeks(dates[bisect_left(dates, last) + 1 :], dates)
        return replace(self, bad_rows={**self.bad_rows, weeks.since: weeks.why}) if weeks else self

    def after_bad_rows(self, first: date) -> Self:
        """Return it without the rows up to its last bad one before the day of tick 1, which no run needs."""
        dates = self.history.dates
        earlier = [day for day in self.bad_rows if day < min(first, dates[-1])]
        if not earlier:
            return self
        later = {day: why for day, why in self.bad_rows.items() if day > max(earlier)}
        return replace(self, history=self.history.rows(bisect_right(dates, max(earlier)), len(dates)), bad_rows=later)

    def playable(self, opening: date, last: date, closes_read: int, setting: str = "`{key}: {value}`") -> History:
        """Return the longest flawless history around a run's days, or raise `SettingError` if they hold a flaw.

        The run reads `closes_read` closes up to its `opening`, and plays to `last`.
        `setting` is as for `advice_on_jumps`.
        """
        history, dates = self.history, self.history.dates
        first = dates[max(bisect_right(dates, opening) - closes_read, 0)]
        last = dates[min(bisect_left(dates, last), len(dates) - 1)]
        if bad := [why for day, why in sorted(self.bad_rows.items()) if first <= day <= last]:
            raise SettingError((), f"it cannot be replayed. {bad[0]}")
        jumps = self.jumps()
        if read := [jump for jump in jumps if first < jump.day <= last]:
            title = f"{JUMP}, even with those in `splits`" if history.splits else JUMP
            raise SettingError((), f"{title}: {join_cases([*map(str, read)])}. {advice_on_jumps(read, setting)}")
        starts = [bisect_left(dates, jump.day) for jump in jumps if jump.day <= first]
        starts += [bisect_right(dates, day) for day in self.bad_rows if day < first]
        ends = [bisect_left(dates, day) for day in (*self.bad_rows, *(jump.day for jump in jumps)) if day > last]
        return history.rows(max(starts, default=0), min(ends, default=len(dates)))


def _size(prices: Sequence[float], row: int) -> float:
    low, high = sorted(prices[row - 1 : row + 1])
    return high / low if low > 0 else 0.0
