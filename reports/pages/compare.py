"""Two runs on one chart: A is dotted and B solid, so that where they agree there is one line."""

from collections.abc import Mapping, Sequence

from ...checkpoints.runfile import RunFile
from ...evals.compare.two_runs import Comparison
from ...viewer.additions import Sections
from ...viewer.charts import SERIES_COLOURS, Figure, line, stacked, thinned
from ..series import PricePoint, RoleProfit, prices, profit_by_role


def both_runs(a: RunFile, b: RunFile, result: Comparison, wanted: str) -> Sections:
    """Return the charts of profit by role, and of the `wanted` asset or else the one whose closes differ most."""
    closes = {symbol: each for symbol, each in result.effects["prices"].items() if each.b is not None}
    most_apart = max(closes, key=lambda symbol: abs(closes[symbol].difference or 0) / (closes[symbol].b or 1))
    symbol, parted = wanted if wanted in closes else most_apart, result.first_different_tick
    values = {
        "symbols": list(closes),
        "symbol": symbol,
        "prices": _price_chart(prices(a, symbol), prices(b, symbol), parted),
        "roles": _roles_chart(profit_by_role(a), profit_by_role(b), parted),
    }
    return Sections("market_compare.html", values, pinned={"symbol": symbol})


def _price_chart(a: Sequence[PricePoint], b: Sequence[PricePoint], parted: int | None) -> Figure:
    def trace(name: str, points: Sequence[PricePoint], colour: str, **style: object) -> Figure:
        return line(name, [point.tick for point in points], [point.close for point in points], colour, **style)

    axis = {"title": {"text": "Price"}, "hoverformat": ",.2f" if b[-1].close >= 1 else ".4f"}
    traces = [trace("A", a, "--series-1", dash="dot"), trace("B", b, "--accent")]
    figure = _marked(stacked(max(point.tick for point in (*a[-1:], b[-1])), (260, axis, traces)), parted)
    series = {"A": [point.tick for point in a], "B": [point.tick for point in b]}
    return figure | {"cuts": [f"In {name}, {cut}" for name, ticks in series.items() for cut in thinned(ticks)]}


def _roles_chart(a: Mapping[str, RoleProfit], b: Mapping[str, RoleProfit], parted: int | None) -> Figure:
    traces = []
    for i, role in enumerate({**b, **a}):
        colour, group = f"--series-{i % SERIES_COLOURS}", {"legendgroup": str(i)}
        for label, roles, dash in (("A", a, "dot"), ("B", b, "solid")):
            if own := roles.get(role):
                shown = {"showlegend": label == "B" or role not in b}
                traces.append(line(f"{role}, {label}", own.ticks, own.pnl, colour, dash=dash) | group | shown)
    last = max((own.ticks[-1] for own in (*a.values(), *b.values())), default=0)
    return _marked(stacked(last, (240, {"title": {"text": "P&amp;L"}, "hoverformat": "+,.2f"}, traces)), parted)


def _marked(figure: Figure, parted: int | None) -> Figure:
    if parted:
        label = {
            "text": " First difference",
            "textposition": "end",
            "textangle": 0,
            "xanchor": "left",
            "yanchor": "top",
        }
        rule = {"type": "line", "x0": parted, "x1": parted, "yref": "paper", "y0": 0, "y1": 1, "label": label}
        figure["layout"]["shapes"] = [rule | {"line": {"color": "--muted", "width": 1}}]
    return figure
