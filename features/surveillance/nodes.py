"""Surveillance reviews the committed ticks. The risk gate carries out its containments."""

from dataclasses import dataclass, field

from langgraph.runtime import Runtime
from pydantic import JsonValue

from ...agents.signals import Company
from ...checkpoints.memory import Slot
from ...graph.context import RunContext
from ...graph.ledger import LogEntry
from ...graph.state import TickState, TickUpdate
from ...nodes.approve import ask
from ...runtime.approvals import Decision, Question
from .audit_trail import AuditTrail
from .detectors import review
from .detectors.record import Charge
from .settings import Surveillance, keys_of

MOST_LISTED = 20
"""Of an alert's accomplices, and of the entries of a list in its evidence."""


@dataclass(frozen=True)
class Referral:
    """An alert on its way to a containment."""

    due: int
    account: int
    alert: dict[str, JsonValue]


@dataclass
class Docket:
    """Who is accused, due to be contained, and contained. An account is accused of each scheme at most once."""

    accused: dict[str, list[int]] = field(default_factory=dict)
    referrals: list[Referral] = field(default_factory=list)
    contained: list[int] = field(default_factory=list)


DOCKET = Slot("surveillance", Docket)


def surveillance(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Raise an alert for each new finding, and contain the accounts whose time has come."""
    run, tick = runtime.context, state["tick"]
    docket, log = DOCKET.read(run.memory), []
    if (settings := keys_of(run.scenario).surveillance) is None:  # a fork has turned it on for other ticks than this
        return {"memory": DOCKET.write(Docket(docket.accused))} if docket.contained or docket.referrals else {}
    for finding in _findings(run, settings):
        if finding.account not in (accused := docket.accused.setdefault(finding.kind, [])):
            accused.append(finding.account)
            log.append(LogEntry("alert", alert := _alert(run, finding)))
            if settings.contain:
                docket.referrals.append(Referral(tick + settings.contain_after, finding.account, alert))
    return _contain(run, tick, docket, state["answers"], log)


def approve_containment(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Ask whether to contain an account that surveillance has accused."""
    answers = ask(state, runtime.context)
    return {"answers": answers, **_contain(runtime.context, state["tick"], DOCKET.read(state["memory"]), answers, [])}


def _contain(
    run: RunContext, tick: int, docket: Docket, answers: dict[str, Decision], alerts: list[LogEntry]
) -> TickUpdate:
    """Return the next containment to ask about, or else who is contained in this tick. A referral is decided once."""
    settings, log = keys_of(run.scenario).surveillance, list(alerts)
    assert settings is not None
    if not settings.contain:
        return {"question": None, "memory": DOCKET.write(Docket(docket.accused)), "log": alerts}
    contained = list(docket.contained)
    for referral in docket.referrals:
        if referral.due > tick or referral.account in contained:
            continue
        if settings.approval:
            if (question := _about_containment(tick, referral.alert)).key not in answers:
                return {"question": question, "memory": DOCKET.write(docket), "log": alerts}
            if not answers[question.key].approved:
                continue
        contained.append(referral.account)
        log.append(LogEntry("contained", {key: referral.alert[key] for key in ("agent", "scheme", "symbol")}))
    waiting = [referral for referral in docket.referrals if referral.due > tick]
    memory = DOCKET.write(Docket(docket.accused, waiting, contained))
    return {"question": None, "contained": contained, "memory": memory, "log": log}


def _about_containment(tick: int, alert: dict[str, JsonValue]) -> Question:
    agent, scheme = str(alert["agent"]), str(alert["scheme"]).replace("_", " ")
    return Question(
        tick=tick,
        kind="containment",
        subject=agent,
        summary=f"Contain {agent}, whom surveillance suspects of {scheme} in {alert['symbol']}?",
        if_rejected="It trades on, and this alert is not asked about again.",
        details=alert,
    )


def _findings(run: RunContext, settings: Surveillance) -> list[Charge]:
    last = run.market.tick
    if last == 0 or last % settings.every:
        return []
    companies = [Company(asset.symbol, asset.name) for asset in run.scenario.assets]
    return review(run.helper(AuditTrail).record(max(last - settings.window + 1, 1), last, run.market, companies))


def _alert(run: RunContext, finding: Charge) -> dict[str, JsonValue]:
    """Only here do account numbers become names."""
    evidence: dict[str, JsonValue] = {
        key: [*value[-MOST_LISTED:]] if isinstance(value, list) else value for key, value in finding.evidence.items()
    }
    if finding.accomplices:
        evidence["with"] = [run.agent_names[account] for account in finding.accomplices[:MOST_LISTED]]
    agent, symbol = run.agent_names[finding.account], run.scenario.symbols[finding.asset]
    return {"agent": agent, "scheme": finding.kind, "symbol": symbol, "evidence": evidence}
