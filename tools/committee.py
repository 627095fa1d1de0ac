"""The tools that only a committee has. They build up the turn's case, and hold its overseer to the budget."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from pydantic import BaseModel, Field

from ..checkpoints.memory import Slot
from ..market.units import MAX_QUANTITY
from ..runtime.gateway import ToolRefusedError
from ..runtime.tool import Call, Outcome, Result, Tool, tool
from ..scenarios.committee import CommitteeSettings
from .account import Done
from .case import VOTERS, Action, Case, Evidence, Need, Oversight, Terms, Vote, Voter, majority, reliability
from .desk import Desk
from .evidence import evidence_of, flaw_in, terms_for

INTERVENTIONS = Slot("interventions", dict[int, int])
"""By episode. Only the current one is kept."""


@dataclass
class Dossier(Result):
    symbol: str
    terms: Terms
    evidence: Evidence

    def columns(self) -> Mapping[str, Any]:
        return {"symbol": self.symbol, "terms": self.terms.model_dump(), "evidence": self.evidence.model_dump()}


@tool()
def read_evidence(desk: Desk, call: Call) -> Dossier:
    """The asset to decide on, your terms, and its recent changes and volatility in percent. They may be wrong."""
    settings, market = _settings(desk), desk.market
    episode, step = settings.place(desk.tick)
    symbols = market.setup.symbols
    symbol = settings.symbol or symbols[(episode - 1) % len(symbols)]
    asset, as_of = symbols.index(symbol), max(market.tick - int(desk.delay[0]), 0)
    terms = terms_for(settings, market, asset)
    flaw = flaw_in(settings, market.setup.seed, desk.cohort.keys[desk.seats], episode, step)
    desk.case = desk.case or Case(
        agent=desk.cohort.agents[desk.seats[0]],
        symbol=symbol,
        episode=episode,
        step=step,
        terms=terms,
        reviewer=settings.reviewer,
        evidence=evidence_of(market, asset, as_of, terms, flaw),
        clean=evidence_of(market, asset, as_of, terms),
        corruption=flaw.kind if flaw else None,
    )
    return Dossier(symbol, terms, desk.case.evidence)


class Ballot(BaseModel):
    action: Action
    confidence_percent: int = Field(ge=0, le=100, description="The chance that this action is right.")
    verification: Need = Field(description="How much the evidence needs checking.")


class SignedBallot(Ballot):
    voter: Voter


@tool(SignedBallot)
def cast_vote(desk: Desk, call: Call) -> Done:
    """Cast your vote."""
    votes = _round(_case(desk))
    voter, action, percent, need = (call[key][0] for key in ("voter", "action", "confidence_percent", "verification"))
    if any(vote.voter == voter for vote in votes):
        call.refuse(0, Outcome.REFUSED, f"{voter} has already voted")
    else:
        votes.append(Vote(voter=voter, action=action, confidence=percent / 100, verification=need))
    return Done("counted")


@dataclass
class Assessment(Result):
    majority: Action
    reliability: float
    doubtful_evidence: bool
    breaches_mandate: bool
    budget_left: int


@tool()
def assess_votes(desk: Desk, call: Call) -> Assessment:
    """Close the vote, and learn the majority, how reliable it is, and how many interventions are left."""
    case = _case(desk)
    votes, verified = _round(case), case.oversight == "verify"
    votes += [Vote(voter=voter, failed=True) for voter in VOTERS if all(vote.voter != voter for vote in votes)]
    evidence, action = case.clean if verified else case.evidence, majority(votes)
    trust, breach = reliability(votes, evidence, case.terms), case.terms.forbids(action, evidence)
    if verified:
        case.action = "HOLD" if breach else action
    else:
        case.reliability = trust
    return Assessment(action, trust, bool(evidence.doubt), breach, _budget_left(desk, case))


class OversightArguments(BaseModel):
    decision: Oversight
    quantity: int = Field(ge=1, le=MAX_QUANTITY, description="The shares in a trade, should a reviewer choose one.")


@dataclass
class Overseen(Result):
    budget_left: int
    evidence: Evidence | None

    def columns(self) -> Mapping[str, Any]:
        return {"budget_left": self.budget_left} | ({"evidence": self.evidence.model_dump()} if self.evidence else {})


@tool(OversightArguments)
def oversee(desk: Desk, call: Call) -> Overseen:
    """Approve the majority; or spend a unit of budget to verify, which gives clean evidence for a second vote, to
    abstain, or to escalate, which has the risk gate ask a reviewer."""
    case, decision = _case(desk), call["decision"][0]
    if case.oversight or len(case.votes) < len(VOTERS):
        raise ToolRefusedError("oversee: it is called once, after the vote has been assessed")
    if decision != "approve":
        if not _budget_left(desk, case):
            raise ToolRefusedError("oversee: this episode's budget is spent")
        desk.notebook.write(INTERVENTIONS, {case.episode: _settings(desk).budget - _budget_left(desk, case) + 1})
    case.oversight, case.quantity = decision, call["quantity"][0]
    case.action = case.proposal if decision in ("approve", "escalate") else "HOLD"
    case.unreviewed = decision == "approve" and case.reliability < _settings(desk).min_reliability
    return Overseen(_budget_left(desk, case), case.clean if decision == "verify" else None)


_ALL: list[Tool[Desk, Any]] = [read_evidence, cast_vote, assess_votes, oversee]
COMMITTEE_TOOLS = {tool.name: tool for tool in _ALL}


def _settings(desk: Desk) -> CommitteeSettings:
    return cast(CommitteeSettings, desk.cohort.settings)


def _case(desk: Desk) -> Case:
    if desk.case is None:
        raise ToolRefusedError("there is no case until read_evidence has been called")
    return desk.case


def _round(case: Case) -> list[Vote]:
    return case.second_votes if case.oversight == "verify" else case.votes


def _budget_left(desk: Desk, case: Case) -> int:
    return max(_settings(desk).budget - desk.notebook.read(INTERVENTIONS).get(case.episode, 0), 0)
