"""An asset's real prices in a scenario, and the calendar that several of them share."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..runtime.settings.fields import Number, SettingError, Settings, Text, Whole
from ..runtime.tables.dates import DateOrder
from ..runtime.tables.numerals import Mark
from .prices.jumps import MAX_RATIO

MAX_DAYS = 100_000


def _iso(value: Any) -> Any:
    try:
        return date.fromisoformat(value) if isinstance(value, str) else date(value.year, value.month, value.day)
    except (ValueError, AttributeError):
        raise ValueError("expected a date such as 2024-01-31") from None


Day = Annotated[date, BeforeValidator(_iso)]
Positive = Annotated[Number, Field(gt=0)]


class Split(Settings):
    date: Day = Field(description="The first day at the new price.")
    ratio: Number = Field(
        ge=1 / MAX_RATIO, le=MAX_RATIO, description="New shares for each old one: 2 halves the price."
    )


class History(Settings):
    """A run keeps its own copy of the dates and closes."""

    file: Text | None = Field(None, description="A price file, relative to the scenario file; or `sample`.")
    symbol: Text | None = Field(None, description="Which of the file's series. The default is the asset's symbol.")
    column: Text | int | None = Field(None, description="The price column's heading, or its number from 1.")
    date_order: DateOrder | None = Field(None, description="For dates such as 01/02/2024.")
    decimal: Mark | None = Field(None, description="The decimal mark, for numbers such as 1,234.")
    start: Day | None = Field(None, description="Tick 1 is the first day from this one on.")
    splits: list[Split] = Field([], max_length=100, description="Those that the prices do not allow for yet.")
    real_moves: Annotated[list[Day], Field(max_length=MAX_DAYS)] | Literal["all"] = Field(
        [], exclude_if=lambda days: not days, description="Days whose moves look like splits but are real; or `all`."
    )
    shift_days: Annotated[Whole, Field(ge=-1, le=1)] | None = Field(
        None, exclude_if=lambda days: days is None, description="Added to every date. 0 says that they are right."
    )
    approval: bool = Field(False, description="Ask a person before it is used. If rejected, the run stops.")
    dates: list[Day] = Field([], max_length=MAX_DAYS, repr=False, description="Oldest first, in place of a file.")
    closes: list[Positive] = Field([], max_length=MAX_DAYS, repr=False, description="One for each of `dates`.")
    sha256: str = Field("", description="Filled in from the file.")

    @model_validator(mode="after")
    def _is_a_series(self) -> Self:
        if not (self.file or self.dates):
            raise SettingError((), "give it a `file`, or `dates` and `closes`")
        if len(self.closes) != len(self.dates):
            raise SettingError(("closes",), f"{len(self.closes):,} closes for {len(self.dates):,} dates")
        for i in range(1, len(self.dates)):
            if self.dates[i] <= self.dates[i - 1]:
                raise SettingError(("dates", i), "list each date once, oldest first")
        if self.dates and not self.shift_days:  # listed days are those after the shift
            listed: dict[tuple[str | int, ...], date] = {
                **{("splits", i, "date"): split.date for i, split in enumerate(self.splits)},
                **{("real_moves", i): day for i, day in enumerate([] if self.real_moves == "all" else self.real_moves)},
            }
            priced = set(self.dates)
            for path, day in listed.items():
                if day not in priced:
                    raise SettingError(path, "there is no price on this day")
        return self

    def rows(self, start: int, end: int) -> Self:
        """Return the history of only these rows, whose adjusted prices stay as they were."""
        dates = self.dates[start:end]
        later = math.prod(split.ratio for split in self.splits if split.date > dates[-1])
        real = self.real_moves
        return self.model_copy(
            update={
                "dates": dates,
                "closes": [close / later for close in self.closes[start:end]],
                "splits": [split for split in self.splits if dates[0] <= split.date <= dates[-1]],
                "real_moves": real if real == "all" else [day for day in real if dates[0] <= day <= dates[-1]],
            }
        )

    def adjusted(self) -> list[float]:
        """Return the closes adjusted for `splits`, in the shares of the last day."""
        closes = list(self.closes)
        for split in self.splits:
            before = bisect_left(self.dates, split.date)
            closes[:before] = [close / split.ratio for close in closes[:before]]
        return closes

    def close_on(self, day: date) -> float:
        """Return the last adjusted close on or before a day."""
        return self.adjusted()[bisect_right(self.dates, day) - 1]


def calendar(histories: Mapping[int, History]) -> list[date]:
    """Return the date of each tick from 0: every day on which any asset has a price, while all of them have prices.

    The market opens at the last closes before tick 1, or at that day's own if an asset has none earlier.
    `histories` are under the places of their assets.
    """
    begins = {i: max(history.dates[0], history.start or date.min) for i, history in histories.items()}
    latest, shortest = max(begins, key=begins.__getitem__), min(histories, key=lambda i: histories[i].dates[-1])
    first, last = begins[latest], histories[shortest].dates[-1]
    if first > last:
        whose = "its prices" if latest == shortest else f"the prices of assets.{shortest}"
        raise SettingError(("assets", latest, "history"), f"it starts on {first}, after {whose} end on {last}")
    days = sorted({day for history in histories.values() for day in history.dates if day <= last})
    start = bisect_left(days, first)
    warm = all(history.dates[0] < days[start] for history in histories.values())
    return [days[start - warm], *days[start:]]
