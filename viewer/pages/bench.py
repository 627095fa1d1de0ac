"""A bench's scorecard, and its runs."""

from starlette.requests import Request
from starlette.responses import Response

from ..rendering import page


def show(request: Request) -> Response:
    return page(request, "bench.html")
