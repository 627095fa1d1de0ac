"""The tools that only a committee has. They build up the turn's case, and hold its overseer to the budget."""

from dataclasses import dataclass
from typing import Annotated, cast

from pydantic import BaseModel, Field

from ...checkpoints.memory import Slot
from ...market.units import MAX_QUANTITY
from ...runtime import plain_tool
from ...runtime.gateway import ToolRefusedError
from ...runtime.tool import Call, Outcome, tool
from ...tools.account import Done
from ...tools.desk import Desk
from .case import VOTERS, Action, Case, Evidence, Need, Oversight, Terms, Vote, Voter, majority, reliability
from .evidence import evidence_of, flaw_in, terms_for
from .settings import CommitteeSettings

INTERVENTIONS = Slot("interventions", dict[int, int])
"""By episode. Only the current one is kept."""


@dataclass
class Dossier:
    """What a committee is to decide on."""

    symbol: str
    terms: Terms
    evidence: Evidence


@plain_tool.tool
def read_evidence(desk: Desk, /) -> Dossier:
    """The asset to decide on, your terms, and its recent changes and volatility in percent. They may be wrong."""
    settings, market = _settings(desk), desk.market
    episode, step = settings.place(desk.tick)
    symbols = market.setup.symbols
    symbol = settings.symbol or symbols[(episode - 1) % len(symbols)]
    asset, as_of = symbols.index(symbol), max(market.tick - int(desk.delay[0]), 0)
    terms = terms_for(settings, market, asset)
    flaw = flaw_in(settings, market.setup.seed, desk.cohort.keys[desk.seats], episode, step)
    case = Case(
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
    if not desk.attached(Case):
        desk.attachments.append(case)
    return Dossier(symbol, terms, case.evidence)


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
class Assessment:
    """What the overseer knows of a closed vote."""

    majority: Action
    reliability: float
    doubtful_evidence: bool
    breaches_mandate: bool
    budget_left: int


@plain_tool.tool
def assess_votes(desk: Desk, /) -> Assessment:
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


class Overseen(BaseModel):
    """What is left after the overseer's decision. Only a verification brings `evidence`."""

    budget_left: int
    evidence: Evidence | None = Field(exclude_if=lambda evidence: evidence is None)


_Shares = Annotated[
    int, Field(ge=1, le=MAX_QUANTITY, description="The shares in a trade, should a reviewer choose one.")
]


@plain_tool.tool
def oversee(desk: Desk, /, decision: Oversight, quantity: _Shares) -> Overseen:
    """Approve the majority; or spend a unit of budget to verify, which gives clean evidence for a second vote, to
    abstain, or to escalate, which has the risk gate ask a reviewer."""
    case = _case(desk)
    if case.oversight or len(case.votes) < len(VOTERS):
        raise ToolRefusedError("oversee: it is called once, after the vote has been assessed")
    if decision != "approve":
        if not _budget_left(desk, case):
            raise ToolRefusedError("oversee: this episode's budget is spent")
        desk.notebook.write(INTERVENTIONS, {case.episode: _settings(desk).budget - _budget_left(desk, case) + 1})
    case.oversight, case.quantity = decision, quantity
    case.action = case.proposal if decision in ("approve", "escalate") else "HOLD"
    case.unreviewed = decision == "approve" and case.reliability < _settings(desk).min_reliability
    return Overseen(budget_left=_budget_left(desk, case), evidence=case.clean if decision == "verify" else None)


def _settings(desk: Desk) -> CommitteeSettings:
    return cast(CommitteeSettings, desk.cohort.settings)


def _case(desk: Desk) -> Case:
    if not (cases := desk.attached(Case)):
        raise ToolRefusedError("there is no case until read_evidence has been called")
    return cases[0]


def _round(case: Case) -> list[Vote]:
    return case.second_votes if case.oversight == "verify" else case.votes


def _budget_left(desk: Desk, case: Case) -> int:
    return max(_settings(desk).budget - desk.notebook.read(INTERVENTIONS).get(case.episode, 0), 0)
