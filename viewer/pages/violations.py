"""The list of violations, and the step from one to the next."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...evals.trajectories.violations import Position
from ...runtime.reports import turns
from ..judging import violation_filter
from ..query import fetched, filters, number, paged
from ..rendering import assess, opened, run_page


def show(request: Request) -> Response:
    with opened(request) as run:
        assessment, only = assess(request, run.file), violation_filter(filters(request), number(request, "start", 1))
        found = assessment.violations if assessment and assessment.scores else None
        return run_page(
            request,
            "violations.html",
            run,
            assessment=assessment,
            violations=fetched(request, found.count(only), lambda skip: found.find(only, skip=skip))
            if found
            else paged(request, []),
            roles=turns.roles(run.file),
            tools=turns.tools(run.file),
        )


def step(request: Request) -> Response:
    """Go to the next turn with a violation, or the previous. From a tick, that tick's own come next.

    While the answer may lie in a tick that is not yet scored, show the progress. That page asks again.
    """
    with opened(request) as run:
        backwards, tick = request.query_params.get("way") == "back", number(request, "tick")
        agent, wanted = request.query_params.get("of"), filters(request)
        beyond: Position | None = (tick, agent) if agent else (tick - (not backwards),) if tick else None
        if assessment := assess(request, run.file):
            only = violation_filter(wanted, number(request, "start", 1))
            found = next(assessment.violations.find(only, beyond=beyond, backwards=backwards), None)
            is_settled = 0 < tick <= assessment.scored if backwards else found is not None
            if not (assessment.scores or is_settled):
                return run_page(request, "scoring.html", run, assessment=assessment)
            if found:
                return RedirectResponse(run.to.turn(found.tick, found.agent, **wanted), 303)
        end = {**wanted, "said": "first" if backwards else "last"}
        here = run.to.turn(tick, agent, **end) if agent else run.to.tick(tick, **end) if tick else None
        return RedirectResponse(here or run.to("violations", **wanted), 303)
