"""The list of violations, and the step from one to the next."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...evals.violations import Position
from ...reports import turns
from ..judging import find_violations, is_small, violation_filter
from ..query import filters, number, paged_by_tick
from ..rendering import opened, run_page


def show(request: Request) -> Response:
    with opened(request) as run:
        found = find_violations(run.file, violation_filter(filters(request), number(request, "start", 1)))
        return run_page(
            request,
            "violations.html",
            run,
            violations=paged_by_tick(request, found),
            thorough=is_small(run.file),
            roles=turns.roles(run.file),
            tools=turns.tools(run.file),
        )


def step(request: Request) -> Response:
    """To the next turn with a violation, or the previous. From a tick, that tick's own come next."""
    with opened(request) as run:
        backwards, tick = request.query_params.get("way") == "back", number(request, "tick")
        agent, wanted = request.query_params.get("of"), filters(request)
        beyond: Position | None = (tick, agent) if agent else (tick - (not backwards),) if tick else None
        if found := next(find_violations(run.file, violation_filter(wanted, 1), beyond, backwards), None):
            return RedirectResponse(run.to.turn(found.tick, found.agent, **wanted), 303)
        end = {**wanted, "said": "first" if backwards else "last"}
        here = run.to.turn(tick, agent, **end) if agent else run.to.tick(tick, **end) if tick else None
        return RedirectResponse(here or run.to("violations", **wanted), 303)
