"""Volatility, liquidity and mispricing."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from ...market.units import Floats, Ints
from .paths import PricePath
from .rounding import mean, rounded
from .stylised import INTERVAL

BPS = 1e4
IMPACT_SHARES = 1_000
FEWEST_INTERVALS = 5


class Quality(BaseModel):
    """Every figure of the market leaves out the ticks that a halt kept it from trading."""

    volatility_bps: float | None
    """The root mean square of the mid's log return in a tick."""
    value_volatility_bps: float | None
    spread_bps: float | None
    quoted_share: float | None
    """The share of ticks that closed with a bid and an ask. The spread is the mean over those."""
    depth: float | None
    """Shares within 1% of the best prices, both sides together."""
    impact_bps: float | None
    """Kyle's lambda: the mid's move for each 1,000 shares that takers bought, net, over an interval."""
    mispricing_bps: float | None
    """The close's mean distance from true value."""
    premium_bps: float | None
    """The same with its sign: positive if the asset was dear on the whole."""
    price_drawdown: float | None
    """The close's deepest fall from its peak, as a fraction, whatever the value did."""

    @classmethod
    def mean_of(cls, assets: Sequence[Self]) -> Self:
        """Return each figure's mean over the assets that have it."""
        return cls(**{name: mean(getattr(asset, name) for asset in assets) for name in cls.model_fields})


def quality(path: PricePath, net_buying: Ints) -> Quality:
    """Return one asset's figures, given its bars and the takers' net buying in each tick."""
    if len(path.close) == 1:
        return Quality.mean_of([])
    returns, trading = np.diff(np.log(path.mid)), ~path.halted[1:]
    spreads = ((path.ask - path.bid) / path.mid)[path.quoted]
    premium = (path.close / path.value - 1)[path.live][1:]
    traded = _by_interval(trading.astype(np.int64)) > 0
    return Quality(
        volatility_bps=_volatility(path.mid, np.flatnonzero(path.live)),
        value_volatility_bps=_volatility(path.value, np.arange(len(path.value))),
        spread_bps=rounded(BPS * spreads.mean()) if spreads.size else None,
        quoted_share=rounded(path.quoted[1:][trading].mean()) if trading.any() else None,
        depth=rounded(path.depth[1:][trading].mean()) if trading.any() else None,
        impact_bps=kyles_lambda(
            _by_interval(returns * trading)[traded], _by_interval(net_buying[1:] * trading)[traded]
        ),
        mispricing_bps=rounded(BPS * np.abs(premium).mean()) if premium.size else None,
        premium_bps=rounded(BPS * premium.mean()) if premium.size else None,
        price_drawdown=rounded(1 - (path.close / np.maximum.accumulate(path.close)).min()),
    )


def kyles_lambda(returns: Floats, net_buying: Floats) -> float | None:
    """Return the least-squares slope, with an intercept."""
    if np.count_nonzero(net_buying) < FEWEST_INTERVALS or not np.ptp(net_buying):
        return None
    flow = net_buying - net_buying.mean()
    return rounded(BPS * IMPACT_SHARES * (flow * returns).sum() / (flow**2).sum())


def _by_interval(by_tick: Floats | Ints) -> Floats:
    """Market makers answer a tick's flow in the next, so within one tick the slope can even be negative."""
    whole = by_tick[: len(by_tick) // INTERVAL * INTERVAL]
    sums: Floats = whole.reshape(-1, INTERVAL).sum(axis=1, dtype=np.float64)
    return sums


def _volatility(prices: Floats | Ints, ticks: Ints) -> float | None:
    """Return the volatility per tick of the prices at `ticks`. A return across a halt counts for all that it spans."""
    if len(ticks) < 2:
        return None
    return rounded(BPS * np.sqrt(np.sum(np.diff(np.log(prices[ticks])) ** 2) / (ticks[-1] - ticks[0])))
