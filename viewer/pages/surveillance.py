"""Surveillance's alerts and score, and agents' messages."""

from starlette.requests import Request
from starlette.responses import Response

from ...reports.alerts import alerts, messages
from ...reports.surveillance import surveillance_report
from ..query import PAGE, number, paged_by_tick
from ..rendering import opened, run_page


def show_alerts(request: Request) -> Response:
    with opened(request) as run:
        score = surveillance_report(run.file) if run.market else None
        raised = alerts(run.file, *_wanted(request)) if score else []
        return run_page(request, "alerts.html", run, score=score, alerts=paged_by_tick(request, raised))


def show_messages(request: Request) -> Response:
    with opened(request) as run:
        sent = messages(run.file, *_wanted(request)) if run.market else []
        return run_page(request, "messages.html", run, messages=paged_by_tick(request, sent))


def _wanted(request: Request) -> tuple[int, int]:
    return number(request, "start", 1), number(request, "skip") + PAGE + 1
