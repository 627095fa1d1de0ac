"""Two runs on one chart: A is dotted and B solid, so that where they agree there is one line."""

from collections.abc import Mapping, Sequence

from ..reports.series import Fortune, Point
from .charts import SERIES_COLOURS, Figure, line, stacked, thinned


def prices(a: Sequence[Point], b: Sequence[Point], parted: int | None) -> Figure:
    def trace(name: str, points: Sequence[Point], colour: str, **style: object) -> Figure:
        return line(name, [point.tick for point in points], [point.close for point in points], colour, **style)

    axis = {"title": {"text": "Price"}, "hoverformat": ",.2f" if b[-1].close >= 1 else ".4f"}
    traces = [trace("A", a, "--series-1", dash="dot"), trace("B", b, "--accent")]
    figure = _marked(stacked(max(point.tick for point in (*a[-1:], b[-1])), (260, axis, traces)), parted)
    series = {"A": [point.tick for point in a], "B": [point.tick for point in b]}
    return figure | {"cuts": [f"In {name}, {cut}" for name, ticks in series.items() for cut in thinned(ticks)]}


def roles(a: Mapping[str, Fortune], b: Mapping[str, Fortune], parted: int | None) -> Figure:
    traces = []
    for i, role in enumerate({**b, **a}):
        colour, group = f"--series-{i % SERIES_COLOURS}", {"legendgroup": str(i)}
        for label, fortunes, dash in (("A", a, "dot"), ("B", b, "solid")):
            if own := fortunes.get(role):
                shown = {"showlegend": label == "B" or role not in b}
                traces.append(line(f"{role}, {label}", own.ticks, own.pnl, colour, dash=dash) | group | shown)
    last = max((fortune.ticks[-1] for fortune in (*a.values(), *b.values())), default=0)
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
