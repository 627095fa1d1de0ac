"""From a price file to its series. What is unclear is refused, with the option that settles it."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from functools import cache
from pathlib import Path

from ...checkpoints.errors import InputError, needing
from ...runtime.settings.fields import nearest
from ...runtime.tables.dates import ORDERS, DateOrder, read_dates, time_of_day
from ...runtime.tables.numerals import CellError, Mark, UnclearError, currency_of, is_number, is_unreadable
from ...runtime.tables.reading import Row, quoted, read_table
from .findings import Entry, build_series, join_cases
from .labels import names_dates, names_symbols
from .layout import Layout, Source, detect_layout
from .series import Finding, PriceFile, PriceSeries
from .units import split_ratio

SAMPLE = "sample"
_SAMPLE_SOURCE = "Quandl WIKI Prices, from the bokeh-sampledata package, which records them as public domain"
_SAMPLE_CRASHES = {"AAPL": [date(2000, 9, 29)]}
"""Apple lost half its value on a profit warning."""


def read_prices(
    file: str | os.PathLike[str],
    *,
    symbol: str | None = None,
    column: str | int | None = None,
    date_order: DateOrder | None = None,
    decimal: Mark | None = None,
    as_written: bool = False,
) -> PriceFile:
    """Read daily prices from a CSV file or a workbook, or the five stocks of `"sample"`. Raise `InputError` if unclear.

    `symbol` picks one series. `column` is the price column's heading, or its number from 1. `date_order` and `decimal`
    are needed only where the file leaves them open. With `as_written`, no row is moved to its local day.
    """
    for name, given, choices in (("date_order", date_order, ORDERS), ("decimal", decimal, ("point", "comma"))):
        if given is not None and given not in choices:
            raise InputError(f"{_option(name)} cannot be {given!r}. Choose from: {', '.join(choices)}.")
    is_sample = file == SAMPLE and not Path(SAMPLE).is_file()
    table = read_table(_sample_file() if is_sample else file)
    layout = detect_layout(table)
    sources = layout.sources(None if column is None else str(column), _option("column"))
    layouts = {source: layout.with_own_dates(source, several=len(sources) > 1) for source in sources}
    skipped: list[Finding] = []
    days, order = {}, None
    for column_of_dates, part in {part.date: part for part in layouts.values()}.items():
        skipped += _skipped(part, [source for source in sources if layouts[source].date == column_of_dates])
        days[column_of_dates], order = _dates(part, date_order or order)
    series = list(_series(layout, layouts, days, decimal, symbol, _SAMPLE_CRASHES if is_sample else {}, as_written))
    if not series:
        raise InputError(f"{table.name}: no row has a price in {layout.name(sources[0].close)!r}.")
    return PriceFile(
        file=SAMPLE if is_sample else table.name,
        sha256=table.sha256,
        source=_SAMPLE_SOURCE if is_sample else None,
        encoding=table.encoding,
        separator=table.separator,
        date_column=layout.name(layout.date),
        date_order=order,
        findings=skipped,
        series=series,
    )


def find_symbol(symbol: str, symbols: Sequence[str], file: str) -> str:
    """Return the file's own spelling of a symbol, or raise `InputError` if it has no such series."""
    if found := [each for each in symbols if each == symbol] or [s for s in symbols if s.upper() == symbol.upper()]:
        return found[0]
    advice = nearest(symbol, list(symbols[:100]))
    raise InputError(f"{file} has no prices of {symbol!r}. Pick a series with {_option('symbol')}. {advice}")


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')} (in a scenario, the history's `{name}`)"


def _sample_file() -> Path:
    with needing("history", "The sample of price history"):
        from bokeh_sampledata import package_path

        if not (path := Path(package_path("stocks.csv.gz"))).is_file():
            raise ImportError("bokeh-sampledata is older than 2026.3")
    return path


def _skipped(layout: Layout, sources: Sequence[Source]) -> Iterator[Finding]:
    """Notes, and totals below the data, are left out. A price whose date cannot be read is not."""
    for row in layout.undated:
        cell = row.cell(layout.date)
        total = row.line > layout.dated[-1].line and not re.search(r"\d", cell)
        if not total and any(is_number(row.cell(source.close)) for source in sources):
            raise _no_date(layout, row)
    # The row above the data is otherwise taken for a title or for the headings.
    for row in layout.above[:1]:
        cell = row.cell(layout.date)
        below_header = (
            layout.header and layout.header.line < row.line and not (names_dates(cell) or names_symbols(cell))
        )
        if (below_header or re.match(r"\d+[-/.]\d", cell)) and is_number(row.cell(sources[0].close)):
            raise _no_date(layout, row)
    if cases := [f"line {row.line} ({quoted(next(filter(None, row.cells)))})" for row in layout.undated]:
        yield Finding(kind="skipped", message=f"Left out, having no date: {join_cases(cases)}.")


