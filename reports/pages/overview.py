"""The market as a whole: its assets' charts, the profit of each role, and the narrative."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...runtime.approvals import Question
from ...runtime.reports.summary import FINISHED
from ...viewer.additions import Sections
from ...viewer.charts import SERIES_COLOURS, Figure, line, stacked, thinned
from ...viewer.events import events_of_run, merged
from ...viewer.library import holds
from ...viewer.open_run import OpenRun
from ...viewer.score_cache import Scoring
from .. import series
from ..narrative import narrative
from ..risk import risk_report
from .price_chart import price_chart

MAX_ASSETS = 12
MAX_MOVES = 5
MAX_NARRATIVE_BYTES = 2**20
MAX_TRADES_TO_NARRATE = 50_000
RECENT_TICKS = 20


class ChartedAsset(NamedTuple):
    """An asset's last quote, its chart, and the ticks of its sharpest moves with their sizes."""

    quote: series.ClosingQuote
    figure: Figure
    moves: list[tuple[int, float]]


def one_asset(run: OpenRun, scoring: Scoring | None, symbol: str | None) -> Sections:
    """Return the overview's sections. Unless a symbol is named, a finished run charts the asset that moved most."""
    quotes = series.quotes(run.file, run.summary.ticks, since=0)
    usual = max(quotes, key=lambda quote: abs(quote.change)) if run.summary.status in FINISHED else quotes[0]
    shown = next((quote for quote in quotes if quote.symbol == symbol), usual)
    return _sections(run, scoring, quotes, [shown])._replace(pinned={"symbol": shown.symbol})


def every_asset(run: OpenRun, scoring: Scoring | None) -> Sections:
    """Return the same sections for the standalone report, with a chart for each of the first assets."""
    quotes = series.quotes(run.file, run.summary.ticks, since=0)
    return _sections(run, scoring, quotes, quotes[:MAX_ASSETS])


def beside_question(run: OpenRun, question: Question) -> Sections:
    """Return the recent quotes, and the chart of the asset that a question mentions, or else of the first."""
    since = max(run.summary.ticks - RECENT_TICKS, 0)
    quotes, mentioned = series.quotes(run.file, run.summary.ticks, since), question.summary.replace(";", " ").split()
    symbol = next((quote for quote in quotes if quote.symbol in mentioned), quotes[0]).symbol
    figure = price_chart(run, symbol, events_of_run(run))
    return Sections("market_question.html", {"quotes": quotes, "since": since, "symbol": symbol, "figure": figure})


def charts(run: OpenRun) -> dict[str, Callable[[OpenRun], Figure]]:
    """Return the functions that draw the overview's charts one by one: each asset's, and that of the roles' profit."""

    def of_asset(symbol: str, run: OpenRun) -> Figure:
        return price_chart(run, symbol, events_of_run(run))

    assets = {f"price.{quote.symbol}": partial(of_asset, quote.symbol) for quote in series.quotes(run.file, 0, since=0)}
    return {**assets, "profit": lambda run: _roles_chart(series.profit_by_role(run.file))}


def _sections(
    run: OpenRun, scoring: Scoring | None, quotes: list[series.ClosingQuote], charted: list[series.ClosingQuote]
) -> Sections:
    events = [*events_of_run(run), *merged(run, scoring.lines() if scoring else [])]
    roles = series.profit_by_role(run.file)
    assets = [
        ChartedAsset(
            quote, price_chart(run, quote.symbol, events), series.sharpest_moves(run.file, quote.symbol, MAX_MOVES)
        )
        for quote in charted
    ]
    values = {
        "quotes": quotes,
        "assets": assets,
        "roles": roles,
        "roles_figure": _roles_chart(roles),
        "narrative": _narrative(run),
        "scoring": scoring,
    }
    return Sections("market_overview.html", values)


def _roles_chart(roles: dict[str, series.RoleProfit]) -> Figure:
    pnl, drawdown = [], []
    for i, (role, own) in enumerate(roles.items()):
        colour, group = f"--series-{i % SERIES_COLOURS}", {"legendgroup": str(i)}
        pnl.append(line(role, own.ticks, own.pnl, colour) | group)
        falls = [-fall for fall in own.drawdown]
        drawdown.append(line(role, own.ticks, falls, colour, width=1.2) | group | {"showlegend": False})
    figure = stacked(
        max((own.ticks[-1] for own in roles.values()), default=0),
        (200, {"title": {"text": "P&amp;L"}, "hoverformat": "+,.2f"}, pnl),
        (100, {"title": {"text": "Drawdown"}, "tickformat": ".2~%", "hoverformat": ".2%", "nticks": 4}, drawdown),
    )
    return figure | {"cuts": thinned(min((own.ticks for own in roles.values()), key=len, default=[]))}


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
