"""The command `prices`."""

from typing import TYPE_CHECKING, Annotated

import typer

import tickgraph

from ..cli import options
from ..cli.terminal import out, plain, print_json, print_table, reporting_errors

if TYPE_CHECKING:
    from .prices import PriceFile

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_ORDERS = {"dmy": ", day first", "mdy": ", month first", "ymd": ", year first", None: ""}


def prices(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Daily prices as CSV or a workbook, or 'sample'.")],
    symbol: options.Symbol = None,
    column: options.Column = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Show how a price file is read, and what is odd in it."""
    with reporting_errors(as_json, debug):
        read = tickgraph.read_prices(file, symbol=symbol, column=column, date_order=date_order, decimal=decimal)
        if as_json:
            print_json(read.model_dump(mode="json"))
        else:
            _print(read)


def _print(read: "PriceFile") -> None:
    separated = f", separated by {_SEPARATORS.get(read.separator, read.separator)}" if read.separator else ""
    dates = f"dates in {read.date_column!r}{_ORDERS[read.date_order]}"
    out.print(plain(read.file, "bold") + plain(f": {read.encoding}{separated}; {dates}"))
    out.print(plain(f"{read.source}.\n" if read.source else "", "dim"))
    rows = [
        [
            *(each.symbol, each.column, each.adjusted_column or each.column, each.first_date, each.last_date),
            *(f"{each.rows:,}", f"{each.first_close:.10g}", f"{each.last_close:.10g}"),
        ]
        for each in read.series
    ]
    print_table(["Symbol", "Close", "A run follows", "From", "To", "Days", "First close", "Last close"], rows, words=5)
    findings = [("", finding) for finding in read.findings]
    findings += [(f"{each.symbol}: ", finding) for each in read.series for finding in each.findings]
    out.print("" if findings else "\nNo duplicate dates, gaps, prices of zero or less, or likely splits.")
    for whose, finding in findings:
        blocked = " Until then, no run replays these days." if finding.blocks else ""
        out.print(plain(f"{whose}{finding.message}{blocked}", "red" if finding.blocks else "yellow"))
