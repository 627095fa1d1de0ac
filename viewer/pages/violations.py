"""The list of violations, and the step from one to the next."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...evals.trajectories.scores import Violation
from ...evals.trajectories.violations import Position
from ..open_run import opened
from ..query import fetched, number, paged
from ..rendering import run_page
from ..score_cache import score_run, violation_filter


def show(request: Request) -> Response:
    """Return a page of the violations that match the filters, once the run is scored."""
    with opened(request) as run:
        scoring, only = score_run(request, run), violation_filter(run.filters, number(request, "start", 1))
        shown = paged(request, list[Violation]())
        if scoring and scoring.scores:
            found = scoring.violations
            shown = fetched(request, found.count(only), lambda skip: found.find(only, skip=skip))
        return run_page(request, "violations.html", run, scoring=scoring, violations=shown)


def step(request: Request) -> Response:
    """Go to the next turn with a violation, or the previous. From a tick, that tick's own come next.

    While the answer may lie in a tick that is not yet scored, show the progress. That page asks again.
    """
    with opened(request) as run:
        backwards, tick = request.query_params.get("way") == "back", number(request, "tick")
        agent, wanted = request.query_params.get("of"), run.filters
        beyond: Position | None = (tick, agent) if agent else (tick - (not backwards),) if tick else None
        if scoring := score_run(request, run):
            only = violation_filter(wanted, number(request, "start", 1))
            found = next(scoring.violations.find(only, beyond=beyond, backwards=backwards), None)
            is_settled = 0 < tick <= scoring.scored if backwards else found is not None
            if not (scoring.scores or is_settled):
                return run_page(request, "scoring.html", run, scoring=scoring)
            if found:
                return RedirectResponse(run.to.turn(found.tick, found.agent, **wanted), 303)
        end = {**wanted, "said": "first" if backwards else "last"}
        here = run.to.turn(tick, agent, **end) if agent else run.to.tick(tick, **end) if tick else None
        return RedirectResponse(here or run.to("violations", **wanted), 303)
