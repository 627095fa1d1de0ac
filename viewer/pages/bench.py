"""A bench's scorecard, and its runs."""

from pathlib import Path

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response

from ...checkpoints.errors import DamagedRunError
from ...evals.bench.scorecard import Scorecard
from ..library import SCORECARD
from ..rendering import page
from .runs import entries, listed


def show(request: Request) -> Response:
    library, name = request.app.state.library, request.path_params["bench"]
    folder = library.bench(name)
    card = _read(folder / SCORECARD)
    runs = {run: place for run, place in library.runs().items() if folder in place.parents}
    cases = {place.relative_to(folder).as_posix(): run for run, place in runs.items()}
    return page(request, "bench.html", name=name, card=card, cases=cases, runs=listed(request, entries(runs)))


def _read(path: Path) -> Scorecard:
    try:
        return Scorecard.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        advice = "To write it again, repeat the bench command with this folder as --out."
        raise DamagedRunError(f"{path} cannot be read as a scorecard. {advice}") from error
