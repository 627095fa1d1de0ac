"""Differences between arms, paired by seed. Arms with one seed share their luck, so pairing takes much of it out."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from ...runtime.reports.result import Result
from .run_results import RunResult

ALPHA = 0.05
FEWEST_PAIRS = 3
FEWEST_PAIRS_WITHOUT_SPREAD = 6
"""A difference that is the same in every pair has no t statistic. By the sign test, six alike are the fewest at 5%."""

Finding = Literal["higher", "lower", "no detectable difference", "identical", "too few seeds"]
BySeed = Mapping[int, RunResult]


class Difference(Result):
    """The difference in one measure, arm B less arm A, over the seeds for which both have it."""

    measure: str
    pairs: int
    mean_a: float
    mean_b: float
    difference: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    """Like the interval, it is corrected for the number of comparisons."""
    finding: Finding

    @property
    def is_detected(self) -> bool:
        """Whether its interval leaves out zero."""
        return self.finding in ("higher", "lower")


def differences(baseline: BySeed, others: Sequence[BySeed]) -> tuple[list[list[Difference]], int]:
    """Return each other arm's differences from the baseline, and the number of comparisons that this took.

    Paired t intervals with Bonferroni's correction: the chance that any of them misses is at most ALPHA. A measure
    that is equal in every pair cannot give a finding, and so is not counted.
    """
    paired = [_pairs(baseline, other) for other in others]
    comparisons = sum(any(a != b for a, b in pairs) for arm in paired for pairs in arm.values())
    return [[_difference(name, pairs, comparisons) for name, pairs in arm.items()] for arm in paired], comparisons


def _pairs(a: BySeed, b: BySeed) -> dict[str, list[tuple[float, float]]]:
    pairs: dict[str, list[tuple[float, float]]] = {}
    for seed in sorted(a.keys() & b.keys()):
        for measure, ours in a[seed].measures.items():
            if ours is not None and (theirs := b[seed].measures.get(measure)) is not None:
                pairs.setdefault(measure, []).append((ours, theirs))
    return pairs


def _difference(measure: str, pairs: list[tuple[float, float]], comparisons: int) -> Difference:
    from scipy.special import stdtr, stdtrit  # slow to import, and comparing two runs does without it

    a, b = np.array(pairs, dtype=float).T
    gaps, n = b - a, len(pairs)
    mean = float(gaps.mean())
    found = Difference(measure=measure, pairs=n, mean_a=a.mean(), mean_b=b.mean(), difference=mean, finding="identical")
    if not gaps.any():
        return found
    constant = np.ptp(gaps) <= 1e-9 * abs(mean)
    if n < (FEWEST_PAIRS_WITHOUT_SPREAD if constant else FEWEST_PAIRS):
        return found.model_copy(update={"finding": "too few seeds"})
    error = float(gaps.std(ddof=1)) / math.sqrt(n)
    half = error * float(stdtrit(n - 1, 1 - ALPHA / (2 * comparisons)))
    found.interval = (mean - half, mean + half)
    found.p_value = None if constant else min(2 * comparisons * float(stdtr(n - 1, -abs(mean) / error)), 1.0)
    found.finding = "no detectable difference" if abs(mean) <= half else "higher" if mean > 0 else "lower"
    return found
