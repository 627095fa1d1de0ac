"""The numbers that describe one finished run.

To measure something more, add it in `measures`. It becomes a column of the results, and is compared between arms.
"""

from ...checkpoints.runfile import RunFile
from ...runtime.reports.summary import summarise
from ...runtime.workflow import Measures
from ...scenarios.feature import features
from ..diagnostics.report import Crowd, Diagnostics
from ..diagnostics.stylised import Facts
from ..performance import Performance
from ..risk import RiskReport

MOST_LISTED = 50
"""Assets and groups after so many get no columns of their own."""


def measures(file: RunFile, risk: RiskReport) -> Measures:
    """Return a finished market's measures. None is unknown, or does not apply to this run."""
    summary = summarise(file)
    found: dict[str, float | None] = {
        "orders": summary.orders,
        "trades": summary.trades,
        "volume": sum(asset.volume for asset in risk.assets.values()),
        "rejected_orders": sum(risk.gate.rejected.values()),
        **_market(risk.diagnostics),
        **_crowd(risk.diagnostics.traders),
        **_stylised_facts("mid", risk.diagnostics.facts("mid")),
        **_stylised_facts("value", risk.diagnostics.facts("value")),
    }
    for symbol, asset in list(risk.assets.items())[:MOST_LISTED]:
        found[f"close.{symbol}"] = asset.close
    for name, group in list(risk.cohorts.items())[:MOST_LISTED]:
        found[f"pnl.{name}"] = group.pnl
        found[f"drawdown.{name}"] = group.max_drawdown
        found[f"slippage_bps.{name}"] = group.slippage_bps
        if herd := risk.diagnostics.cohorts[name].herding:
            found[f"herding.{name}"] = herd.lsv
    for feature in features():
        found |= feature.measures(file)
    return found


def pooled_return(groups: list[Performance]) -> float:
    """Return the profit of some groups of traders over their opening equity."""
    opening = sum(group.opening_equity for group in groups)
    return sum(group.pnl for group in groups) / opening if opening else 0.0


def _market(found: Diagnostics) -> Measures:
    market, crashes, bubbles = found.market, found.crashes, found.bubbles
    return {
        "volatility_bps": market.volatility_bps,
        "mispricing_bps": market.mispricing_bps,
        "spread_bps": market.spread_bps,
        "depth": market.depth,
        "impact_bps": market.impact_bps,
        "price_drawdown": max(asset.price_drawdown or 0.0 for asset in found.assets.values()),
        "crashes": crashes.count,
        "crash_depth": crashes.greatest_depth,
        "recovery_ticks": crashes.deepest[0].recovery_ticks if crashes.deepest else None,
        "unrecovered_crashes": crashes.unrecovered,
        "bubbles": bubbles.count,
        "bubble_height": bubbles.greatest_depth,
        "halts": len(found.halts),
        "forced_volume": found.forced_volume,
    }


def _crowd(traders: Crowd) -> Measures:
    herding, pnl = traders.herding, traders.pnl
    return {
        "herding": herding.lsv if herding else None,
        "pnl_spread": pnl.standard_deviation if pnl else None,
        "share_in_profit": pnl.share_in_profit if pnl else None,
        "top_tenth_share": pnl.top_tenth_share if pnl else None,
    }


def _stylised_facts(series: str, facts: Facts) -> Measures:
    return {
        f"kurtosis.{series}": facts.excess_kurtosis,
        f"autocorrelation.{series}": facts.first_lag,
        f"clustering.{series}": facts.clustering,
    }
