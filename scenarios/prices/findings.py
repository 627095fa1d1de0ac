"""One symbol's rows made into a series, with all that is odd about them reported."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from ...runtime.tables.dates import TimeOfDay
from ...runtime.tables.reading import quoted
from . import shifts
from .jumps import advice_on_jumps, describe_split, find_jumps, unadjusted_days
from .series import Finding, Kind, PriceSeries
from .units import currency_changes

GAP_WEEKDAYS = 3
"""Fewer weekdays without a price are taken for holidays."""
JUMP = "Likely split or other change of unit"
SHIFT_ADVICE = "Give the history `shift_days: 1` or `-1` to move every date, or `shift_days: 0` if they are right."

_SHOWN = 5
_SPLIT_FACTOR = 1.2
"""The close and the adjusted close tell of a split if their moves differ by this factor."""
_SAME = "Duplicate date with the same price"
_CONFLICTING: tuple[Kind, str, str] = (
    "duplicate",
    "Duplicate date with different prices",
    "The first is shown. Keep one row for each day; prices within a day cannot be replayed.",
)
_ZERO: tuple[Kind, str, str] = (
    "non_positive",
    "Price of zero or less",
    "Correct or remove these rows, or give the history a `start` after them.",
)
_UNREADABLE: tuple[Kind, str, str] = ("unreadable", "Price that is not a number", _ZERO[2])


class Entry(NamedTuple):
    """One dated row of one series, as the file has it."""

    line: int
    day: date
    close: float | None
    value: float | None
    """The adjusted close if the file has one, and otherwise the close."""
    time: TimeOfDay | None
    split: float | None
    """The ratio of a split that the row announces."""
    currency: str | None
    unreadable: str | None
    """What stands in place of a price, if it is neither a number nor a blank."""


class _Day(NamedTuple):
    line: int
    day: date
    close: float
    value: float


def build_series(
    symbol: str,
    entries: Sequence[Entry],
    column: str,
    adjusted_column: str | None,
    known_real: Collection[date] = (),
    *,
    as_written: bool = False,
) -> PriceSeries | None:
    """Return the series with its findings, or None if no row has a price.

    No move in `known_real` is doubted. With `as_written`, no row is moved to another day.
    """
    entries, moved = (entries, []) if as_written else _on_local_days(entries)
    priced = [_Day(e.line, e.day, e.close, e.value) for e in entries if e.close is not None and e.value is not None]
    if not priced:
        return None
    by_date = {each.day: each for each in reversed(priced)}
    days = [by_date[day] for day in sorted(by_date)]
    dates = [each.day for each in days]
    steps = {later.day > earlier.day for earlier, later in pairwise(priced) if later.day != earlier.day}
    unreadable = {e.day: f"{quoted(e.unreadable)} on {e.day} (line {e.line})" for e in entries if e.unreadable}
    missing = [f"{e.day} (line {e.line})" for e in entries if e.day not in by_date and not e.unreadable]
    repeated, conflicting = _duplicates(priced, by_date)
    zero = {d.day: f"{low:g} on {d.day} (line {d.line})" for d in priced if (low := min(d.close, d.value)) <= 0}
    positive = [each for each in days if min(each.close, each.value) > 0]
    allowed_for, contradicted = _splits(positive, {entry.day: entry.split for entry in entries if entry.split})
    currencies = {entry.line: entry.currency for entry in entries}
    doubted = dict.fromkeys(contradicted, "") | currency_changes((each.day, currencies[each.line]) for each in positive)
    jumps = find_jumps([each.day for each in positive], [each.value for each in positive], doubted)
    jumps = [jump for jump in jumps if jump.day not in known_real]
    odd_times = None if moved else shifts.doubt_about_times(_stamps(entries))

    findings = [*moved, *_finding("duplicate", _SAME, repeated, "Each day counts once.")]
    bad_rows: dict[date, str] = {}
    for (kind, title, advice), cases in ((_CONFLICTING, conflicting), (_ZERO, zero), (_UNREADABLE, unreadable)):
        findings += _finding(kind, title, [*cases.values()], advice, blocks=cases.keys())
        bad_rows |= {day: f"{title}: {case}. {advice}" for day, case in cases.items()}
    findings += [*_finding("missing", "No price", missing, "These days are left out."), *_gaps(dates)]
    if jumps:
        advice = f"A scenario's history must account for it. {advice_on_jumps(jumps)}"
        findings += _finding("split", JUMP, [*map(str, jumps)], advice, blocks=[jump.day for jump in jumps])
    odd = {jump.day for jump in jumps}
    advice = f"A run follows {adjusted_column!r}, which allows for it."
    findings += _finding("split", "Split", [case for day, case in allowed_for.items() if day not in odd], advice)
    weeks = None if moved else shifts.shifted_weeks(dates)
    if doubt := (weeks.why if weeks else odd_times):
        findings.append(Finding(kind="shifted", message=f"{doubt}. {SHIFT_ADVICE}"))
    if len(steps) > 1:
        findings.append(Finding(kind="order", message="The rows are not in order of date. They were sorted."))
    return PriceSeries(
        symbol=symbol,
        column=column,
        adjusted_column=adjusted_column,
        newest_first=steps == {False},
        findings=findings,
        dates=dates,
        closes=[each.close for each in days],
        adjusted=[each.value for each in days] if adjusted_column else None,
        bad_rows=bad_rows,
        doubted=doubted,
        on_local_days=bool(moved),
        known_real=set(known_real),
        doubt_about_times=odd_times,
    )


def join_cases(cases: Sequence[str]) -> str:
    """Return the first few cases with commas between them, and a count of the rest."""
    return ", ".join(cases[:_SHOWN]) + (f" and {len(cases) - _SHOWN:,} more" if len(cases) > _SHOWN else "")


def _finding(
    kind: Kind, title: str, cases: Sequence[str], advice: str, *, blocks: Collection[date] = ()
) -> Iterator[Finding]:
    if cases:
        message = f"{title}: {join_cases(cases)}. {advice}"
        yield Finding(kind=kind, message=message, blocks=bool(blocks), dates=sorted(blocks))


def _stamps(entries: Sequence[Entry]) -> list[shifts.Stamp]:
    """Return when the rows with a price are stamped. In a table of several markets, the others are not this one's."""
    return [(entry.day, entry.time) for entry in entries if entry.close is not None]


