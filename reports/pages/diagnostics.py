"""How the market as a whole behaved."""

import contextlib

from pydantic import ValidationError
from starlette.requests import Request

from ...runtime.reports.summary import FINISHED
from ...viewer.additions import Pages, Sections, Tab
from ...viewer.library import holds
from ...viewer.open_run import OpenRun
from ...viewer.score_cache import Scoring
from ..diagnostics.report import Diagnostics, diagnose
from ..risk import RiskReport

MAX_TRADES_TO_DIAGNOSE = 100_000
MAX_RISK_BYTES = 2**25


def _show_diagnostics(request: Request, run: OpenRun) -> Sections:
    return Sections("diagnostics.html", {"found": _if_quick(run)})


class DiagnosticsPages(Pages):
    """The tab of bubbles, crashes, liquidity, herding and stylised facts, and their part of the report."""

    tabs = (Tab("Diagnostics", "diagnostics", _show_diagnostics, after="Overview"),)

    def report(self, run: OpenRun, scoring: Scoring | None) -> Sections:
        return Sections("diagnostics.html", {"found": _if_quick(run) or diagnose(run.file)})


def _if_quick(run: OpenRun) -> Diagnostics | None:
    """They take a pass over every trade, so a large run has them only if they are in its artifact."""
    if run.summary.trades <= MAX_TRADES_TO_DIAGNOSE:
        return diagnose(run.file)
    if run.summary.status in FINISHED and holds(run.file.folder, "risk.json"):
        with (run.file.folder / "risk.json").open("rb") as saved, contextlib.suppress(ValidationError):
            return RiskReport.model_validate_json(saved.read(MAX_RISK_BYTES)).diagnostics
    return None
