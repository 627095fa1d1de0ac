"""Surveillance's alerts and score, and agents' messages."""

from starlette.requests import Request
from starlette.responses import Response

from ...reports.alerts import message_count, messages
from ...reports.containments import accusations
from ...reports.surveillance import surveillance_report
from ..query import PAGE, fetched, number, paged
from ..rendering import opened, run_page


def show_alerts(request: Request) -> Response:
    with opened(request) as run:
        score, first = surveillance_report(run.file) if run.market else None, number(request, "start", 1)
        raised = [each for each in accusations(run.file) if each.alert.tick >= first] if run.market else []
        raised.sort(key=lambda each: each.fate != "waiting")
        return run_page(request, "alerts.html", run, score=score, alerts=paged(request, raised))


def show_messages(request: Request) -> Response:
    with opened(request) as run:
        first = number(request, "start", 1)
        total = message_count(run.file, first) if run.market else 0
        sent = fetched(request, total, lambda skip: messages(run.file, first, PAGE, skip))
        return run_page(request, "messages.html", run, messages=sent)
