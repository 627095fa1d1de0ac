"""The viewer's routes, and its answer when something goes wrong."""

import contextlib
import secrets
from collections.abc import AsyncIterator
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route

from ..checkpoints.errors import DamagedRunError, InputError, TickgraphError
from .assets import assets
from .guard import RequestGuard
from .library import Library
from .pages import (
    approvals,
    bench,
    compare,
    crashtest,
    episode,
    exam,
    gate,
    leaderboard,
    notes,
    overview,
    runs,
    sweep,
    tick,
    turn,
    violations,
)
from .rendering import page
from .resuming import Resumer
from .score_cache import ScoreCache
from .standalone import report


def create_app(*folders: Path) -> Starlette:
    """Return the viewer of what is in some folders. A browser must show `app.state.token` before it may write."""
    routes = [
        Route("/", runs.show),
        Route("/stamp", runs.current_stamp),
        Route("/static/{name}", _static),
        Route("/benches/{bench}", bench.show),
        Route("/benches/{bench}/stamp", bench.current_stamp),
        Route("/sweeps/{sweep}", sweep.show),
        Route("/sweeps/{sweep}/stamp", sweep.current_stamp),
        Route("/crashtests/{test}", crashtest.show),
        Route("/leaderboard", leaderboard.show),
        Route("/leaderboard/stamp", leaderboard.current_stamp),
        Route("/gate", gate.show),
        Route("/gate/{task}/{episode}", gate.show_episode),
        Route("/exams/{exam}", exam.show),
        Route("/exams/{exam}/stamp", exam.current_stamp),
        Route("/exams/{exam}/{task}/{episode}", episode.show),
        Route("/runs/{run}", overview.show),
        Route("/runs/{run}/stamp", overview.current_stamp),
        Route("/runs/{run}/report", _report),
        Route("/runs/{run}/compare", compare.show),
        Route("/runs/{run}/compare/stamp", compare.current_stamp),
        Route("/runs/{run}/ticks", tick.go_to),
        Route("/runs/{run}/ticks/{tick:int}", tick.show),
        Route("/runs/{run}/ticks/{tick:int}/turns/{agent:path}", turn.show),
        Route("/runs/{run}/turns", turn.search),
        Route("/runs/{run}/violations", violations.show),
        Route("/runs/{run}/violations/step", violations.step),
        Route("/runs/{run}/approvals", approvals.show),
        Route("/runs/{run}/approvals", approvals.answer, methods=["POST"]),
        Route("/runs/{run}/notes", notes.show),
        Route("/runs/{run}/notes", notes.write, methods=["POST"]),
        Route("/runs/{run}/{tab}", overview.show_tab),
    ]
    handlers = dict.fromkeys([HTTPException, TickgraphError, Exception], _explain)
    app = Starlette(
        routes=routes, middleware=[Middleware(RequestGuard)], exception_handlers=handlers, lifespan=_lifespan
    )
    app.state.library, app.state.token = Library(*folders), secrets.token_urlsafe(24)
    app.state.resumer, app.state.scores = Resumer(), ScoreCache()
    return app


@contextlib.asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[None]:
    try:
        yield
    finally:
        await run_in_threadpool(app.state.resumer.close)


def _static(request: Request) -> Response:
    if (path := assets().get(request.path_params["name"])) is None:
        raise HTTPException(404)
    return FileResponse(path, headers={"Cache-Control": "max-age=31536000, immutable"})


def _report(request: Request) -> Response:
    folder = request.app.state.library.run(request.path_params["run"])
    name = quote(f"{folder.name}.html", errors="replace")
    return HTMLResponse(report(folder), headers={"Content-Disposition": f"attachment; filename*=UTF-8''{name}"})


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=status, detail=message):
            title = HTTPStatus(status).phrase.capitalize()
            message = "The viewer has no such page." if message == HTTPStatus(status).phrase else message
        case DamagedRunError():
            status, title, message = 500, "This file is damaged", str(error)
        case InputError():
            status, title, message = 400, "That cannot be used", str(error)
        case TickgraphError():
            status, title, message = 503, "The run cannot be reached", str(error)
        case _:
            status, title = 500, "The viewer has a bug"
            message = f"Unexpected {type(error).__name__}. The terminal that runs tickgraph view shows the traceback."
    name = request.path_params.get("run")
    name = name if status < 500 and name in request.app.state.library.runs() else None
    form = getattr(request.state, "form", {})
    typed = {key: text for key, text in form.items() if text and (key in ("text", "note") or key.startswith("edit."))}
    is_gone = status in (404, 409)  # and its form with it
    return page(request, "error.html", status, title=title, message=message, name=name, typed=typed, is_gone=is_gone)
