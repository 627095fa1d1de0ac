"""The market's additions to the viewer. Those of its features follow as `MarketPages.parts`."""

import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from starlette.requests import Request

from ...checkpoints.runfile import RunFile
from ...evals.compare.two_runs import Comparison
from ...runtime.approvals import Question
from ...scenarios.feature import features
from ...viewer.additions import Pages, Sections
from ...viewer.charts import Figure
from ...viewer.open_run import OpenRun
from ...viewer.score_cache import Scoring
from . import compare, overview, wording
from .diagnostics import DiagnosticsPages
from .tick import orders_of_turn, trading_in_tick
from .turn_index import MarketTurnIndex


class MarketPages(Pages):
    """Prices, books, orders and profit, and the words for the market's events and questions."""

    parts = (DiagnosticsPages(), *(pkgutil.resolve_name(each.pages)() for each in features() if each.pages))
    lanes = wording.LANES
    reasons = wording.REASONS
    filters = ("symbol", "verdict")
    example_change = "risk.max_leverage=1"
    turn_index = MarketTurnIndex

    def describe(self, kind: str, data: dict[str, Any]) -> str | None:
        return wording.describe(kind, data)

    def charts(self, run: OpenRun) -> Mapping[str, Callable[[OpenRun], Figure]]:
        return overview.charts(run)

    def overview(self, request: Request, run: OpenRun, scoring: Scoring | None) -> Sections:
        return overview.one_asset(run, scoring, request.query_params.get("symbol"))

    def report(self, run: OpenRun, scoring: Scoring | None) -> Sections:
        return overview.every_asset(run, scoring)

    def question(self, run: OpenRun, question: Question) -> Sections | None:
        return overview.beside_question(run, question) if run.summary.ticks else None

    def tick(self, request: Request, run: OpenRun, tick: int) -> Sections:
        return trading_in_tick(request, run, tick)

    def turn(self, run: OpenRun, tick: int, agent: str) -> Sections:
        return orders_of_turn(run, tick, agent)

    def compare(self, request: Request, run: OpenRun, other: RunFile, result: Comparison) -> Sections:
        return compare.both_runs(other, run.file, result, request.query_params.get("symbol", ""))
