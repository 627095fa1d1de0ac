"""A sweep: its arms, their paired differences from the first, and its runs."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response

from ...checkpoints.errors import DamagedRunError
from ..library import SWEEP
from ..query import paged
from ..rendering import page

if TYPE_CHECKING:
    from ...evals.sweep.report import Sweep


def show(request: Request) -> Response:
    from ...evals.sweep.tables import figure  # the statistics are slow to import

    library, name = request.app.state.library, request.path_params["sweep"]
    folder = library.sweep(name)
    sweep = _read(folder / SWEEP)
    found = {
        place.relative_to(folder).as_posix(): run for run, place in library.runs().items() if folder in place.parents
    }
    others, wanted = sweep.arms[1:], request.query_params.get("arm")
    chosen = next((arm for arm in others if arm.name == wanted), others[0] if others else None)
    runs = [run for run in sweep.runs if wanted in (None, run.arm)]
    context = {"sweep": sweep, "chosen": chosen, "runs": paged(request, runs), "found": found, "figure": figure}
    return page(request, "sweep.html", 200, name=name, **context)


def _read(path: Path) -> "Sweep":
    from ...evals.sweep.report import Sweep

    try:
        return Sweep.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        advice = "To write it again, repeat the sweep command."
        raise DamagedRunError(f"{path} cannot be read as a sweep's report. {advice}") from error
