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
_ORDER_LINES = """select printf(
    '{"order_id":%d,"tick":%d,"agent":%s,"symbol":%s,"side":"%s","quantity":%d,"price":%.4f,"status":"%s",'
    || '"type":"%s","requested":%d,"filled":%d,"reason":%s}',
    order_id, tick, json_quote(agent), json_quote(symbol), side, quantity, price, status,
    type, requested, filled, json_quote(reason)) from orders"""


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
    for i, rows in enumerate(_batches(file.stream(_ORDER_LINES))):
        yield b",\n" if i else b"\n"
        yield ",\n".join([line for (line,) in rows]).encode()
    yield b"\n]\n"


def _batches(rows: Iterator[Any]) -> Iterator[list[Any]]:
    while batch := list(islice(rows, 1_000)):
        yield batch
