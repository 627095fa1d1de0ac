"""Charts in a notebook. Each output brings plotly.js with it, so it needs no network and no Jupyter extension."""

import base64
import gzip
import html
import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tickgraph.notebook.opened import Catalogue
from tickgraph.runtime.reports.result import Part, Readable
from tickgraph.runtime.settings.refusals import shorten, visible
from tickgraph.viewer.assets import assets, policy
from tickgraph.viewer.charts import Figure

if TYPE_CHECKING:
    import plotly.graph_objects  # type: ignore[import-untyped]

MAX_SHOWN = 6

_CAPTION_PIXELS = 24
_STYLE = f"""body {{ margin: 0; background: white; font: 13px/{_CAPTION_PIXELS}px sans-serif }}
p {{ margin: 0 12px; white-space: nowrap; overflow: hidden; text-overflow: ellipsis }}"""


class Chart(Readable):
    """One chart, which a notebook draws."""

    def __init__(self, name: str, figure: Figure) -> None:
        self.name = name
        self.notes: list[str] = figure.get("cuts", [])
        """What is left out of it, if the run is too long to draw whole."""
        self.spec: Figure = _coloured({"data": figure["data"], "layout": figure["layout"]})
        """The figure as plotly's JSON."""

    def plotly(self) -> "plotly.graph_objects.Figure":
        """Return it as a plotly figure, to change or to save."""
        import plotly.graph_objects

        return plotly.graph_objects.Figure(self.spec).update_layout(template="none")

    def in_words(self) -> str:
        return self.name

    def in_detail(self) -> Sequence[Part]:
        return self.notes

    def _repr_html_(self) -> str:
        return _frame([self])


class Charts(Catalogue[Chart]):
    """Charts by name. A notebook draws the first few."""

    noun = "chart"

    def __init__(self, figures: Mapping[str, Callable[[], Figure]]) -> None:
        super().__init__({name: partial(_chart, name, draw) for name, draw in figures.items()})

    def in_detail(self) -> Sequence[Part]:
        rest = ", ".join(islice(self, MAX_SHOWN, None))
        return [f"A notebook draws the first {MAX_SHOWN}. Ask for these by name: {rest}."] if rest else []

    def _repr_html_(self) -> str:
        return super()._repr_html_() + (_frame(list(islice(self.values(), MAX_SHOWN))) if self else "")


def _chart(name: str, draw: Callable[[], Figure]) -> Chart:
    return Chart(name, draw())


def _coloured(value: Any, key: str = "") -> Any:
    """Return a figure with the colours of the viewer's light theme in place of their variables."""
    if isinstance(value, dict):
        return {name: _coloured(each, name) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_coloured(each, key) for each in value]
    if key.endswith("color") and isinstance(value, str) and value.startswith("--"):
        return _palette().get(value, _palette()["--text"])
    return value


@cache
def _palette() -> dict[str, str]:
    """Plotly reads a translucent colour only in the older notation, with commas."""
    light = re.findall(r"(--[\w-]+): light-dark\(([^,]+),", assets()["viewer.css"].read_text(encoding="utf-8"))
    return {name: re.sub(r"rgb\((\d+) (\d+) (\d+) / ", r"rgba(\1, \2, \3, ", colour) for name, colour in light}


def _frame(charts: Sequence[Chart]) -> str:
    """Return the HTML of a frame that can reach neither the notebook nor the network."""
    parts, height = [], 0
    for chart in charts:
        spec = json.dumps(chart.spec).replace("<", "\\u003c")
        notes = "".join(f"<p><small>{html.escape(note)}</small></p>" for note in chart.notes)
        parts.append(
            f"<p><b>{html.escape(visible(shorten(chart.name, 200)))}</b></p>"
            f'<div></div><script type="application/json">{spec}</script>{notes}'
        )
        height += chart.spec["layout"]["height"] + _CAPTION_PIXELS * (1 + len(chart.notes))
    rules, scripts = _scripts()
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{rules}"><style>{_STYLE}</style>'
    page = html.escape(f"<!doctype html>{head}<body>{''.join(parts)}{scripts}")
    size = f"width: 100%; height: {height + 8}px; border: 0"
    return f'<iframe title="Charts" sandbox="allow-scripts" style="{size}" srcdoc="{page}"></iframe>'


@cache
def _scripts() -> tuple[str, str]:
    """Return a frame's content security policy, and its scripts. Plotly is packed, since a notebook stores it."""
    plotly = assets()["plotly.min.js"].read_text(encoding="utf-8")
    draw = Path(__file__).with_name("draw.js").read_text(encoding="utf-8")
    packed = base64.b64encode(gzip.compress(plotly.encode(), 6, mtime=0)).decode()
    return policy([plotly, draw]), f'<script type="text/plain" id="plotly">{packed}</script><script>{draw}</script>'
