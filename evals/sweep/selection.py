"""How much of the best arm's lead is the luck of having tried several.

One observation is one run's return. A run's ticks are not independent, since its agents keep their traits, and
counting them would find skill where there is none. Every `returns` has a row for each seed and a column for each arm.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from ...checkpoints.errors import InputError, needing
from ...runtime.reports.result import Result

FEWEST_SEEDS = 4
MOST_BLOCKS = 16
RESAMPLES = 2_000

Floats = NDArray[np.float64]


class Best(Result):
    """The best arm, with the checks of whether its lead is more than luck."""

    arm: str
    """The one with the highest Sharpe ratio."""
    trials: int
    seeds: int
    mean_return: float
    sharpe: float
    """The mean of its runs' returns over their standard deviation. It is not annualised."""
    sharpe_by_luck: float
    """What the best of so many trials is expected to show if none has any skill."""
    deflated_sharpe: float
    """The confidence that its true Sharpe ratio is above that."""
    overfitting_probability: float
    reality_check_p: float | None
    """Against the claim that no arm has a higher mean return than `baseline`. None without the `stats` extra."""
    baseline: str
    missing: str | None = None


def best_of(by_arm: Mapping[str, Mapping[int, float]], trials: int) -> Best | None:
    """Return the best arm over the seeds that every arm has, or None without two arms and enough such seeds."""
    seeds = sorted(set.intersection(*map(set, by_arm.values()))) if by_arm else []
    if len(by_arm) < 2 or len(seeds) < FEWEST_SEEDS:
        return None
    returns = np.array([[own[seed] for own in by_arm.values()] for seed in seeds])
    sharpes, names = sharpe_ratios(returns), list(by_arm)
    best = int(sharpes.argmax())
    by_luck = expected_best_sharpe(float(sharpes.var(ddof=1)), trials)
    try:
        p_value, missing = reality_check(returns), None
    except InputError as error:
        p_value, missing = None, str(error)
    return Best(
        arm=names[best],
        trials=trials,
        seeds=len(seeds),
        mean_return=returns[:, best].mean(),
        sharpe=sharpes[best],
        sharpe_by_luck=by_luck,
        deflated_sharpe=deflated_sharpe(sharpes[best], by_luck, len(seeds), *_shape(returns[:, best])),
        overfitting_probability=overfitting_probability(returns),
        reality_check_p=p_value,
        baseline=names[0],
        missing=missing,
    )


def sharpe_ratios(returns: Floats) -> Floats:
    """Return the mean over the standard deviation of each column."""
    return _sharpe(returns.sum(axis=0), (returns**2).sum(axis=0), len(returns))


def expected_best_sharpe(variance: float, trials: int) -> float:
    """Return the expected best Sharpe ratio of independent trials without skill, given their variance."""
    spread = (1 - np.euler_gamma) * ndtri(1 - 1 / trials) + np.euler_gamma * ndtri(1 - 1 / (trials * math.e))
    return float(math.sqrt(variance) * spread)


def deflated_sharpe(sharpe: float, by_luck: float, observations: int, skewness: float, kurtosis: float) -> float:
    """Return the confidence that the true Sharpe ratio is above `by_luck`, after Bailey and Lopez de Prado (2014).

    A normal distribution has a `kurtosis` of 3.
    """
    variance = max(1 - skewness * sharpe + (kurtosis - 1) / 4 * sharpe**2, 1e-12)
    return float(ndtr((sharpe - by_luck) * math.sqrt((observations - 1) / variance)))


def overfitting_probability(returns: Floats) -> float:
    """Return how often the best arm on half of the seeds is below the median on the other half, over all splits.

    This is the combinatorially symmetric cross-validation of Bailey, Borwein, Lopez de Prado and Zhu (2017). An arm
    exactly at the median counts as half, so that arms that cannot be told apart give one half.
    """
    blocks = np.array_split(returns, min(len(returns) // 2 * 2, MOST_BLOCKS))
    totals, squares = (np.array([(block**power).sum(axis=0) for block in blocks]) for power in (1, 2))
    sizes = np.array([[len(block)] for block in blocks])
    subsets = np.arange(2 ** len(blocks))[:, None] >> np.arange(len(blocks)) & 1
    chosen = subsets[subsets.sum(axis=1) == len(blocks) // 2].astype(float)
    inside, outside = (_sharpe(side @ totals, side @ squares, side @ sizes) for side in (chosen, 1 - chosen))
    winner = np.take_along_axis(outside, inside.argmax(axis=1, keepdims=True), axis=1)
    lead = np.sign(winner - outside).sum(axis=1)
    return float(np.mean((1 - np.sign(lead)) / 2))


def reality_check(returns: Floats) -> float:
    """Return White's (2000) p-value against "no arm beats the first". Independent seeds are resampled singly."""
    with needing("stats", "White's Reality Check"):
        from arch.bootstrap import RealityCheck

    gaps = returns[:, 1:] - returns[:, :1]
    varies = np.ptp(gaps, axis=0) > 1e-9 * np.abs(gaps).max(axis=0)
    if (gaps[0, ~varies] > 0).any():
        return 0.5 ** len(gaps)  # a lead without spread has no bootstrap, so this is the sign test
    if not varies.any():
        return 1.0
    # It takes losses. Studentising is what lets a bootstrap keep its level with so few observations.
    check = RealityCheck(np.zeros(len(gaps)), -gaps[:, varies], 1, RESAMPLES, "circular", studentize=True, seed=0)
    check.compute()
    return float(check.pvalues["upper"])


def _sharpe(total: Floats, squares: Floats, count: Floats | int) -> Floats:
    """Returns that never vary have none, which is taken for zero. Rounding keeps equal arms equal."""
    spread = squares - total**2 / count
    varies = spread > 1e-12 * squares
    return np.where(varies, total / count / np.sqrt(np.where(varies, spread, 1) / (count - 1)), 0).round(10)


def _shape(returns: Floats) -> tuple[float, float]:
    """Skewness and kurtosis."""
    if not (deviation := returns.std()):
        return 0.0, 3.0
    standard = (returns - returns.mean()) / deviation
    return float(np.mean(standard**3)), float(np.mean(standard**4))
