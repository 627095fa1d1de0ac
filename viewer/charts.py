"""Figures for plotly.js, as plain JSON. A colour is a CSS variable, which the page resolves for its theme."""

import html
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from ..reports.moments import Moment
from ..reports.series import Fortune, Point
from ..reports.spans import Span
from ..runtime.reports.cuts import Cut, clipped, cut

Figure = dict[str, Any]

SERIES_COLOURS = 8
MAX_BANDS = 150
MAX_CAPTION_CHARS = 180

_MARKS = {
    "News": ("circle", "--series-0"),
    "Shock": ("diamond", "--series-3"),
    "Regime": ("square", "--warn"),
    "Risk": ("triangle-down", "--series-1"),
    "Crash": ("triangle-down", "--bad"),
    "Bubble": ("triangle-up", "--series-3"),
    "Halt": ("hourglass", "--text"),
    "Message": ("circle-open", "--series-0"),
    "Alert": ("diamond", "--warn"),
    "Contained": ("square-x-open", "--bad"),
    "Approval": ("hexagon", "--good"),
    "Violation": ("x", "--bad"),
    "Failure": ("x", "--bad"),
    "Fault": ("star", "--bad"),
    "Recovery": ("triangle-up", "--series-2"),
}
_STRIPS = {"Crash": ("--bad", 0), "Bubble": ("--series-3", 0), "Halted": ("--fill", 1)}
"""The colour and the row of each kind of span, along the foot of the price panel."""
_STRIP_HEIGHT = 0.02
_DATES_SHOWN = 5
_POINTS = {"mode": "markers", "showlegend": False}
_LANE_PIXELS, _GAP_PIXELS, _MARGINS = 20, 18, {"l": 72, "r": 12, "t": 28, "b": 40}


def market(
    points: Sequence[Point], moments: Sequence[Moment], regimes: Sequence[tuple[int, str]], upsets: Sequence[Span] = ()
) -> Figure:
    """Price against value, volume and spread, under a lane for each kind of moment."""
    ticks = [point.tick for point in points]
    lanes = defaultdict(list)
    for moment in moments:
        lanes[moment.lane].append(moment)
    order = [*(lane for lane in _MARKS if lane in lanes), *(lane for lane in lanes if lane not in _MARKS)]
    value = line("True value", ticks, [point.value for point in points], "--muted", dash="dot")
    close = line("Price", ticks, [point.close for point in points], "--accent")
    volume = line("Volume", ticks, [point.volume for point in points], "--muted", shape="hvh", width=0)
    spread = line("Spread (bps)", ticks, [point.spread_bps for point in points], "--series-2", width=1.2)
    names = {"tickvals": list(range(len(order))), "ticktext": [escaped(lane[:10]) for lane in order]}
    marks = [_marks(row, lane, lanes[lane]) for row, lane in enumerate(order)] + [_captions(moments)]
    figure = stacked(
        ticks[-1],
        *([(_LANE_PIXELS * len(order), names | {"range": [len(order) - 0.5, -0.5]}, marks)] if order else []),
        (260, {"title": {"text": "Price"}, "hoverformat": ",.2f" if points[-1].close >= 1 else ".4f"}, [value, close]),
        (64, _small("Volume"), [volume | {"fill": "tozeroy", "fillcolor": "--fill", "showlegend": False}]),
        (64, _small("Spread, bps"), [spread | {"showlegend": False}]),
    )
    spans = [(a, b) for (a, name), (b, _) in pairwise([*regimes, (ticks[-1], "")]) if name != "calm"]
    bands = cut(sorted(spans, key=lambda span: span[0] - span[1]), MAX_BANDS)
    strips = cut(sorted(upsets, key=lambda span: span.first - span.last), MAX_BANDS)
    figure["layout"]["shapes"] = [_band(*span, first=not i) for i, span in enumerate(bands.rows)]
    figure["layout"]["shapes"] += _strips(strips.rows, "y2" if order else "y")
    drawn: dict[str, Cut[Any]] = {
        "stretches in which the regime was not calm": bands,
        "bubbles, crashes and halts": strips,
    }
    longest = [
        f"The longest {MAX_BANDS} of {it.total:,} {name} are shaded." for name, it in drawn.items() if it.left_out
    ]
    return figure | {"cuts": [*thinned(ticks), *longest]}


def thinned(ticks: Sequence[int]) -> list[str]:
    """Return a sentence that says how many of a series' ticks are drawn, if not all are."""
    is_whole = not ticks or len(ticks) > ticks[-1]
    return [] if is_whole else [f"{len(ticks) - 1:,} of {ticks[-1]:,} ticks are drawn, keeping the highs and lows."]


