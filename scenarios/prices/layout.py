"""Where in a table the dates, the headings, the symbols and the closing prices are."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import permutations
from statistics import median
from typing import NamedTuple

from ...checkpoints.errors import InputError
from ...runtime.tables.dates import has_time, is_date
from ...runtime.tables.numerals import CellError, is_blank, is_number, is_unreadable, read_numbers
from ...runtime.tables.reading import SAMPLE_ROWS, Row, Table, key_of, quoted
from .labels import (
    Holds,
    date_parts,
    label_of,
    may_name_symbols,
    names_currency,
    names_dates,
    names_splits,
    names_symbols,
)

_NOT_WORDS = (is_blank, is_number, has_time, is_date)
_HEADER_ROWS = 3
_DATE_COLUMNS = 30
"""The dates are looked for this far from either end of a row."""
_BAR_COLUMNS, _DAY_RANGE = 10, 0.08
"""A table of one asset has at most so many columns of numbers, and its usual day spans less than this share."""


class Source(NamedTuple):
    """The columns of one series, or in a long table of all of them."""

    symbol: str
    close: int
    adjusted: int | None = None


@dataclass(frozen=True)
class Layout:
    """A table's rows sorted into headings and data, and what each of its columns holds."""

    table: Table
    date: int
    above: list[Row]
    """The rows that may be headings, the nearest to the data first."""
    dated: list[Row]
    undated: list[Row]

    @cached_property
    def sample(self) -> list[Row]:
        """The dated rows that are looked at to tell what a column holds."""
        return self.dated[:: len(self.dated) // SAMPLE_ROWS + 1]

    @cached_property
    def width(self) -> int:
        """The number of columns."""
        return max(len(row.cells) for row in self.sample)

    @cached_property
    def numeric(self) -> list[int]:
        """The columns in which most of what is written is numbers."""

        def holds_numbers(column: int) -> bool:
            # A spreadsheet's error, such as #REF!, says nothing of what its column is meant to hold.
            for rows in (self.sample, self.dated):
                if cells := [cell for row in rows if not is_blank(cell := row.cell(column)) and cell[0] != "#"]:
                    samples = cells[:50], cells[:: len(cells) // 50 + 1]
                    return any(2 * sum(map(is_number, some)) > len(some) for some in samples)
            return False

        return [column for column in range(self.width) if column != self.date and holds_numbers(column)]

    @cached_property
    def header(self) -> Row | None:
        """The row of headings, or None if the table has none."""

        def merit(row: Row) -> tuple[bool, bool, int]:
            labels = [cell for column, cell in enumerate(row.cells) if cell and column != self.date]
            named = any(label_of(cell).holds in (Holds.CLOSE, Holds.PRICE, Holds.ADJUSTED) for cell in labels)
            return named, names_dates(row.cell(self.date)), len(set(labels))

        def fits(row: Row) -> bool:
            named = sum(bool(row.cell(column)) for column in self.numeric)
            return sum(map(bool, row.cells)) > 1 - (not row.cell(self.date)) and 2 * named >= len(self.numeric)

        header = max(filter(fits, self.above), key=merit, default=None)
        if header and header is not self.above[0]:
            below = [self.above[0].cell(column) for column in self.numeric]
            if all(below) and 1 < len(set(below)) < len(below):
                return self._unmerged(header)
        return header

    def _unmerged(self, row: Row) -> Row:
        """Return the row with each gap filled from its left, since only the first of merged cells is saved."""
        cells = [""]
        for column in range(self.width):
            cells.append("" if column == self.date else row.cell(column) or cells[-1])
        return Row(row.line, cells[1:])

    def heading(self, column: int) -> str:
        """Return a column's heading, or an empty text."""
        return self.header.cell(column) if self.header else ""

    def name(self, column: int) -> str:
        """Return what a message calls a column: its heading, or else its number."""
        if column == self.date:
            return next(
                (row.cell(column) for row in self.above if names_dates(row.cell(column))), f"column {column + 1}"
            )
        return self.heading(column) or f"column {column + 1}"

    @cached_property
    def symbol(self) -> int | None:
        """The column of symbols of a long table."""
        columns = [column for column in range(self.width) if column != self.date]
        if named := [column for column in columns if names_symbols(self.heading(column))]:
            return named[0]
        days = len({row.cell(self.date) for row in self.dated})
        if days > 0.9 * len(self.dated):
            return None
        for column in sorted(columns, key=lambda column: not may_name_symbols(self.heading(column))):
            first = self.dated[0].cell(column)
            words = column not in self.numeric and not any(test(first) for test in _NOT_WORDS)
            if words or may_name_symbols(self.heading(column)):
                pairs = {(row.cell(self.date), row.cell(column)) for row in self.dated}
                if len(pairs) > 0.9 * len(self.dated) >= len({symbol for _, symbol in pairs}):
                    return column
        return None

    def sources(self, chosen: str | None, option: str) -> list[Source]:
        """Return the columns of each series. `chosen` is the user's price column, and `option` how to give one."""
        columns = [column for column in self.numeric if column != self.symbol]
        if chosen is not None:
            found = self._chosen(chosen)
        else:
            found = self._by_heading(columns) if self.header else self._by_shape(columns)
        if found and (len(found) == 1 or self.symbol is None):
            return found
        if not columns:
            raise InputError(f"{self.table.name}: found dates, but no column of numbers beside them.")
        choices = ", ".join(f"{i + 1} {quoted(self.heading(i) or self.dated[0].cell(i))}" for i in columns[:20])
        problem = (
            "which column holds the closing price is unclear" if chosen is None else f"no one column is {chosen!r}"
        )
        raise InputError(f"{self.table.name}: {problem}. Give its name or number with {option}: {choices}.")

    def with_own_dates(self, source: Source, *, several: bool) -> "Layout":
        """Return the layout under a series' own dates, which are to its left if series were pasted side by side."""
        columns = [i for i in self._date_columns if i < source.close and self.symbol is None]
        if not columns or (own := columns[-1]) == self.date:
            return self
        # pandas numbers a heading that repeats, as in Date.1.
        repeated = len({key_of(self.heading(i)).rstrip("0123456789") for i in (own, self.date)}) == 1
        apart = any(min(own, self.date) < i < max(own, self.date) for i in self.numeric)
        if not (apart and (several or repeated)):
            return self
        rows = sorted([*self.dated, *self.undated])
        dated = [row for row in rows if is_date(row.cell(own), serials=True)]
        undated = [row for row in rows if row.cell(source.close) and not is_date(row.cell(own), serials=True)]
        return replace(self, date=own, dated=dated, undated=undated)

    @cached_property
    def _date_columns(self) -> list[int]:
        # A volume of 20240105 is no date.
        columns = [i for i in range(self.width) if names_dates(self.heading(i)) or i not in self.numeric]
        return [i for i in columns if is_date(self.dated[0].cell(i), serials=True)]

    @cached_property
    def _tickers(self) -> list[str]:
        """Each column's symbol, where a second row of headings has them, as yfinance writes it."""
        closes = [column for column in self.numeric if label_of(self.heading(column)).holds is Holds.CLOSE]
        for row in self.above:
            tickers = self._unmerged(row).cells
            several = len({tickers[column] for column in closes}) > 1
            if self.header and row.line != self.header.line and (several or names_symbols(row.cell(self.date))):
                return tickers
        return [""] * self.width

    def _owner(self, column: int) -> str:
        return self._tickers[column] or label_of(self.heading(column)).symbol

    def split_column(self, source: Source) -> int | None:
        """Return the column in which the file announces the splits of a series, if it has one."""
        return self._nearest(source, self._split_columns)

    def currency_column(self, source: Source) -> int | None:
        """Return the column that names the currency of a series, if it has one."""
        return self._nearest(source, self._currency_columns)

    @cached_property
    def _split_columns(self) -> list[int]:
        return [i for i in range(self.width) if names_splits(self.heading(i))]

    @cached_property
    def _currency_columns(self) -> list[int]:
        return [i for i in range(self.width) if names_currency(self.heading(i))]

    def _nearest(self, source: Source, columns: list[int]) -> int | None:
        own = [i for i in columns if self._tickers[i] == self._tickers[source.close]]
        return min(own, key=lambda i: (abs(i - source.close), -i), default=None)

    def _chosen(self, chosen: str) -> list[Source]:
        columns = [column for column in range(self.width) if column != self.date]
        found = (
            [column for column in columns if self.heading(column) == chosen]
            or [column for column in columns if key_of(self.heading(column)) == key_of(chosen) != ""]
            or [column for column in columns if str(column + 1) == chosen]
        )
        sources = [Source(self._owner(column), column) for column in found]
        return sources if len({source.symbol for source in sources}) == len(sources) else []

    def _by_heading(self, columns: list[int]) -> list[Source]:
        columns = [column for column in columns if self.heading(column)]
        holds = {column: label_of(self.heading(column)).holds for column in columns}
        if 2 * Counter(holds.values())[Holds.UNKNOWN] >= len(columns):
            # LOW, OPEN and NAV are also companies.
            holds |= {i: Holds.UNKNOWN for i in columns if self.heading(i).isupper() and len(self.heading(i)) <= 4}

        named = [column for column in columns if holds[column] is not Holds.UNKNOWN]
        if len(named) == 1 and len(columns) > 2 and label_of(self.heading(named[0])).symbol:
            holds[named[0]] = Holds.UNKNOWN  # T. Rowe Price, among other companies

        def holding(kind: Holds) -> list[int]:
            found = [column for column in columns if holds[column] is kind]
            plain = [column for column in found if not label_of(self.heading(column)).symbol]
            return found if kind is Holds.UNKNOWN else plain or found

        adjusted = {self._owner(column): column for column in holding(Holds.ADJUSTED)}
        if closes := holding(Holds.CLOSE) or holding(Holds.PRICE):
            sources = [Source(self._owner(column), column, adjusted.get(self._owner(column))) for column in closes]
        elif adjusted:
            sources = [Source(symbol, column, column) for symbol, column in adjusted.items()]
        elif any(column > self.date for column in holding(Holds.OTHER)):
            return []
        elif {"o", "h", "l", "c"} <= (letters := {self.heading(column): column for column in columns}).keys():
            sources = [Source("", letters["c"])]
        elif self._are_one_asset(holding(Holds.UNKNOWN)):
            return []
        else:
            sources = [Source(self.heading(column), column) for column in holding(Holds.UNKNOWN)]
        return sources if len({source.symbol for source in sources}) == len(sources) else []

    def _by_shape(self, columns: list[int]) -> list[Source]:
        """With no headings: the only numbers, or the last of four that behave as open, high, low and close."""
        if len(columns) == 1:
            return [Source("", columns[0])]
        for first in range(min(len(columns) - 3, 3)):
            four = columns[first : first + 4]
            if _have_high_and_low(self._bars(four), high=1, low=2):
                return [Source("", four[3])]
        return []

    def _are_one_asset(self, columns: list[int]) -> bool:
        """Whether headings that are not tickers stand over an open, high, low and close, in some other language."""
        if len(columns) > _BAR_COLUMNS or all(self.heading(i).isascii() and self.heading(i).isupper() for i in columns):
            return False
        for first in range(len(columns) - 3):
            bars = [bar for bar in self._bars(columns[first : first + 4]) if min(bar) > 0]
            narrow = bars and median(1 - min(bar) / max(bar) for bar in bars) < _DAY_RANGE
            if narrow and any(
                _have_high_and_low(bars, high, low) for high, low in permutations(range(4), 2) if abs(high - low) == 1
            ):
                return True
        return False

    def _bars(self, columns: list[int]) -> list[list[float]]:
        rows = [row for row in self.sample if not any(is_unreadable(row.cell(i)) for i in columns)]
        try:
            read = [read_numbers([row.cell(i) for row in rows], None, lambda: "point") for i in columns]
        except CellError:
            return []
        return [[price or 0.0 for price in bar] for bar in zip(*read, strict=True)]


def _have_high_and_low(bars: list[list[float]], high: int, low: int) -> bool:
    return sum(max(bar) == bar[high] and min(bar) == bar[low] for bar in bars) >= 0.95 * len(bars) > 0


def detect_layout(table: Table) -> Layout:
    """Return where the table's dates and headings are, or raise `InputError` if it has no dates."""
    table = _with_whole_dates(table)
    date, serials = _date_column(table)

    @cache
    def dated(cell: str) -> bool:
        return is_date(cell, serials=serials)

    top = table.rows[:SAMPLE_ROWS]
    start = next(i for i, row in enumerate(table.rows) if dated(row.cell(date)))
    # A title may hold a date too, so the data begins below the dates' own heading if there is one.
    heading = next((i for i, row in enumerate(top) if names_dates(row.cell(date)) and len(row.cells) > 1), 0)
    if start < heading and sum(dated(row.cell(date)) and any(map(is_number, row.cells)) for row in top[:heading]) < 2:
        start = next((i for i in range(heading, len(top)) if dated(top[i].cell(date))), start)
    above, body = table.rows[max(start - _HEADER_ROWS, 0) : start][::-1], table.rows[start:]
    headings = [row.cells for row in above]
    undated = [row for row in body if not dated(row.cell(date)) and row.cells not in headings]
    rows = [row for row in body if dated(row.cell(date))]
    if above and date == 0 and _lacks_first_heading(above[0], rows):
        above = [Row(above[0].line, ["", *above[0].cells])]
    layout = Layout(table, date, above, rows, undated)
    usual = Counter(len(row.cells) for row in layout.sample).most_common(1)[0][0]
    table.check_widths(rows, len(layout.header.cells) if layout.header else usual)
    return layout


def _with_whole_dates(table: Table) -> Table:
    """Where the year, the month and the day each have a column and no column has dates, the year's takes the date."""
    for at, header in enumerate(table.rows[:50]):
        if parts := date_parts(header.cells):
            year, month, day = parts
            rows = [Row(row.line, list(row.cells)) for row in table.rows[at:]]
            for row in rows:
                if all(map(row.cell, parts)):
                    whole = "-".join(row.cells[i].removesuffix(".0") for i in parts)
                    row.cells[year] = "date" if row.cells == header.cells else whole
                    row.cells[month] = row.cells[day] = ""
            return replace(table, rows=[*table.rows[:at], *rows])
    return table


def _lacks_first_heading(header: Row, rows: list[Row]) -> bool:
    """Return whether the headings start one column late, as R writes a table whose rows are named."""
    priced = label_of(header.cell(0)).holds is not Holds.UNKNOWN and not names_dates(header.cell(0))
    return priced and len(header.cells) > 1 and all(len(row.cells) == len(header.cells) + 1 for row in rows)


def _date_column(table: Table) -> tuple[int, bool]:
    """The column with the most different dates, and whether they are serial numbers or Unix times."""
    top = table.rows[:SAMPLE_ROWS]
    sample = top[:50] + table.rows[50 :: len(table.rows) // 100 + 1]
    width = max(len(row.cells) for row in sample)
    columns = [column for column in range(width) if min(column, width - 1 - column) < _DATE_COLUMNS]
    named = [column for column in columns if any(names_dates(row.cell(column)) for row in top[:50])]
    unix = [0] if all(len(row.cell(0)) >= 10 for row in sample) else []
    for candidates, serials in ((named, False), (named + unix, True), (columns, False)):
        dates = {i: [row.cell(i) for row in sample if is_date(row.cell(i), serials=serials)] for i in candidates}
        likely = [column for column in candidates if 10 * len(dates[column]) > len(sample) - 20 and dates[column]]
        if likely:
            return max(likely, key=lambda column: len(set(dates[column]))), serials
    found = quoted((table.separator or ",").join(top[min(1, len(top) - 1)].cells))
    raise InputError(
        f"{table.name}: found no column of dates in rows such as {found}. "
        "A price file has a row for each day, with a date such as 2024-01-31 and a closing price."
    )
