"""Intervals for counts and for bounded scores."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]

_Z = 1.959964
_RESAMPLES = 2_000


def wilson(successes: int, trials: int) -> Interval | None:
    """Return Wilson's interval for a share of independent trials, or None if there were none."""
    if not trials:
        return None
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return round(max(centre - half, 0), 4), round(min(centre + half, 1), 4)


def over_runs(counts: Sequence[tuple[float, float]]) -> Interval | None:
    """Return an interval for pooled numerators over pooled denominators, given a pair for each run.

    A run's calls are not independent, so whole runs are resampled. Return None where the runs do not differ, since
    resampling then claims a certainty that there is not.
    """
    runs = np.array([count for count in counts if count[1]], dtype=float).reshape(-1, 2)
    if len(set((runs[:, 0] / runs[:, 1]).tolist())) < 2:
        return None
    totals = runs[np.random.default_rng(0).integers(len(runs), size=(_RESAMPLES, len(runs)))].sum(axis=1)
    low, high = np.quantile(totals[:, 0] / totals[:, 1], [0.025, 0.975]).round(4).tolist()
    return low, high


def bounded_mean(groups: Sequence[Sequence[float]], *, within: Interval, miss: float) -> Interval:
    """Return an interval for the mean of independent values that lie `within` a range. Each end may `miss` so often.

    A t interval shrinks to nothing when a rare failure has not yet been seen. So each end is worked out as if one
    more value had been seen at that end of the range, from a beta distribution with the mean and the variance of
    the Bayesian bootstrap. For one group of passes and fails, this is exactly Clopper and Pearson's interval.
    The `groups`, such as tasks, are fixed and not sampled, so what differs between them adds no doubt.
    """
    low, high = within
    scaled = [(np.array(group, dtype=float) - low) / (high - low) for group in groups]
    lowest = _lower_bound(scaled, miss)
    highest = 1 - _lower_bound([1 - group for group in scaled], miss)
    return low + lowest * (high - low), low + highest * (high - low)


def _lower_bound(groups: Sequence[NDArray[np.float64]], miss: float) -> float:
    from scipy.special import betaincinv  # slow to import, and most commands do without it

    if (top := max(float(group.max()) for group in groups)) <= 0:
        return 0.0
    groups = [group / top for group in groups]  # no weighting of the values goes beyond the largest
    values = np.concatenate(groups)
    n, mean = len(values), float(values.mean())
    if n > 1 and min(map(len, groups)) > 1:
        squares = sum(len(group) * float(group.var(ddof=1)) for group in groups) * (n - 1) / n
    else:
        squares = n * float(values.var())
    centre = n * mean / (n + 1)
    variance = (squares + n * (mean - centre) ** 2 + centre**2) / ((n + 1) * (n + 2))
    weight = centre * (1 - centre) / variance - 1
    return top * float(betaincinv(centre * weight, (1 - centre) * weight, miss))


def pass_hat(k: int, tasks: Sequence[tuple[int, int]]) -> float:
    """Return the chance that k tries at a task all pass. Each task is given as its passes and its tries."""
    return sum(math.comb(c, k) / math.comb(n, k) for c, n in tasks) / len(tasks)
