"""Committees' votes, what their overseers made of them, and what turned out to be right."""

from starlette.requests import Request
from starlette.responses import Response

from ...reports.committee import cases_of
from ..query import PAGE, number, paged_by_tick
from ..rendering import opened, run_page


def show(request: Request) -> Response:
    with opened(request) as run:
        most = number(request, "skip") + PAGE + 1
        cases = cases_of(run.file, number(request, "start", 1), most) if run.has_committee else []
        return run_page(request, "committee.html", run, cases=paged_by_tick(request, cases))
