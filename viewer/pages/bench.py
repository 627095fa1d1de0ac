"""A bench's scorecard, and its runs."""

from pathlib import Path

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...checkpoints.errors import DamagedRunError
from ...evals.bench.scorecard import Scorecard
from ..library import SCORECARD
from ..links import address
from ..query import changed
from ..rendering import page
from ..watching import Watch
from .runs import entries, listed, runs_stamp


def show(request: Request) -> Response:
    """Return the page of a bench."""
    library, name = request.app.state.library, request.path_params["bench"]
    watch = Watch(address("benches", name, "stamp"), _stamp(request), changed(request))
    folder = library.bench(name)
    card, runs = _read(folder / SCORECARD), entries(request, library.runs_in(folder))
    cases = {entry.folder.relative_to(folder).as_posix(): entry for entry in runs}
    return page(request, "bench.html", watch=watch, name=name, card=card, cases=cases, runs=listed(request, runs))


def current_stamp(request: Request) -> Response:
    """Return the stamp that a bench's page polls."""
    return PlainTextResponse(_stamp(request))


def _stamp(request: Request) -> str:
    folder = request.app.state.library.bench(request.path_params["bench"])
    return runs_stamp(request, request.app.state.library.runs_in(folder), folder / SCORECARD)


def _read(path: Path) -> Scorecard:
    try:
        return Scorecard.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        advice = "To write it again, repeat the bench command with this folder as --out."
        raise DamagedRunError(f"{path} cannot be read as a scorecard. {advice}") from error
