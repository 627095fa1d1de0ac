"""One asset's chart: price against value, volume and spread, under a lane of markers for each kind of event."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ...checkpoints.runfile import RunFile
from ...runtime.reports.cuts import Cut, clipped, cut
from ...viewer.additions import Lane
from ...viewer.charts import Figure, escaped, line, stacked, thinned
from ...viewer.events import EventLine, lanes_of
from ...viewer.open_run import OpenRun
from .. import series
from ..diagnostics.episodes import THRESHOLD, Kind, excursions
from ..diagnostics.halts import halts
from ..diagnostics.paths import price_path
from .wording import LANES

MAX_BANDS = 150
MAX_CAPTION_CHARS = 180

_STRIPS = {"Crash": ("--bad", 0), "Bubble": ("--series-3", 0), "Halted": ("--fill", 1)}
"""The colour and the row of each kind of strip, along the foot of the price panel."""
_STRIP_HEIGHT = 0.02
_LANE_PIXELS = 20
_DATES_SHOWN = 5
_POINTS = {"mode": "markers", "showlegend": False}
_UNSEEN = {"marker": {"color": "rgba(0,0,0,0)"}, "hovertemplate": "%{text}<extra></extra>", **_POINTS}


class _Strip(NamedTuple):
    name: str
    first: int
    last: int


def price_chart(run: OpenRun, symbol: str, events: Sequence[EventLine]) -> Figure:
    """Return an asset's chart with these events. It needs no pass over the trades, so a live run has it too."""
    points = series.prices(run.file, symbol)
    ticks = [point.tick for point in points]
    found, extremes = _episodes(run.file, symbol)
    lanes = _lane_panels(lanes_of(run), [*events, *extremes])
    figure = stacked(ticks[-1], *lanes, *_price_panels(points))
    bands = cut(sorted(_unsettled(run.file, ticks[-1]), key=lambda span: span[0] - span[1]), MAX_BANDS)
    strips = cut(sorted(found, key=lambda strip: strip.first - strip.last), MAX_BANDS)
    figure["layout"]["shapes"] = [_band(*span, first=not i) for i, span in enumerate(bands.rows)]
    figure["layout"]["shapes"] += _strips(strips.rows, "y2" if lanes else "y")
    drawn: dict[str, Cut[Any]] = {
        "stretches in which the regime was not calm": bands,
        "bubbles, crashes and halts": strips,
    }
    longest = [
        f"The longest {MAX_BANDS} of {it.total:,} {name} are shaded." for name, it in drawn.items() if it.left_out
    ]
    if dates := series.dates(run.file):
        _add_dates(figure, ticks, dates)
    return figure | {"cuts": [*thinned(ticks), *longest]}


def _episodes(file: RunFile, symbol: str) -> tuple[list[_Strip], list[EventLine]]:
    """Return an asset's bubbles, crashes and halts; and an event at the extreme of each bubble and crash."""
    ((asset,),) = file.rows("select id from assets where symbol = ?", [symbol])
    stops = [halt for halt in halts(file) if halt.symbol == symbol]
    path = price_path(file, asset, stops)
    last, strips, extremes = len(path.close) - 1, [], []
    kinds: tuple[Kind, ...] = ("crash", "bubble")
    for kind in kinds:
        for episode in (each for each in excursions(symbol, path, kind) if each.depth >= THRESHOLD):
            strips.append(_Strip(kind.capitalize(), episode.start, episode.end or last))
            extremes.append(EventLine(episode.extreme, LANES[kind], episode.in_words()))
    return strips + [_Strip("Halted", halt.tick, halt.reopened or last) for halt in stops], extremes


def _unsettled(file: RunFile, last: int) -> list[tuple[int, int]]:
    """Return the first and last tick of each stretch in which the regime was not calm."""
    regimes = file.rows("select tick, json_extract(data, '$.regime') from events where kind = 'regime' order by tick")
    return [(a, b) for (a, name), (b, _) in pairwise([*regimes, (last, "")]) if name != "calm"]