def _on_local_days(entries: Sequence[Entry]) -> tuple[Sequence[Entry], list[Finding]]:
    """Return the entries under the days that they stand for, and a finding if any had to be moved."""
    if not shifts.stamped_a_day_early(_stamps(entries)):
        return entries, []
    early = [shifts.may_be_midnight(entry.time) and entry.day < date.max for entry in entries]
    first = entries[early.index(True)]
    message = (
        f"Rows such as {first.day} (line {first.line}) are stamped late on the eve of a trading day, which is the "
        "market's midnight in another time zone. Each is read as the next day, unless the history has `shift_days: 0`."
    )
    moved = [entry._replace(day=entry.day + timedelta(days)) for entry, days in zip(entries, early, strict=True)]
    return moved, [Finding(kind="time_zone", message=message)]


def _duplicates(priced: Sequence[_Day], firsts: dict[date, _Day]) -> tuple[list[str], dict[date, str]]:
    """Return the days that repeat with the same price, and those that do with another."""
    same, different = [], dict[date, str]()
    for each in priced:
        if (first := firsts[each.day]) is not each:
            case = f"{each.day} (lines {first.line} and {each.line})"
            if (each.close, each.value) == (first.close, first.value):
                same.append(case)
            else:
                different.setdefault(each.day, case)
    return same, different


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
    yield from _finding("gap", "Gap", gaps, "Nothing is filled in.")


def _splits(days: Sequence[_Day], announced: Mapping[date, float]) -> tuple[dict[date, str], set[date]]:
    """Return the splits that the adjusted closes allow for, and the days on which the file contradicts their move."""
    allowed_for = {}
    doubted = unadjusted_days([each.day for each in days], [each.value for each in days], announced)
    for before, after in pairwise(days):
        written, followed = after.close / before.close, after.value / before.value
        if min(written, followed) > 0 and max(written, followed) > _SPLIT_FACTOR * min(written, followed):
            if 1 / _SPLIT_FACTOR < followed < _SPLIT_FACTOR or not 1 / _SPLIT_FACTOR < written < _SPLIT_FACTOR:
                allowed_for[after.day] = describe_split(after.day, before.close, after.close, followed / written)
            else:
                doubted.add(after.day)
    return allowed_for, doubted
