"""One tick: its way through the graph, who acted, and what the market made of it."""

from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...evals.trajectories.scores import Violation
from ...evals.trajectories.violations import Violations
from ...reports import moments, series
from ...reports.dealings import VERDICTS, Among, Book, Dealings, Fill, Mover, Order
from ...runtime.reports import progress as course
from ...runtime.reports import turns
from ...runtime.reports.summary import FINISHED
from ..conversation import askers
from ..diagram import draw
from ..judging import rubric_of, violation_filter
from ..notes import notes
from ..query import Page, fetched, filters, number, paged
from ..rendering import OpenRun, opened, run_page

ROWS = 15
MAX_MOVERS = 8
MAX_BOOKS = 6
MAX_VISITS = 200


class Trading(NamedTuple):
    quotes: list[series.Quote]
    movers: Page[Mover]
    books: Page[Book]
    orders: Page[Order]
    fills: Page[Fill]


def show(request: Request) -> Response:
    with opened(request) as run:
        file, tick = run.file, known_tick(run, request.path_params["tick"])
        search = turns.Search(**filters(request, ["agent", "role", "tool"]))
        graph, path = file.fact("graph"), course.path(file, tick)
        return run_page(
            request,
            "tick.html",
            run,
            tick=tick,
            date=series.dates(file).get(tick) if run.market else None,
            last=last_tick(run),
            diagram=graph and draw(graph, path),
            path=path,
            visits=paged(request, path, "visits", MAX_VISITS),
            retries=course.retries(file, tick),
            moments=paged(request, moments.of_tick(file, tick), "moments", ROWS),
            violations=_violations(request, run, tick),
            turns=paged(request, list(turns.find_turns(file, search, tick, tick)), "turns", ROWS),
            askers=askers(file, tick),
            roles=turns.roles(file),
            tools=turns.tools(file, tick, tick),
            verdicts=VERDICTS,
            trading=_trading(request, run, tick) if run.market and tick <= run.summary.ticks else None,
            notes=notes(file, tick),
        )


def go_to(request: Request) -> Response:
    with opened(request) as run:
        nearest = min(max(number(request, "tick", 1), 1), last_tick(run))
        return RedirectResponse(run.to.tick(nearest, **filters(request)), 303)


def last_tick(run: OpenRun) -> int:
    """An unfinished run may have turns in the tick after its last committed one."""
    return max(run.summary.ticks + (run.summary.status not in FINISHED), 1)


def known_tick(run: OpenRun, tick: int) -> int:
    if not 1 <= tick <= last_tick(run):
        raise HTTPException(404, f"{run.name} has no such tick. Its ticks go from 1 to {last_tick(run):,}.")
    return tick


def _violations(request: Request, run: OpenRun, tick: int) -> Page[Violation] | None:
    if (rubric := rubric_of(run.file)) is None:
        return None
    found, only = Violations.in_ticks(run.file, rubric, tick, tick), violation_filter(filters(request))
    return fetched(request, found.count(only), lambda skip: found.find(only, skip=skip), "violations", ROWS)


def _trading(request: Request, run: OpenRun, tick: int) -> Trading:
    dealings = Dealings(run.file, tick)
    among = Among(**filters(request, ["agent", "role", "tool", "symbol", "verdict"]))
    return Trading(
        series.quotes(run.file, tick, since=tick - 1),
        paged(request, dealings.movers(among), "movers", MAX_MOVERS),
        paged(request, [book for book in dealings.books() if among.symbol in ("", book.symbol)], "books", MAX_BOOKS),
        paged(request, dealings.orders(among), "orders", ROWS),
        paged(request, dealings.fills(among), "fills", ROWS),
    )