def dated(figure: Figure, ticks: Sequence[int], dates: Mapping[int, str]) -> Figure:
    """With each tick's date on hover, and some of them under the axis."""
    if dates:
        days = {tick: escaped(dates.get(tick, "")) for tick in ticks}
        unseen = {"marker": {"color": "rgba(0,0,0,0)"}, "hovertemplate": "%{text}<extra></extra>", **_POINTS}
        price = next(trace for trace in figure["data"] if trace.get("name") == "Price")
        beside = {key: price[key] for key in ("x", "y", "yaxis")}
        figure["data"].append({"text": list(days.values()), **beside, **unseen})
        shown = ticks[1 :: len(ticks) // _DATES_SHOWN + 1]
        figure["layout"]["xaxis"] |= {"tickvals": shown, "ticktext": [f"{tick:,}<br>{days[tick]}" for tick in shown]}
        figure["layout"]["xaxis"]["title"] = {"text": ""}
    return figure


def roles(fortunes: Mapping[str, Fortune]) -> Figure:
    pnl, drawdown = [], []
    for i, (role, fortune) in enumerate(fortunes.items()):
        colour, group = f"--series-{i % SERIES_COLOURS}", {"legendgroup": str(i)}
        pnl.append(line(role, fortune.ticks, fortune.pnl, colour) | group)
        falls = [-fall for fall in fortune.drawdown]
        drawdown.append(line(role, fortune.ticks, falls, colour, width=1.2) | group | {"showlegend": False})
    figure = stacked(
        max((fortune.ticks[-1] for fortune in fortunes.values()), default=0),
        (200, {"title": {"text": "P&amp;L"}, "hoverformat": "+,.2f"}, pnl),
        (100, {"title": {"text": "Drawdown"}, "tickformat": ".2~%", "hoverformat": ".2%", "nticks": 4}, drawdown),
    )
    return figure | {"cuts": thinned(min((fortune.ticks for fortune in fortunes.values()), key=len, default=[]))}


def line(name: str, x: Sequence[int], y: Sequence[float | None], colour: str, **style: object) -> Figure:
    return {"name": escaped(name), "x": x, "y": y, "mode": "lines", "line": {"color": colour, "width": 1.8, **style}}


def stacked(last_tick: int, *panels: tuple[int, Figure, list[Figure]]) -> Figure:
    """Panels on one axis of ticks, from the top. Each is its height in pixels, its y axis and its traces."""
    whole = sum(pixels for pixels, _, _ in panels) + _GAP_PIXELS * (len(panels) - 1)
    axis = {"gridcolor": "--grid", "zeroline": False}
    spike = {"showspikes": True, "spikemode": "across", "spikethickness": 1, "spikecolor": "--muted"}
    reach = max(last_tick, 1)
    span = {"range": [-0.01 * reach, 1.01 * reach + 1], "tickformat": ",d", **({"dtick": 1} if reach < 12 else {})}
    titles = {"title": {"text": "Tick", "standoff": 6}, "unifiedhovertitle": {"text": "Tick %{x:,d}"}}
    layout: Figure = {
        "height": whole + _MARGINS["t"] + _MARGINS["b"],
        "margin": _MARGINS,
        "font": {"color": "--muted", "size": 12},
        "paper_bgcolor": "--card",
        "plot_bgcolor": "--card",
        "hovermode": "x unified",
        "hoverdistance": -1,
        "hoverlabel": {"bgcolor": "--card", "bordercolor": "--line", "font": {"color": "--text"}},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "tracegroupgap": 0},
        "xaxis": axis | spike | span | titles | {"anchor": f"y{len(panels)}"},
    }
    data, top = [], whole
    for i, (pixels, own, traces) in enumerate(panels, 1):
        suffix = "" if i == 1 else i
        layout[f"yaxis{suffix}"] = axis | own | {"domain": [(top - pixels) / whole, top / whole], "fixedrange": True}
        data += [trace | {"yaxis": f"y{suffix}"} for trace in traces]
        top -= pixels + _GAP_PIXELS
    return {"data": data, "layout": layout}


def escaped(text: str) -> str:
    """Plotly reads tags, links and `%{...}` in any label."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def _small(title: str) -> Figure:
    return {"title": {"text": title, "font": {"size": 11}}, "rangemode": "tozero", "nticks": 3}


def _marks(row: int, lane: str, moments: Sequence[Moment]) -> Figure:
    symbol, colour = _MARKS.get(lane, ("circle-open", "--text"))
    ticks = sorted({moment.tick for moment in moments})
    marker = {"symbol": symbol, "color": colour, "size": 9 if len(ticks) < 80 else 6}
    return {"x": ticks, "y": [row] * len(ticks), "marker": marker, "hoverinfo": "skip", **_POINTS}


def _captions(moments: Sequence[Moment]) -> Figure:
    """One unseen trace speaks for every lane. Each lane by itself would offer its nearest mark, of whatever tick."""
    told: dict[int, list[str]] = defaultdict(list)
    for moment in sorted(moments, key=lambda moment: moment.tick):
        text = f"{moment.agent}: {moment.text}" if moment.agent else moment.text
        lines = textwrap.wrap(clipped(text, MAX_CAPTION_CHARS), 60)
        lines += [f"and {moment.more:,} more"] if moment.more else []
        told[moment.tick].append(f"<b>{escaped(moment.lane)}</b>  " + "<br>".join(map(escaped, lines)))
    texts = {"text": ["<br>".join(lines) for lines in told.values()], "hovertemplate": "%{text}<extra></extra>"}
    return {"x": list(told), "y": [0] * len(told), "marker": {"color": "rgba(0,0,0,0)"}, **texts, **_POINTS}


def _strips(spans: Sequence[Span], axis: str) -> list[Figure]:
    shapes: list[Figure] = []
    for name, first, last in spans:
        colour, row = _STRIPS[name]
        box = {"x0": first, "x1": last, "y0": row * _STRIP_HEIGHT, "y1": (row + 1) * _STRIP_HEIGHT}
        legend = {"name": name, "showlegend": all(shape["name"] != name for shape in shapes)}
        shapes.append(
            {"type": "rect", "yref": f"{axis} domain", "fillcolor": colour, "line": {"width": 0}} | box | legend
        )
    return shapes


def _band(start: int, end: int, *, first: bool) -> Figure:
    shape = {"type": "rect", "x0": start, "x1": end, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    return shape | {"fillcolor": "--band", "line": {"width": 0}, "name": "Regime not calm", "showlegend": first}
