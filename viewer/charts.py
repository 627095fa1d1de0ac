"""Figures for plotly.js, as plain JSON. A colour is a CSS variable, which the page resolves for its theme."""

import html
from collections.abc import Sequence
from typing import Any

Figure = dict[str, Any]

SERIES_COLOURS = 8

_GAP_PIXELS = 18
_MARGINS = {"l": 72, "r": 12, "t": 28, "b": 40}


def thinned(ticks: Sequence[int]) -> list[str]:
    """Return a sentence that says how many of a series' ticks are drawn, if not all are."""
    is_whole = not ticks or len(ticks) > ticks[-1]
    return [] if is_whole else [f"{len(ticks) - 1:,} of {ticks[-1]:,} ticks are drawn, keeping the highs and lows."]


def line(name: str, x: Sequence[int], y: Sequence[float | None], colour: str, **style: object) -> Figure:
    """Return a trace that draws a line. `style` is added to plotly's `line` settings."""
    return {"name": escaped(name), "x": x, "y": y, "mode": "lines", "line": {"color": colour, "width": 1.8, **style}}


def stacked(last_tick: int, *panels: tuple[int, Figure, list[Figure]]) -> Figure:
    """Return panels on one axis of ticks, from the top. Each is its height in pixels, its y axis and its traces."""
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
    """Return text that is safe as a label. Plotly reads tags, links and `%{...}` in any label."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")
