"""All the notes on a run, and the writing and deleting of one."""

from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ..conversation import askers
from ..guard import authorised_form
from ..notes import add_note, delete_note, notes
from ..open_run import opened
from ..query import ONCE, paged, whole
from ..rendering import run_page


def show(request: Request) -> Response:
    """Return a page of a run's notes."""
    with opened(request) as run:
        return run_page(request, "notes.html", run, notes=paged(request, notes(run.file)))


async def write(request: Request) -> Response:
    """Add or delete the note that a form names, and redirect to its tick or turn."""
    return await run_in_threadpool(_write, request, await authorised_form(request))


def _write(request: Request, form: dict[str, str]) -> Response:
    with opened(request) as run:
        if form.get("created") not in (None, str(run.summary.created)):
            raise HTTPException(409, "Another run has taken the place of the one on that page. Nothing was changed.")
        tick, agent = run.known_tick(whole(form.get("tick", ""), "tick")), form.get("of") or None
        if agent and not run.turns.record_of(tick, agent) and agent not in askers(run.file, tick):
            raise HTTPException(404, f"No agent called {agent} took a turn in tick {tick:,}. Nothing was changed.")
    if "delete" in form:
        delete_note(run.file.folder, whole(form["delete"], "note"))
    else:
        add_note(run.file.folder, tick, agent, form.get("text", ""))
    kept = {name: value for name, value in parse_qsl(form.get("query", "")) if name not in ONCE}
    kept |= {} if "delete" in form else {"said": "noted"}
    return RedirectResponse((run.to.turn(tick, agent, **kept) if agent else run.to.tick(tick, **kept)) + "#notes", 303)
