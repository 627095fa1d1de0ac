"""The eight artifacts. Each is a stream of bytes computed from the run file, so none needs the run in memory."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..checkpoints.files import write_whole
from ..checkpoints.runfile import RunFile
from ..runtime.reports.cost import cost_report
from ..runtime.reports.recovery import recovery_report
from ..runtime.reports.summary import committed_ticks
from ..runtime.reports.timeline import timeline
from ..runtime.trace import Trace
from .narrative import narrative
from .risk import risk_report
from .series import dates

ARTIFACTS = (
    "events.jsonl",
    "trace.jsonl.gz",
    "prices.csv",
    "orders.json",
    "risk.json",
    "recovery.json",
    "cost.json",
    "narrative.md",
)
_PRICE_COLUMNS = ("tick", "symbol", "close", "bid", "ask", "volume", "depth", "value")
# SQLite writes the JSON faster than Python. The price's digits are fixed, so that no version of it prints others.
_ORDER_LINES = """select printf(
    '{"order_id":%d,"tick":%d,"agent":%s,"symbol":%s,"side":"%s","quantity":%d,"price":%.4f,"status":"%s",'
    || '"type":"%s","requested":%d,"filled":%d,"reason":%s}',
    order_id, tick, json_quote(agent), json_quote(symbol), side, quantity, price, status,
    type, requested, filled, json_quote(reason)) from orders"""


def write_artifacts(
    file: RunFile, names: Iterable[str] = ARTIFACTS, after_each: Callable[[], None] = lambda: None
) -> None:
    contents = _contents(file)
    for name in names:
        write_whole(file.folder / name, contents[name]())
        after_each()


def missing_artifacts(folder: Path) -> list[str]:
    return [name for name in ARTIFACTS if not (folder / name).is_file()]


def stale_artifacts(file: RunFile) -> dict[str, str]:
    """Return, by its name, what is wrong with each artifact that is not exactly what the run file gives."""
    missing, contents = missing_artifacts(file.folder), _contents(file)
    problems = {name: f"{name} is missing; resume writes it again" for name in missing}
    for name in (name for name in ARTIFACTS if name not in missing):
        with (file.folder / name).open("rb") as saved:
            if any(saved.read(len(chunk)) != chunk for chunk in contents[name]()) or saved.read(1):
                problems[name] = f"{name} does not agree with the run file; delete it, and resume writes it again"
    return problems


def _contents(file: RunFile) -> dict[str, Callable[[], Iterable[bytes]]]:
    risk = cache(lambda: risk_report(file))
    return {
        "events.jsonl": lambda: (f"{json.dumps(line)}\n".encode() for line in timeline(file)),
        "trace.jsonl.gz": lambda: Trace(file).compressed(1, committed_ticks(file)),
        "prices.csv": lambda: _prices(file),
        "orders.json": lambda: _orders(file),
        "risk.json": lambda: _json(risk()),
        "recovery.json": lambda: _json(recovery_report(file)),
        "cost.json": lambda: _json(cost_report(file)),
        "narrative.md": lambda: [narrative(file, risk()).encode()],
    }


def _json(report: BaseModel) -> list[bytes]:
    return [report.model_dump_json(indent=2).encode(), b"\n"]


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
