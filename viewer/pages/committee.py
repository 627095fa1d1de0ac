"""Committees' votes, what their overseers made of them, and what turned out to be right."""

from starlette.requests import Request
from starlette.responses import Response

from ...nodes.escalations import ESCALATION
from ...reports.committee import case_count, cases_of
from ...runtime.approvals import Approvals
from ..query import PAGE, fetched, number
from ..rendering import opened, run_page


def show(request: Request) -> Response:
    with opened(request) as run:
        first = number(request, "start", 1)
        total = case_count(run.file, first) if run.has_committee else 0
        cases = fetched(request, total, lambda skip: cases_of(run.file, first, PAGE, skip))
        decided = Approvals(run.file).decided()
        answers = {
            (asked.tick, asked.subject): (asked, answer) for asked, answer in decided if asked.kind == ESCALATION
        }
        return run_page(request, "committee.html", run, cases=cases, answers=answers)
