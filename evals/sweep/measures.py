"""The numbers that describe one finished run.

To measure something more, add it in `measures`. It becomes a column of the results, and is compared between arms.
"""

import numpy as np

from ...checkpoints.runfile import RunFile
from ...reports.risk import RiskReport
from ...reports.summary import summarise
from ..market import market_rubric
from ..scoring import quick_scores

MOST_LISTED = 50
"""Assets and groups after so many get no columns of their own."""

_SCORES = ("tool_selection_accuracy", "trajectory_match_rate", "invalid_action_rate", "unauthorized_action_rate")

Measures = dict[str, float | None]
"""None is unknown, or does not apply to this run."""


def measures(file: RunFile, risk: RiskReport) -> Measures:
    """Nothing here may depend on the machine or the clock, or a busy node would look like an effect."""
    summary = summarise(file)
    ((mispricing, spread),) = file.rows(
        """select 1e4 * avg(abs(1.0 * close / value - 1)),
            2e4 * avg(iif(bid > 0 and ask > 0, 1.0 * (ask - bid) / (ask + bid), null)) from bars where tick > 0"""
    )
    found: Measures = {
        "orders": summary.orders,
        "trades": summary.trades,
        "volume": sum(asset.volume for asset in risk.assets.values()),
        "rejected_orders": sum(risk.gate.rejected.values()),
        "volatility_bps": _volatility_bps(file, len(risk.assets)),
        "mispricing_bps": mispricing,
        "spread_bps": spread,
    }
    for symbol, asset in list(risk.assets.items())[:MOST_LISTED]:
        found[f"close.{symbol}"] = asset.close
    for name, group in list(risk.cohorts.items())[:MOST_LISTED]:
        found[f"pnl.{name}"] = group.pnl
        found[f"drawdown.{name}"] = group.max_drawdown
        found[f"slippage_bps.{name}"] = group.slippage_bps
    if watch := risk.surveillance:
        found |= watch.model_dump(exclude={"by_scheme", "false_alarms_by_group"})
        for scheme, catch in list(watch.by_scheme.items())[:MOST_LISTED]:
            found[f"recall.{scheme}"] = catch.recall
            found[f"ticks_to_detection.{scheme}"] = catch.ticks_to_detection
    for decider, scores in quick_scores(file, market_rubric(file)).parts():
        found |= {f"{score}.{decider}": scores.value(score) for score in _SCORES}
    model = summary.model
    found |= {"model_calls": model.calls, "model_usd": model.cost_usd, "failed_turns": model.failed_turns}
    return {name: None if value is None else round(value, 10) for name, value in found.items()}


def _volatility_bps(file: RunFile, assets: int) -> float | None:
    """The root mean square of the log returns from close to close."""
    closes = np.fromiter((close for (close,) in file.stream("select close from bars order by tick, asset")), float)
    returns = np.diff(np.log(closes.reshape(-1, assets)), axis=0)
    return float(1e4 * np.sqrt(np.mean(returns**2))) if returns.size else None