def _no_date(layout: Layout, row: Row) -> InputError:
    found = quoted(row.cell(layout.date))
    return layout.table.refusal(row, f"{found} is not a date. Write it as the others, or remove the row.")


def _dates(layout: Layout, order: DateOrder | None) -> tuple[list[date], DateOrder | None]:
    cells = [row.cell(layout.date) for row in layout.dated]
    try:
        return read_dates(cells, order)
    except CellError as error:
        fix = "Write all the dates in one way, best as 2024-01-31." if order is None else "Check the date order."
        if isinstance(error, UnclearError):
            fix = f"No date in the file tells day from month. Give dmy, mdy or ymd with {_option('date_order')}."
        raise layout.table.refusal(layout.dated[error.index], f"{quoted(cells[error.index])} {error}. {fix}") from None


def _series(
    layout: Layout,
    layouts: Mapping[Source, Layout],
    dates: Mapping[int, Sequence[date]],
    decimal: Mark | None,
    wanted: str | None,
    known_real: Mapping[str, Collection[date]],
    as_written: bool,
) -> Iterator[PriceSeries]:
    """`dates` are under their column, and `known_real` under its symbol."""
    time_of, ratio_of = cache(time_of_day), cache(split_ratio)
    table, sources = layout.table, list(layouts)
    if layout.symbol is not None:
        parts = {symbol: (sources[0], rows) for symbol, rows in _by_symbol(layout, layout.symbol).items()}
    else:
        unnamed = wanted or Path(table.name.removesuffix(".gz")).stem
        parts = {source.symbol or unnamed: (source, range(len(layouts[source].dated))) for source in sources}
    for symbol in parts if wanted is None else [find_symbol(wanted, list(parts), table.name)]:
        source, places = parts[symbol]
        (_, close, adjusted), days = source, dates[layouts[source].date]
        dated = layouts[source].dated
        rows = [dated[i] for i in places]
        closes = _prices(layout, rows, close, decimal)
        values = closes if adjusted is None else _prices(layout, rows, adjusted, decimal)
        if not any(values):
            values, adjusted = closes, None
        read = [close] if adjusted is None else [adjusted, close]
        splits, currencies = layout.split_column(source), layout.currency_column(source)
        entries = [
            Entry(
                row.line,
                days[place],
                *prices,
                time=time_of(row.cell(layouts[source].date)),
                split=None if splits is None else ratio_of(row.cell(splits), decimal),
                currency=_currency(row, read, currencies),
                unreadable=next(filter(is_unreadable, map(row.cell, read)), None) if None in prices else None,
            )
            for row, place, prices in zip(rows, places, zip(closes, values, strict=True), strict=True)
        ]
        names = layout.name(close), None if adjusted is None else layout.name(adjusted)
        if series := build_series(symbol, entries, *names, known_real.get(symbol, ()), as_written=as_written):
            yield series


def _prices(layout: Layout, rows: Sequence[Row], column: int, decimal: Mark | None) -> list[float | None]:
    """Return None for each cell without a number. Raises `InputError` if the column is not one of prices at all."""
    try:
        return layout.table.numbers(rows, column, decimal, _option("decimal"))
    except InputError:
        readable = [row for row in rows if is_number(row.cell(column))]
        if column not in layout.numeric or not readable:
            raise
    numbers = iter(layout.table.numbers(readable, column, decimal, _option("decimal")))
    return [next(numbers) if is_number(row.cell(column)) else None for row in rows]


def _currency(row: Row, prices: Sequence[int], column: int | None) -> str | None:
    """Return the currency that the row's own column names, or else the sign on one of its `prices`."""
    named = None if column is None else row.cell(column)
    return named or next(filter(None, map(currency_of, map(row.cell, prices))), None)


def _by_symbol(layout: Layout, column: int) -> dict[str, Sequence[int]]:
    """Under the first spelling of each symbol."""
    places = defaultdict(list)
    spellings: dict[str, str] = {}
    for i, row in enumerate(layout.dated):
        if not row.cell(column):
            raise layout.table.refusal(row, f"no symbol in {layout.name(column)!r}. Write one in every row.")
        symbol = unicodedata.normalize("NFKC", row.cell(column))
        places[spellings.setdefault(symbol.upper(), symbol)].append(i)
    return dict(places)
