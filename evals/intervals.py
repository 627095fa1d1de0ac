"""95% intervals for counts."""

import math
from collections.abc import Sequence

import numpy as np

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

    None where the runs do not differ, since resampling then claims a certainty that there is not.
    """
    runs = np.array([count for count in counts if count[1]], dtype=float).reshape(-1, 2)
    if len(set((runs[:, 0] / runs[:, 1]).tolist())) < 2:
        return None
    totals = runs[np.random.default_rng(0).integers(len(runs), size=(_RESAMPLES, len(runs)))].sum(axis=1)
    low, high = np.quantile(totals[:, 0] / totals[:, 1], [0.025, 0.975]).round(4).tolist()
    return low, high


def pass_hat(k: int, tasks: Sequence[tuple[int, int]]) -> float:
    """Return the chance that k tries at a task all pass. Each task is given as its passes and its tries."""
    return sum(math.comb(c, k) / math.comb(n, k) for c, n in tasks) / len(tasks)
