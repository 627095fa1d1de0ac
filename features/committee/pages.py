"""Committees' votes, what their overseers made of them, and what turned out to be right."""

from typing import Any

from starlette.requests import Request

from ...runtime.approvals import Approvals
from ...viewer.additions import Lane, Pages, Sections, Tab
from ...viewer.open_run import OpenRun
from ...viewer.query import PAGE, fetched, number
from . import ESCALATION
from .records import case_count, cases_of, has_committee


def _show_cases(request: Request, run: OpenRun) -> Sections:
    first = number(request, "start", 1)
    cases = fetched(request, case_count(run.file, first), lambda skip: cases_of(run.file, first, PAGE, skip))
    answers = {
        (asked.tick, asked.subject): (asked, answer) for asked, answer in Approvals(run.file).decided(ESCALATION)
    }
    return Sections("committee.html", {"cases": cases, "answers": answers})


class CommitteePages(Pages):
    """The tab of a committee's cases, and the words for its events and its question."""

    tabs = (Tab("Committee", "committee", _show_cases, has_committee),)
    lanes = dict.fromkeys(["committee", "outcome"], Lane("Committee"))
    reasons = {ESCALATION: "The committee's overseer found this vote unreliable, and spent a review on it."}

    def describe(self, kind: str, data: dict[str, Any]) -> str | None:
        match kind, data:
            case "committee", {"votes": votes, "oversight": oversight, "action": action, "symbol": symbol}:
                cast = ", ".join(vote["action"] for vote in votes)
                return f"Voted {cast}; the overseer chose to {oversight}: {action} {symbol}"
            case "outcome", {"decided_in": tick, "action": action, "label": label, "change": change}:
                return f"Tick {tick} chose {action}; after a move of {change:+.2f}%, {label} was right"
        return None
