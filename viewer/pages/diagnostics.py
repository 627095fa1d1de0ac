"""How the market as a whole behaved."""

import contextlib

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ...reports.diagnostics.report import Diagnostics, diagnose
from ...reports.risk import RiskReport
from ...runtime.reports.summary import FINISHED
from ..library import holds
from ..rendering import OpenRun, opened, run_page

MAX_TRADES_TO_DIAGNOSE = 100_000
MAX_RISK_BYTES = 2**25


def show(request: Request) -> Response:
    with opened(request) as run:
        if not run.market:
            raise HTTPException(404, f"{run.name} is a run of another workflow. Only a market has diagnostics.")
        return run_page(request, "diagnostics.html", run, found=diagnostics_of(run))


def diagnostics_of(run: OpenRun, *, patient: bool = False) -> Diagnostics | None:
    """They take a pass over every trade, so a large run's come from its artifact, or only to a `patient` caller."""
    if run.summary.trades <= MAX_TRADES_TO_DIAGNOSE:
        return diagnose(run.file)
    if run.summary.status in FINISHED and holds(run.file.folder, "risk.json"):
        with (run.file.folder / "risk.json").open("rb") as saved, contextlib.suppress(ValidationError):
            return RiskReport.model_validate_json(saved.read(MAX_RISK_BYTES)).diagnostics
    return diagnose(run.file) if patient else None
