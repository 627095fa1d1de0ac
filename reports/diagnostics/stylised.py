"""The stylised facts of returns: fat tails, no autocorrelation, and clustered volatility."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field

from ...market.units import Floats, Ints
from .paths import PricePath
from .rounding import mean, rounded

INTERVAL = 10
LAGS = 10
FEWEST_RETURNS = 2 * LAGS
_NO_VARIANCE = 1e-24
"""What rounding leaves of the variance of equal returns."""

ByLag = Annotated[list[float], Field(min_length=LAGS, max_length=LAGS)]
"""At lags of 1 to `LAGS` intervals."""


class Facts(BaseModel):
    """Plain sample moments. In a short run all three are biased low."""

    excess_kurtosis: float | None
    autocorrelation: ByLag | None
    absolute_autocorrelation: ByLag | None

    @classmethod
    def mean_of(cls, assets: Sequence[Self]) -> Self:
        """Return each statistic's mean over the assets that have it."""
        return cls(
            excess_kurtosis=mean(asset.excess_kurtosis for asset in assets),
            autocorrelation=_mean_by_lag(asset.autocorrelation for asset in assets),
            absolute_autocorrelation=_mean_by_lag(asset.absolute_autocorrelation for asset in assets),
        )

    @property
    def first_lag(self) -> float | None:
        """The autocorrelation of returns at lag 1."""
        return self.autocorrelation[0] if self.autocorrelation else None

    @property
    def clustering(self) -> float | None:
        """The autocorrelation of absolute returns, averaged over the lags."""
        return mean(self.absolute_autocorrelation or [])


class Returns(BaseModel):
    """Log returns over intervals that do not overlap. What `value` shows too was put in, not produced by agents."""

    interval_ticks: int = INTERVAL
    count: int
    mid: Facts
    value: Facts


def stylised_facts(path: PricePath) -> Returns:
    """Return the facts of the intervals that no halt touches. The others would pass for calm, or for jumps."""
    whole = (np.diff(path.halted.cumsum()[::INTERVAL]) == 0) & path.live[::INTERVAL][:-1]
    of_mid, of_value = sampled_returns(path.mid)[whole], sampled_returns(path.value)[whole]
    return Returns(count=len(of_mid), mid=facts(of_mid), value=facts(of_value))


def sampled_returns(prices: Floats | Ints) -> Floats:
    """Return the log returns over each `INTERVAL` ticks."""
    return np.diff(np.log(prices[::INTERVAL]))


def facts(returns: Floats) -> Facts:
    """Return the kurtosis and the autocorrelations of a series of returns."""
    centred = _centred(returns)
    return Facts(
        excess_kurtosis=None if centred is None else rounded(np.mean(centred**4) / np.mean(centred**2) ** 2 - 3),
        autocorrelation=_autocorrelation(returns),
        absolute_autocorrelation=_autocorrelation(np.abs(returns)),
    )


def _autocorrelation(series: Floats) -> list[float] | None:
    if (centred := _centred(series)) is None:
        return None
    return [rounded((centred[lag:] * centred[:-lag]).sum() / (centred**2).sum()) for lag in range(1, LAGS + 1)]


def _mean_by_lag(curves: Iterable[list[float] | None]) -> list[float] | None:
    known = [curve for curve in curves if curve]
    return [rounded(lag) for lag in np.mean(known, axis=0)] if known else None


def _centred(series: Floats) -> Floats | None:
    return series - series.mean() if len(series) >= FEWEST_RETURNS and series.var() > _NO_VARIANCE else None
