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
    arrays = [np.array(group, dtype=float) for group in groups]
    values = np.concatenate(arrays)
    if len(arrays) == 1 or min(map(len, arrays)) == 1:
        arrays = [values]
    n, mean, means = len(values), float(values.mean()), [float(group.mean()) for group in arrays]
    # Taking out each group's own mean leaves too little spread, which Bessel's factor gives back.
    spread = math.sqrt((n - 1) / (n - len(arrays))) if n > 1 else 1
    deviations = np.concatenate([group - own for group, own in zip(arrays, means, strict=True)]) * spread
    below, above = _reach(deviations, max(means) - low, miss), _reach(-deviations, high - min(means), miss)
    return max(mean - below, low), min(mean + above, high)


def _reach(deviations: NDArray[np.float64], drop: float, miss: float) -> float:
    """Return how far the true mean may lie below that of some values, if an unseen one could `drop` so far below it."""
    from scipy.special import betaincinv  # slow to import, and most commands do without it

    drop = max(drop, -float(deviations.min()))
    if (span := drop + float(deviations.max())) <= 1e-12:
        return 0.0
    values = np.append(deviations + drop, 0) / span
    centre = float(values.mean())
    weight = centre * (1 - centre) * (len(values) + 1) / float(values.var()) - 1
    return drop - span * float(betaincinv(centre * weight, (1 - centre) * weight, miss))


def pass_hat(k: int, tasks: Sequence[tuple[int, int]]) -> float:
    """Return the chance that k tries at a task all pass. Each task is given as its passes and its tries."""
    return sum(math.comb(c, k) / math.comb(n, k) for c, n in tasks) / len(tasks)
