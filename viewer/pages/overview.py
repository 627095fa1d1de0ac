"""A run as a whole."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...reports import moments, series, spans
from ...reports.cost import CostReport, cost_report
from ...reports.narrative import narrative
from ...reports.risk import risk_report
from ...reports.summary import FINISHED
from .. import charts
from ..judging import Assessment, assess
from ..library import holds
from ..rendering import OpenRun, opened, run_page, run_stamp

MAX_MARKS = 300
MAX_MOVES = 5
MAX_NARRATIVE_BYTES = 2**20
MAX_TRADES_TO_NARRATE = 50_000

_LAST_ASSESSED: dict[tuple[Path, str], Assessment | None] = {}


class Market(NamedTuple):
    quotes: list[series.Quote]
    fortunes: dict[str, series.Fortune]
    roles_figure: charts.Figure
    cost: CostReport
    narrative: str | None


class Asset(NamedTuple):
    symbol: str
    figure: charts.Figure
    moves: list[tuple[int, float]]


@dataclass(frozen=True)
class Overview:
    run: OpenRun
    assessment: Assessment | None
    moments: list[moments.Moment]
    market: Market | None

    def asset(self, symbol: str) -> Asset:
        file = self.run.file
        upsets, extremes = spans.upsets(file, symbol)
        marks = [*self.moments, *extremes, *(self.assessment.marks if self.assessment else ())]
        points = series.prices(file, symbol)
        figure = charts.market(points, marks, moments.regimes(file), upsets)
        figure = charts.dated(figure, [point.tick for point in points], series.dates(file))
        return Asset(symbol, figure, series.sharpest_moves(file, symbol, MAX_MOVES))


def show(request: Request) -> Response:
    with opened(request) as run:
        whole, asset = overview(run), None
        if whole.market:
            quotes = whole.market.quotes
            most_moved = (
                max(quotes, key=lambda quote: abs(quote.change)) if run.summary.status in FINISHED else quotes[0]
            )
            wanted = next((quote for quote in quotes if quote.symbol == request.query_params.get("symbol")), most_moved)
            asset = whole.asset(wanted.symbol)
        return run_page(request, "overview.html", run, whole=whole, shown=asset)


def current_stamp(request: Request) -> Response:
    return PlainTextResponse(run_stamp(request, request.app.state.library.run(request.path_params["run"])))


def overview(run: OpenRun) -> Overview:
    file, stride, market = run.file, run.summary.ticks // MAX_MARKS + 1, None
    if run.market:
        fortunes = series.fortunes(file)
        quotes = series.quotes(file, run.summary.ticks, since=0)
        market = Market(quotes, fortunes, charts.roles(fortunes), cost_report(file), _narrative(run))
    return Overview(run, _assessed(run, stride), moments.overview(file, stride), market)


def _assessed(run: OpenRun, stride: int) -> Assessment | None:
    """Kept for the run that was last shown, whose reader is likely to look at each of its assets."""
    key = run.file.folder, run.stamp
    if not run.stamp or (found := _LAST_ASSESSED.get(key)) is None:
        found = assess(run.file, stride)
        _LAST_ASSESSED.clear()
        _LAST_ASSESSED[key] = found
    return found


def _narrative(run: OpenRun) -> str | None:
    """Writing it takes a pass over every trade, so the artifact is read where there is one."""
    if run.summary.status not in FINISHED:
        return None
    if holds(run.file.folder, "narrative.md"):
        with (run.file.folder / "narrative.md").open(encoding="utf-8", errors="replace") as saved:
            text = saved.read(MAX_NARRATIVE_BYTES)
    elif run.summary.trades <= MAX_TRADES_TO_NARRATE:
        text = narrative(run.file, risk_report(run.file))
    else:
        return None
    return text.partition("\n\n")[2]  # without its title
