"""Decides from paired differences whether B may replace A: a test of non-inferiority."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Literal

from ...checkpoints.errors import InputError
from ...runtime.reports.result import Result
from ...runtime.reports.text import counted
from ..intervals import Interval, bounded_mean
from ..sweep.paired import FEWEST_PAIRS, FEWEST_PAIRS_WITHOUT_SPREAD

MISS = 0.05
"""How often each end of the interval may be wrong, and so how often a version that is worse by the margin may pass."""
MOST_SEEDS = 10_000

_MISS_WITH_POWER = 0.0064
"""An interval this strict clears a line when the usual one would in four samples of five: 1.645 + 0.842 errors."""

Finding = Literal["better", "no worse", "worse", "not enough evidence"]
Gaps = Sequence[Sequence[float]]
"""B less A at each seed, in a group for each task."""
Estimator = Callable[[Gaps, float], Interval | None]
"""Gives an interval for the mean gap, each end of which may miss so often; or None if there are too few seeds."""


class Gate(Result):
    """How B compares with A in one metric. The difference and its interval are B less A."""

    metric: str
    lower_is_better: bool
    margin: float | None
    mean_a: float
    mean_b: float
    difference: float
    interval: Interval | None
    """90%, so that each end holds 95% of the time."""
    finding: Finding
    passed: bool | None
    """Whether B is shown to be no worse by more than the margin. Without a margin, it is None."""
    seeds_needed: int | None
    """With not enough evidence, about how many seeds in all would settle it, if the difference stays as it is."""
    verdict: str

    def in_words(self) -> str:
        return verdict_in_words(self.verdict, self.passed)


def verdict_in_words(verdict: str, passed: bool | None) -> str:
    """Return a verdict, after whether the gate was passed if there was one."""
    return verdict if passed is None else f"{'Passed' if passed else 'Not passed'}. {verdict}"


def of_shares(gaps: Gaps, miss: float) -> Interval:
    """Estimate the mean gap between two values that each lie between 0 and 1."""
    return bounded_mean(gaps, within=(-1, 1), miss=miss)


def of_measures(gaps: Gaps, miss: float) -> Interval | None:
    """Estimate the mean gap in an unbounded measure: a paired t interval, widened for gaps that are rare.

    If all gaps are equal, one that has not been seen yet is taken to differ by 1, as the least count does.
    """
    from scipy.special import stdtrit  # slow to import, and comparing two runs does without it

    (values,) = gaps
    if len(values) < FEWEST_PAIRS:
        return None
    least, most = min(values), max(values)
    low, high = bounded_mean(gaps, within=(least, most) if least < most else (least - 1, most + 1), miss=miss)
    mean, error = statistics.fmean(values), statistics.stdev(values) / math.sqrt(len(values))
    half = error * float(stdtrit(len(values) - 1, 1 - miss))
    return min(low, mean - half), max(high, mean + half)


def of_identical_runs(gaps: Gaps, miss: float) -> Interval | None:
    """Estimate the gap between two arms whose runs are the same, digest for digest, at every seed."""
    return (0, 0) if len(gaps[0]) >= FEWEST_PAIRS_WITHOUT_SPREAD else of_measures(gaps, miss)


def finding_of(gain: Interval | None, margin: float) -> Finding:
    """Return what an interval of B's gain over A shows."""
    if gain is None:
        return "not enough evidence"
    low, high = gain
    return "better" if low > 0 else "no worse" if low >= -margin else "worse" if high < 0 else "not enough evidence"


def judge(
    metric: str,
    pairs: Sequence[Sequence[tuple[float, float]]],
    estimate: Estimator,
    margin: float | None,
    *,
    lower_is_better: bool,
) -> Gate:
    """Return the gate's answer, given A's and B's value at each seed, in a group for each task."""
    if margin is not None and not (isinstance(margin, int | float) and 0 <= margin < math.inf):
        raise InputError(
            f"--margin is {margin!r}. Give by how much B may be worse, as a number from 0 up, such as 0.1."
        )
    sign, seeds = -1 if lower_is_better else 1, max(map(len, pairs))
    gains = [[sign * (b - a) for a, b in group] for group in pairs]
    gain = estimate(gains, MISS)
    finding = finding_of(gain, margin or 0)
    mean_a, mean_b = (statistics.fmean(pair[side] for group in pairs for pair in group) for side in (0, 1))
    gate = Gate(
        metric=metric,
        lower_is_better=lower_is_better,
        margin=margin,
        mean_a=mean_a,
        mean_b=mean_b,
        difference=mean_b - mean_a,
        interval=(-gain[1], -gain[0]) if gain and lower_is_better else gain,
        finding=finding,
        passed=None if margin is None else finding in ("better", "no worse"),
        seeds_needed=_seeds_needed(gains, estimate, margin or 0) if finding == "not enough evidence" else None,
        verdict="",
    )
    return gate.model_copy(update={"verdict": _verdict(gate, seeds)})


def _seeds_needed(gains: Gaps, estimate: Estimator, margin: float) -> int | None:
    """Repeat the seeds that there are until they settle it."""
    seeds, copies = max(map(len, gains)), 2
    while seeds * copies <= MOST_SEEDS:
        repeated = [list(group) * copies for group in gains]
        if finding_of(estimate(repeated, _MISS_WITH_POWER), margin) != "not enough evidence":
            return seeds * copies
        copies = math.ceil(copies * 1.2)
    return None


def _verdict(gate: Gate, seeds: int) -> str:
    interval = "" if gate.interval is None else " (90% interval {:+.3g} to {:+.3g})".format(*gate.interval)
    metric = gate.metric + (", where lower is better," if gate.lower_is_better else "")
    figures = f"{metric} differs by {gate.difference:+.3g}{interval} over {counted(seeds, 'paired seed')}"
    if gate.finding == "better":
        return f"B is better: {figures}."
    if gate.finding == "no worse":
        return f"B is no worse than A{f' by more than {gate.margin:g}' if gate.margin else ''}: {figures}."
    if gate.finding == "worse":
        return f"B is worse: {figures}."
    if gate.seeds_needed is None:
        return (
            f"Not enough evidence: {figures}. Even {MOST_SEEDS:,} seeds would not settle it without a wider --margin."
        )
    return f"Not enough evidence: {figures}. About {gate.seeds_needed:,} seeds would settle it."
