"""The market's artifacts."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from typing import Any

from ..checkpoints.runfile import RunFile
from ..runtime.reports.artifacts import as_json
from ..runtime.workflow import Artifacts
from .narrative import narrative
from .risk import risk_report
from .series import dates

_PRICE_COLUMNS = ("tick", "symbol", "close", "bid", "ask", "volume", "depth", "value")
# SQLite writes the JSON faster than Python. The price's digits are fixed, so that no version of it prints others.
_ORDER_LINES = """select cast(group_concat(json_object(
        'order_id', order_id, 'tick', tick, 'agent', agent, 'symbol', symbol, 'side', side, 'quantity', quantity,
        'price', json(printf('%.4f', price)), 'status', status, 'type', type, 'requested', requested, 'filled', filled,
        'reason', reason
    ), ',' || char(10)) as blob) from orders where order_id between ? and ?"""
_ROWS_AT_ONCE = 2_000


def market_artifacts(file: RunFile) -> Artifacts:
    """Return the four artifacts that only a market has."""
    risk = cache(lambda: risk_report(file))
    return {
        "prices.csv": lambda: _prices(file),
        "orders.json": lambda: _orders(file),
        "risk.json": lambda: as_json(risk()),
        "narrative.md": lambda: [narrative(file, risk()).encode()],
    }


def _prices(file: RunFile) -> Iterator[bytes]:
    header: tuple[str, ...] = _PRICE_COLUMNS
    lines = file.stream(f"select {', '.join(header)} from prices")
    if days := dates(file):
        header, lines = (*header, "date"), ((*line, days.get(line[0])) for line in lines)
    for rows in _batches(chain([header], lines)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        yield text.getvalue().encode()


def _orders(file: RunFile) -> Iterator[bytes]:
    """A JSON array with one order on each line."""
    yield b"["
    ((last,),) = file.rows("select coalesce(max(id), 0) from order_rows")
    for first in range(1, last + 1, _ROWS_AT_ONCE):
        ((lines,),) = file.rows(_ORDER_LINES, [first, first + _ROWS_AT_ONCE - 1])
        yield from (b",\n" if first > 1 else b"\n", lines or b"")
    yield b"\n]\n"


def _batches(rows: Iterator[Any]) -> Iterator[list[Any]]:
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        yield batch
