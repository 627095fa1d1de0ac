"""A sweep: its arms, their paired differences from the first, and its runs."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...checkpoints.errors import DamagedRunError
from ..library import SWEEP
from ..links import address
from ..query import changed, paged
from ..rendering import page
from ..watching import Watch
from .runs import RunEntry, entries, runs_stamp

if TYPE_CHECKING:
    from ...evals.sweep.report import Sweep, SweepRun


def show(request: Request) -> Response:
    """Show the results as the sweep last wrote them, and its runs as they stand now."""
    from ...evals.sweep.tables import figure  # the statistics are slow to import

    library, name = request.app.state.library, request.path_params["sweep"]
    watch = Watch(address("sweeps", name, "stamp"), _stamp(request), changed(request))
    folder = library.sweep(name)
    sweep = _read(folder / SWEEP)
    found = {entry.folder.relative_to(folder).as_posix(): entry for entry in entries(request, library.runs_in(folder))}
    recorded = {f"{run.arm}/seed-{run.seed}": run for run in sweep.runs}
    moved = {path for path, entry in found.items() if _has_moved(entry, recorded.get(path))}
    others, wanted = sweep.arms[1:], request.query_params.get("arm")
    return page(
        request,
        "sweep.html",
        watch=watch,
        name=name,
        sweep=sweep,
        chosen=next((arm for arm in others if arm.name == wanted), others[0] if others else None),
        runs=paged(request, [run for run in sweep.runs if wanted in (None, run.arm)]),
        found=found,
        moved=moved,
        figure=figure,
    )


def current_stamp(request: Request) -> Response:
    """Return the stamp that a sweep's page polls."""
    return PlainTextResponse(_stamp(request))


def _stamp(request: Request) -> str:
    folder = request.app.state.library.sweep(request.path_params["sweep"])
    return runs_stamp(request, request.app.state.library.runs_in(folder), folder / SWEEP)


def _has_moved(now: RunEntry, recorded: "SweepRun | None") -> bool:
    """Return whether a run is no longer as the sweep's report found it. The report's `failed` is its own verdict."""
    if recorded is None:
        return False
    return now.summary.digest != recorded.digest or recorded.status not in ("failed", now.summary.status)


def _read(path: Path) -> "Sweep":
    from ...evals.sweep.report import Sweep

    try:
        return Sweep.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        advice = "To write it again, repeat the sweep command."
        raise DamagedRunError(f"{path} cannot be read as a sweep's report. {advice}") from error
