"""How profit and loss is spread over a group's members."""

import math

import numpy as np
from pydantic import BaseModel

from ...market.units import SCALE, Ints
from .rounding import rounded

_QUANTILES = {"min": 0, "p5": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95, "max": 1}


class Distribution(BaseModel):
    """Money is in currency, after fees, with positions at the last close."""

    agents: int
    mean: float
    standard_deviation: float
    quantiles: dict[str, float]
    share_in_profit: float
    top_tenth_share: float | None
    """Of all gains, the share of the best tenth of the agents, rounded up. None if nobody gained."""


def distribution(pnl: Ints) -> Distribution | None:
    """Return how profit is spread over the agents, given each one's in money units, or None if there are none."""
    if not len(pnl):
        return None
    money = np.sort(pnl) / SCALE
    gains = np.maximum(money, 0)
    return Distribution(
        agents=len(money),
        mean=rounded(money.mean()),
        standard_deviation=rounded(money.std()),
        quantiles=dict(zip(_QUANTILES, map(rounded, np.quantile(money, [*_QUANTILES.values()])), strict=True)),
        share_in_profit=rounded(np.mean(money > 0)),
        top_tenth_share=rounded(gains[-math.ceil(len(gains) / 10) :].sum() / gains.sum()) if gains.any() else None,
    )
