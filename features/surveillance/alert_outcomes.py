"""Surveillance's alerts with what became of each, including those whose tick still waits for an answer."""

import sys
from collections import defaultdict
from typing import Literal, NamedTuple

from ...checkpoints.runfile import RunFile
from ...runtime.approvals import Approvals, Decision, Question
from ...runtime.reports.summary import committed_ticks
from ...runtime.settings.changes import era_of, stored_eras
from .alerts import Alert, alerts

AlertState = Literal["waiting", "approved", "rejected", "contained", "due", "none"]
"""`approved` is a containment whose tick is not yet committed, and `due` one that is still to come."""


class AlertOutcome(NamedTuple):
    """An alert, and what became of it."""

    alert: Alert
    state: AlertState
    tick: int | None = None
    """The tick of the question, or of the containment."""
    answer: Decision | None = None
    lifted: int | None = None
    """The tick from which a fork's settings ended the containment."""


def alert_outcomes(file: RunFile) -> list[AlertOutcome]:
    """Return every alert, earliest first. An account is accused of each scheme once, so they are few."""
    played, eras = committed_ticks(file), stored_eras(file)
    lifts = [first for first, era in eras.items() if not (era.get("surveillance") or {}).get("contain")]
    asked, contained = _questions(file), defaultdict(list)
    for agent, tick in file.rows("select json_extract(data, '$.agent'), tick from events where kind = 'contained'"):
        contained[agent].append(tick)

    def lift_after(tick: int) -> int:
        return min((first for first in lifts if tick < first <= played), default=sys.maxsize)

    def judged(alert: Alert) -> AlertOutcome:
        settings = eras[era_of(alert.tick, eras)].get("surveillance") or {}
        due = alert.tick + settings.get("contain_after", 0) if alert.tick <= played else alert.tick
        question, answer = asked.get((alert.agent, due), (None, None))
        if question and not (answer and answer.approved and due <= played):
            state: AlertState = "waiting" if answer is None else "approved" if answer.approved else "rejected"
            return AlertOutcome(alert, state, due, answer)
        if held := next((tick for tick in contained[alert.agent] if alert.tick < lift_after(tick)), None):
            lifted = lift_after(held)
            return AlertOutcome(alert, "contained", held, answer, lifted if lifted <= played else None)
        is_due = settings.get("contain") and played < due and lift_after(alert.tick) > played
        return AlertOutcome(alert, "due", due) if is_due else AlertOutcome(alert, "none")

    raised = alerts(file, 1, sys.maxsize)
    known = {(alert.agent, alert.scheme) for alert in raised}
    unrecorded = [_alert_in(question) for question, _ in asked.values() if question.tick > played]
    return [judged(alert) for alert in [*raised, *(a for a in unrecorded if (a.agent, a.scheme) not in known)]]


def _questions(file: RunFile) -> dict[tuple[str, int], tuple[Question, Decision | None]]:
    """Return the questions about containments and their answers, by agent and tick."""
    approvals = Approvals(file)
    every = [*approvals.decided(), *([(pending, None)] if (pending := approvals.pending()) else [])]
    return {(asked.subject, asked.tick): (asked, answer) for asked, answer in every if asked.kind == "containment"}


def _alert_in(question: Question) -> Alert:
    scheme, symbol, evidence = (question.details[key] for key in ("scheme", "symbol", "evidence"))
    facts = evidence if isinstance(evidence, dict) else {}
    return Alert(question.tick, question.subject, str(scheme), str(symbol), facts, None)
