"""One symbol's rows made into a series, with all that is odd about them reported."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from .series import Finding, Kind, PriceSeries

GAP_WEEKDAYS = 3
"""Fewer weekdays without a price are taken for holidays."""
UNADJUSTED = "Likely split, with no adjusted prices"

_SHOWN = 5


class Entry(NamedTuple):
    line: int
    day: date
    close: float | None
    value: float | None
    """The adjusted close if the file has one, and otherwise the close."""


class _Day(NamedTuple):
    line: int
    day: date
    close: float
    value: float


def series_of(symbol: str, entries: Sequence[Entry], column: str, adjusted_column: str | None) -> PriceSeries | None:
    """None if no row has a price."""
    priced = [_Day(e.line, e.day, e.close, e.value) for e in entries if e.close is not None and e.value is not None]
    if not priced:
        return None
    by_date = {each.day: each for each in reversed(priced)}
    days = [by_date[day] for day in sorted(by_date)]
    steps = {later.day > earlier.day for earlier, later in pairwise(priced) if later.day != earlier.day}
    missing = [f"{entry.day} (line {entry.line})" for entry in entries if entry.day not in by_date]
    bad = [f"{min(d.close, d.value):g} on {d.day} (line {d.line})" for d in priced if min(d.close, d.value) <= 0]
    findings = [
        *_duplicates(priced, by_date),
        *_found("non_positive", "Price of zero or less", bad, "Correct or remove these rows.", blocks=True),
        *_found("missing", "No price", missing, "These days are left out."),
        *_gaps([each.day for each in days]),
        *_splits([each for each in days if min(each.close, each.value) > 0], adjusted_column),
    ]
    if len(steps) > 1:
        findings.append(Finding(kind="order", message="The rows are not in order of date. They were sorted."))
    return PriceSeries(
        symbol=symbol,
        column=column,
        adjusted_column=adjusted_column,
        newest_first=steps == {False},
        findings=findings,
        dates=[each.day for each in days],
        closes=[each.close for each in days],
        adjusted=[each.value for each in days] if adjusted_column else None,
    )


def likely_splits(dates: Sequence[date], closes: Sequence[float]) -> Iterator[Finding]:
    return _splits([_Day(0, day, close, close) for day, close in zip(dates, closes, strict=True)], None)


def listed(cases: Sequence[str]) -> str:
    return ", ".join(cases[:_SHOWN]) + (f" and {len(cases) - _SHOWN:,} more" if len(cases) > _SHOWN else "")


def _found(kind: Kind, title: str, cases: Sequence[str], advice: str, *, blocks: bool = False) -> Iterator[Finding]:
    if cases:
        yield Finding(kind=kind, message=f"{title}: {listed(cases)}. {advice}", blocks=blocks)


def _duplicates(priced: Sequence[_Day], firsts: dict[date, _Day]) -> Iterator[Finding]:
    same: list[str] = []
    different: list[str] = []
    for each in priced:
        if (first := firsts[each.day]) is not each:
            agree = (each.close, each.value) == (first.close, first.value)
            (same if agree else different).append(f"{each.day} (lines {first.line} and {each.line})")
    yield from _found("duplicate", "Duplicate date with the same price", same, "Each day counts once.")
    advice = "The first is shown. Keep one row for each day; prices within a day cannot be replayed."
    yield from _found("duplicate", "Duplicate date with different prices", different, advice, blocks=True)


def _gaps(days: Sequence[date]) -> Iterator[Finding]:
    spans = [(later - earlier).days for earlier, later in pairwise(days)]
    if len(spans) > 2 and (usual := median(spans)) >= 7:
        yield Finding(kind="gap", message=f"The rows are about {usual:.0f} days apart, not daily. Each is one tick.")
        return
    gaps = [
        f"{weekdays} weekdays between {earlier} and {later}"
        for earlier, later in pairwise(days)
        if (later - earlier).days > GAP_WEEKDAYS
        and (weekdays := np.busday_count(earlier, later) - (earlier.weekday() < 5)) >= GAP_WEEKDAYS
    ]
    yield from _found("gap", "Gap", gaps, "Nothing is filled in.")


def _splits(days: Sequence[_Day], adjusted_column: str | None) -> Iterator[Finding]:
    cases = []
    for before, after in pairwise(days):
        ratio = before.close / after.close
        if adjusted_column:
            ratio *= after.value / before.value
        size = max(ratio, 1 / ratio) if ratio > 0 else 0.0
        if size > (1.2 if adjusted_column else 1.8) or abs(size - 1.5) < 0.05:
            shares = f"{size:.2g} for 1" if ratio > 1 else f"1 for {size:.2g}"
            cases.append(f"{after.day} ({before.close:g} to {after.close:g}, about {shares})")
    if adjusted_column:
        yield from _found("split", "Split", cases, f"A run follows {adjusted_column!r}, which allows for it.")
    else:
        advice = (
            "It counts as a real move, unless the file has an Adj Close or a scenario's history lists it in `splits`."
        )
        yield from _found("split", UNADJUSTED, cases, advice)
