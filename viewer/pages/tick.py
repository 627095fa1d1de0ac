"""One tick: its way through the graph, who acted, and what came of it."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...evals.trajectories.scores import Violation
from ...evals.trajectories.violations import Violations
from ...runtime.reports.turns import Search
from ...runtime.rubric import rubric_of
from ..conversation import askers
from ..diagram import path_of
from ..events import events_of_tick
from ..ledger import effects_of_tick, ledger_tables
from ..notes import notes
from ..open_run import OpenRun, opened
from ..query import ROWS, Page, fetched, filters, number, paged
from ..rendering import run_page
from ..score_cache import violation_filter

MAX_VISITS = 200


def show(request: Request) -> Response:
    """Return the page of a tick."""
    with opened(request) as run:
        file, tick = run.file, run.known_tick(request.path_params["tick"])
        search, path = Search(**filters(request, Search._fields)), path_of(file, tick)
        tables = ledger_tables(file, tick) if tick <= run.summary.ticks else []
        return run_page(
            request,
            "tick.html",
            run,
            run.sections(lambda part: part.tick(request, run, tick)),
            tick=tick,
            path=path,
            visits=paged(request, path.visits, "visits", MAX_VISITS),
            events=paged(request, events_of_tick(run, tick), "events", ROWS),
            violations=_violations(request, run, tick),
            turns=paged(request, list(run.turns.find(search, tick, tick)), "turns", ROWS),
            askers=askers(file, tick),
            roles=run.turns.roles(tick, tick),
            tools=run.turns.tools(tick, tick),
            effects=paged(request, effects_of_tick(file, tick), "effects", ROWS),
            tables=[
                (table, fetched(request, table.total(), table.rows, f"rows.{table.name}", ROWS)) for table in tables
            ],
            notes=notes(file, tick),
        )


def go_to(request: Request) -> Response:
    """Redirect to the tick that is nearest to the one in the query, or to the turn in it of the agent `of`."""
    with opened(request) as run:
        nearest = min(max(number(request, "tick", 1), 1), run.last_tick)
        if agent := request.query_params.get("of"):
            return RedirectResponse(run.to.turn(nearest, agent, **run.filters), 303)
        return RedirectResponse(run.to.tick(nearest, **run.filters), 303)


def _violations(request: Request, run: OpenRun, tick: int) -> Page[Violation] | None:
    with run.if_possible():
        found = Violations.in_ticks(run.file, rubric_of(run.file), tick, tick)
        only = violation_filter(run.filters)
        return fetched(request, found.count(only), lambda skip: found.find(only, skip=skip), "violations", ROWS)
    return None
