"""What a price file was found to hold."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from pydantic import Field, computed_field

from ...checkpoints.errors import InputError
from ...runtime.reports.result import Part, Result
from ...runtime.reports.text import counted
from ...runtime.tables.dates import DateOrder

Kind = Literal[
    "duplicate", "gap", "missing", "non_positive", "unreadable", "split", "time_zone", "shifted", "order", "skipped"
]


class Finding(Result):
    """Something about the data that its user should know. One finding covers all the cases of its kind."""

    kind: Kind
    message: str
    blocks: bool = False
    """Whether the series cannot be replayed until the file is corrected, or a scenario accounts for it."""
    dates: list[date] = Field([], exclude_if=lambda dates: not dates)
    """The days that cannot be replayed."""

    def in_words(self) -> str:
        return self.message


class PriceSeries(Result):
    """One symbol's daily prices, and what was found to be odd about them."""

    symbol: str
    column: str
    adjusted_column: str | None
    newest_first: bool
    findings: list[Finding]
    dates: list[date] = Field(exclude=True, repr=False)
    """Oldest first, each once."""
    closes: list[float] = Field(exclude=True, repr=False)
    """As written."""
    adjusted: list[float] | None = Field(exclude=True, repr=False)
    bad_rows: dict[date, str] = Field({}, exclude=True, repr=False)
    """Why a day has no price that can be played."""
    doubted: dict[date, str] = Field({}, exclude=True, repr=False)
    """Days whose moves the file itself puts down to a change of unit, each with any change of currency."""
    on_local_days: bool = Field(False, exclude=True, repr=False)
    """Whether its times of day showed which days the rows stand for."""
    known_real: set[date] = Field(set(), exclude=True, repr=False)
    """Days of the sample whose moves look like splits, and are not."""
    doubt_about_times: str | None = Field(None, exclude=True, repr=False)
    """Why the times of day suggest that the dates are a day early."""

    @property
    def values(self) -> list[float]:
        """What a run follows."""
        return self.adjusted or self.closes

    def check(self) -> None:
        """Raise `InputError` if it cannot be replayed from end to end as it stands."""
        if problems := [finding.message for finding in self.findings if finding.blocks]:
            raise InputError(f"{self.symbol} cannot be replayed. {' '.join(problems)}")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rows(self) -> int:
        return len(self.dates)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def first_date(self) -> date:
        return self.dates[0]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def last_date(self) -> date:
        return self.dates[-1]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def first_close(self) -> float:
        return self.closes[0]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def last_close(self) -> float:
        return self.closes[-1]

    def in_words(self) -> str:
        span = f" from {self.first_date} to {self.last_date}" if self.dates else ""
        return f"{self.symbol}, {counted(self.rows, 'day')}{span}, {counted(len(self.findings), 'finding')}"

    def in_detail(self) -> Sequence[Part]:
        return [finding.message for finding in self.findings]


class PriceFile(Result):
    """A price file's series, and how the file was read."""

    file: str
    sha256: str
    source: str | None
    """The origin and licence of the sample. Of a user's file they are not known."""
    encoding: str
    separator: str
    date_column: str
    date_order: DateOrder | None
    """None where the dates can be read in only one way."""
    findings: list[Finding]
    """Those about the whole file. Each series has its own."""
    series: list[PriceSeries]

    def in_words(self) -> str:
        return f"{self.file}, {counted(len(self.series), 'symbol')}"

    def in_detail(self) -> Sequence[Part]:
        return [each.in_words() for each in (*self.findings, *self.series)]
