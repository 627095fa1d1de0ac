"""Bounds on scores, which make a gate of a report."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal

from ...checkpoints.errors import InputError
from ...runtime.reports.result import Result
from .scores import Report, Scores, Split

Bound = Literal["min", "max"]


class Threshold(Result):
    """One bound, held against one figure."""

    metric: str
    bound: Bound
    limit: float
    of: str
    """Whose turns the figure is of; in an exam, its task, or nothing for all."""
    value: float | None
    """None if there was nothing to judge, which fails."""
    passed: bool

    def in_words(self) -> str:
        found = "nothing to judge" if self.value is None else f"{self.value:.10g}"
        wanted = f"at {'least' if self.bound == 'min' else 'most'} {self.limit:.10g}"
        return f"{'Met' if self.passed else 'Missed'}: {self.metric} {wanted}: {found} in {self.of or 'all'}"


def limits(given: Mapping[str, float | str]) -> dict[str, float]:
    """Return each limit as a number, given one or text such as `0.95` or `95%`. Raise `InputError` for any other."""
    found = {}
    for key, text in given.items():
        number = str(text).strip()
        try:
            found[key] = float(f"{number[:-1].strip()}e-2" if number.endswith("%") else number)
        except ValueError:
            found[key] = math.nan
        if not math.isfinite(found[key]):
            raise InputError(f"The threshold for {key} is {text!r:.40}. Give a number, such as 0.95 or 95%.")
    return found


def judge(report: Report, bound: Bound, key: str, limit: float, rates: Mapping[str, bool]) -> list[Threshold]:
    """Check a report against one bound, and return a threshold for each figure that it concerns.

    `key` is `METRIC` or `WHO.METRIC`. `rates` has every metric, and whether it must lie between 0 and 1.
    """
    who, _, metric = ("", "", key) if key in rates else key.rpartition(".")
    if metric not in rates:
        raise InputError(f"There is no metric {metric!r:.60}. Choose from: {', '.join(rates)}.")
    if rates[metric] and not 0 <= limit <= 1:
        raise InputError(f"{metric} lies between 0 and 1, so {limit:g} is no threshold. Write 0.95, or 95%.")
    if who not in (known := [*dict.fromkeys(["", "rule", "model", *report.by_role])]):
        raise InputError(f"No turn in this run is by {who!r:.60}. Choose from: {', '.join(known[1:])}.")
    figures = [(of, scores.value(metric)) for of, scores in _concerned(report, who, metric)]
    return [
        Threshold(metric=metric, bound=bound, limit=limit, of=of, value=value, passed=within(value, bound, limit))
        for of, value in [figure for figure in figures if figure[1] is not None] or [(f"{who} turns".strip(), None)]
    ]


def _concerned(report: Report, who: str, metric: str) -> Iterator[tuple[str, Scores]]:
    """Rule and model turns are each held to a bound, so that many of one cannot hide a few of the other."""
    splits: dict[str, Split]
    if who in ("", "rule", "model"):
        in_totals = any(metric in scores.counts for _, scores in report.parts())
        splits = {"": report} if in_totals else report.by_role
    else:
        splits = {who: report.by_role[who]}
    for role, split in splits.items():
        for decider, scores in split.parts():
            if who in ("", role, decider):
                yield f"{decider} turns" + (f" of {role}" if role else ""), scores


def within(value: float | None, bound: Bound, limit: float) -> bool:
    """Return whether a figure is known, and on the right side of a limit."""
    return value is not None and (value >= limit if bound == "min" else value <= limit)
