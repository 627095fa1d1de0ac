"""A run as a whole."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...evals.trajectories.scores import Split
from ...reports import moments, series, spans
from ...reports.moments import Moment
from ...reports.narrative import narrative
from ...reports.risk import risk_report
from ...runtime.reports.cost import CostReport, cost_report
from ...runtime.reports.cuts import Cut
from ...runtime.reports.summary import FINISHED
from .. import charts
from ..judging import Assessment
from ..library import holds
from ..rendering import OpenRun, assess, opened, run_page
from ..watching import run_stamp

MAX_MARKS = 300
MAX_MOVES = 5
MAX_LATEST = 20
MAX_NARRATIVE_BYTES = 2**20
MAX_TRADES_TO_NARRATE = 50_000


class Market(NamedTuple):
    quotes: list[series.Quote]
    fortunes: dict[str, series.Fortune]
    roles_figure: charts.Figure
    cost: CostReport
    narrative: str | None
    untraced: dict[str, Split]
    """The scores of roles that act without tools."""


class Asset(NamedTuple):
    symbol: str
    figure: charts.Figure
    moves: list[tuple[int, float]]


@dataclass(frozen=True)
class Overview:
    run: OpenRun
    assessment: Assessment | None
    moments: list[Moment]
    market: Market | None

    @property
    def latest(self) -> Cut[Moment]:
        """The last moments, latest first. Its total also counts the earlier ones that were merged."""
        earlier, last = self.moments[:-MAX_LATEST], self.moments[-MAX_LATEST:]
        return Cut(last[::-1], len(last) + sum(1 + moment.more for moment in earlier))

    def asset(self, symbol: str) -> Asset:
        file = self.run.file
        upsets, extremes = spans.upsets(file, symbol)
        marks = [*self.moments, *extremes, *(self.assessment.marks(_stride(self.run)) if self.assessment else ())]
        points = series.prices(file, symbol)
        figure = charts.market(points, marks, moments.regimes(file), upsets)
        figure = charts.dated(figure, [point.tick for point in points], series.dates(file))
        return Asset(symbol, figure, series.sharpest_moves(file, symbol, MAX_MOVES))


def show(request: Request) -> Response:
    with opened(request) as run:
        whole, asset = overview(run, assess(request, run.file)), None
        if whole.market:
            quotes = whole.market.quotes
            most_moved = (
                max(quotes, key=lambda quote: abs(quote.change)) if run.summary.status in FINISHED else quotes[0]
            )
            wanted = next((quote for quote in quotes if quote.symbol == request.query_params.get("symbol")), most_moved)
            asset = whole.asset(wanted.symbol)
        watch = run.watch(request, symbol=asset and asset.symbol)
        return run_page(request, "overview.html", run, 200, watch, whole=whole, shown=asset)


def current_stamp(request: Request) -> Response:
    return PlainTextResponse(run_stamp(request, request.app.state.library.run(request.path_params["run"])))


def overview(run: OpenRun, assessment: Assessment | None) -> Overview:
    file, market = run.file, None
    if assessment:
        fortunes, untraced = series.fortunes(file), assessment.violations.rubric.untraced()
        quotes = series.quotes(file, run.summary.ticks, since=0)
        market = Market(quotes, fortunes, charts.roles(fortunes), cost_report(file), _narrative(run), untraced)
    return Overview(run, assessment, moments.overview(file, _stride(run)), market)


def _stride(run: OpenRun) -> int:
    return run.summary.ticks // MAX_MARKS + 1


def _narrative(run: OpenRun) -> str | None:
    """Writing it takes a pass over every trade, so the artifact is read where there is one."""
    if run.summary.status not in FINISHED:
        return None
    if holds(run.file.folder, "narrative.md"):
        with (run.file.folder / "narrative.md").open(encoding="utf-8", errors="replace") as saved:
            text = saved.read(MAX_NARRATIVE_BYTES)
            if rest := os.fstat(saved.fileno()).st_size - len(text.encode()) if saved.read(1) else 0:
                text += f"\n\nAnother {rest:,} bytes are in narrative.md."
    elif run.summary.trades <= MAX_TRADES_TO_NARRATE:
        text = narrative(run.file, risk_report(run.file))
    else:
        return None
    return text.partition("\n\n")[2]  # without its title