def _price_panels(points: Sequence[series.PricePoint]) -> list[tuple[int, Figure, list[Figure]]]:
    ticks = [point.tick for point in points]
    value = line("True value", ticks, [point.value for point in points], "--muted", dash="dot")
    close = line("Price", ticks, [point.close for point in points], "--accent")
    volume = line("Volume", ticks, [point.volume for point in points], "--muted", shape="hvh", width=0)
    spread = line("Spread (bps)", ticks, [point.spread_bps for point in points], "--series-2", width=1.2)
    return [
        (260, {"title": {"text": "Price"}, "hoverformat": ",.2f" if points[-1].close >= 1 else ".4f"}, [value, close]),
        (64, _small_axis("Volume"), [volume | {"fill": "tozeroy", "fillcolor": "--fill", "showlegend": False}]),
        (64, _small_axis("Spread, bps"), [spread | {"showlegend": False}]),
    ]


def _small_axis(title: str) -> Figure:
    return {"title": {"text": title, "font": {"size": 11}}, "rangemode": "tozero", "nticks": 3}


def _lane_panels(order: Sequence[Lane], events: Sequence[EventLine]) -> list[tuple[int, Figure, list[Figure]]]:
    """Return the one panel of markers, or none if nothing happened."""
    ticks = defaultdict(set)
    for event in events:
        ticks[event.lane].add(event.tick)
    lanes = [lane for lane in dict.fromkeys([*order, *ticks]) if lane in ticks]
    names = {"tickvals": list(range(len(lanes))), "ticktext": [escaped(lane.title[:10]) for lane in lanes]}
    traces = [_markers(row, lane, sorted(ticks[lane])) for row, lane in enumerate(lanes)] + [_captions(events)]
    return [(_LANE_PIXELS * len(lanes), names | {"range": [len(lanes) - 0.5, -0.5]}, traces)] if lanes else []


def _markers(row: int, lane: Lane, ticks: list[int]) -> Figure:
    marker = {"symbol": lane.marker, "color": lane.colour, "size": 9 if len(ticks) < 80 else 6}
    return {"x": ticks, "y": [row] * len(ticks), "marker": marker, "hoverinfo": "skip", **_POINTS}


def _captions(events: Sequence[EventLine]) -> Figure:
    """One unseen trace speaks for every lane. Each lane by itself would offer its nearest marker, of whatever tick."""
    told: dict[int, list[str]] = defaultdict(list)
    for event in sorted(events, key=lambda event: event.tick):
        text = f"{event.agent}: {event.text}" if event.agent else event.text
        lines = textwrap.wrap(clipped(text, MAX_CAPTION_CHARS), 60)
        lines += [f"and {event.more:,} more"] if event.more else []
        told[event.tick].append(f"<b>{escaped(event.lane.title)}</b>  " + "<br>".join(map(escaped, lines)))
    return {"x": list(told), "y": [0] * len(told), "text": ["<br>".join(lines) for lines in told.values()], **_UNSEEN}


def _add_dates(figure: Figure, ticks: Sequence[int], dates: Mapping[int, str]) -> None:
    """Show each tick's date on hover, and some of them under the axis."""
    days = {tick: escaped(dates.get(tick, "")) for tick in ticks}
    price = next(trace for trace in figure["data"] if trace.get("name") == "Price")
    figure["data"].append({"text": list(days.values()), **{key: price[key] for key in ("x", "y", "yaxis")}, **_UNSEEN})
    shown = ticks[1 :: len(ticks) // _DATES_SHOWN + 1]
    labels = [f"{tick:,}<br>{days[tick]}" for tick in shown]
    figure["layout"]["xaxis"] |= {"tickvals": shown, "ticktext": labels, "title": {"text": ""}}


def _strips(strips: Sequence[_Strip], axis: str) -> list[Figure]:
    shapes: list[Figure] = []
    for name, first, last in strips:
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
