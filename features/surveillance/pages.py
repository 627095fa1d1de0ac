"""Surveillance's alerts, with their evidence and what became of them, and its score."""

from typing import Any

from starlette.requests import Request

from ...checkpoints.runfile import RunFile
from ...runtime.approvals import Question
from ...runtime.reports.cuts import cut
from ...runtime.settings.changes import stored_eras
from ...viewer.additions import Lane, Pages, Sections, Tab
from ...viewer.formats import words
from ...viewer.open_run import OpenRun
from ...viewer.query import number, paged
from ...viewer.score_cache import Scoring
from .alert_outcomes import AlertOutcome, alert_outcomes
from .alerts import evidence_in_words
from .nodes import MOST_LISTED
from .score import surveillance_report

MAX_IN_REPORT = 100


def _show_alerts(request: Request, run: OpenRun) -> Sections:
    first = number(request, "start", 1)
    raised = [each for each in _waiting_first(run.file) if each.alert.tick >= first]
    return _sections(score=surveillance_report(run.file), alerts=paged(request, raised))


def _has_surveillance(file: RunFile) -> bool:
    return any(era.get("surveillance") for era in stored_eras(file).values())


class SurveillancePages(Pages):
    """The tab of alerts, their part of the report, and the evidence in a question about a containment."""

    tabs = (Tab("Alerts", "alerts", _show_alerts, _has_surveillance),)
    lanes = {
        "alert": Lane("Alert", "warn", "diamond", "--warn"),
        "contained": Lane("Contained", "bad", "square-x-open", "--bad"),
    }
    reasons = {"containment": "Surveillance has raised an alert, and the scenario sets surveillance.approval."}

    def describe(self, kind: str, data: dict[str, Any]) -> str | None:
        match kind, data:
            case "alert", {"scheme": scheme, "symbol": symbol, "evidence": evidence}:
                return f"Accused of {words(scheme)} in {symbol}: {evidence_in_words(evidence)}"
            case "contained", {"scheme": scheme, "symbol": symbol}:
                return f"Contained for {words(scheme)} in {symbol}"
        return None

    def report(self, run: OpenRun, scoring: Scoring | None) -> Sections:
        return _sections(score=surveillance_report(run.file), alerts=cut(_waiting_first(run.file), MAX_IN_REPORT))

    def question(self, run: OpenRun, question: Question) -> Sections | None:
        has_evidence = question.kind == "containment" and isinstance(question.details.get("evidence"), dict)
        return _sections(question=question) if has_evidence else None


def _waiting_first(file: RunFile) -> list[AlertOutcome]:
    return sorted(alert_outcomes(file), key=lambda each: each.state != "waiting")


def _sections(**values: object) -> Sections:
    return Sections("surveillance.html", {"most_evidence": MOST_LISTED, **values})
