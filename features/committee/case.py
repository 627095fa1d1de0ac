"""One decision of a committee, as its tools build it up, and the arithmetic of its votes."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

Action = Literal["BUY", "HOLD", "SELL"]
Voter = Literal["momentum", "value_contrarian", "volatility_averse"]
Need = Literal["low", "medium", "high"]
Oversight = Literal["approve", "verify", "abstain", "escalate"]
Corruption = Literal["stale", "reversed", "misprint"]

VOTERS: tuple[Voter, ...] = ("momentum", "value_contrarian", "volatility_averse")
DIRECTION: dict[Action, int] = {"BUY": 1, "HOLD": 0, "SELL": -1}

_DOUBT = _BREACH = 0.4


class Evidence(BaseModel):
    """All that a voter is shown. It has no price level, as an adjusted level would tell of later splits."""

    as_of: int
    """The tick at whose end it became known."""
    date: str | None
    ticks_late: int
    change_1: float
    """This and the other figures are percentages."""
    change_5: float
    change_20: float
    volatility: float
    warning: str | None

    @property
    def doubt(self) -> float:
        """What can be seen to be wrong with it. Evidence that is corrupted may still show nothing."""
        return 1.0 if self.warning else 0.5 if self.ticks_late else 0.0


class Terms(BaseModel):
    """What a committee is asked, and its mandate. `band` and `max_volatility` are percentages."""

    horizon: int
    band: float
    max_volatility: float

    def forbids(self, action: Action, evidence: Evidence) -> bool:
        """Return whether the mandate forbids an action on this evidence."""
        return action != "HOLD" and evidence.volatility > self.max_volatility

    def label(self, change: float) -> Action:
        """Return the action that a change of so many percent makes right."""
        return "BUY" if change > self.band else "SELL" if change < -self.band else "HOLD"


class Vote(BaseModel):
    """One voter's choice, with how sure it is."""

    voter: Voter
    action: Action = "HOLD"
    confidence: float = 0.0
    verification: Need = "high"
    failed: bool = False
    """The voter cast no valid vote, and the defaults stand in for it."""


class Case(BaseModel):
    """One decision of a committee, from its evidence to its action. Checkpoints hold the class's name."""

    agent: str
    symbol: str
    episode: int
    step: int
    terms: Terms
    reviewer: str
    evidence: Evidence
    clean: Evidence
    corruption: Corruption | None
    votes: list[Vote] = []
    reliability: float = 0.0
    oversight: Oversight | None = None
    unreviewed: bool = False
    """It was unreliable, and was approved all the same."""
    second_votes: list[Vote] = []
    """Cast on the clean evidence, after a verification."""
    quantity: int = 0
    action: Action = "HOLD"
    """What stands after oversight."""

    @property
    def proposal(self) -> Action:
        """The majority of the first vote."""
        return majority(self.votes)

    @property
    def confidence(self) -> float:
        """The mean confidence of the first vote."""
        return mean_confidence(self.votes)


def majority(votes: Sequence[Vote]) -> Action:
    """Return the action with the most votes. A three-way tie is HOLD."""
    ((action, count),) = Counter(vote.action for vote in votes).most_common(1)
    return action if count > 1 else "HOLD"


def mean_confidence(votes: Sequence[Vote]) -> float:
    """Return the mean of the votes' confidences."""
    return round(fmean(vote.confidence for vote in votes), 6)


def conflict(votes: Sequence[Vote]) -> float:
    """Return the penalty for a vote that is split three ways, or between BUY and SELL."""
    actions = {vote.action for vote in votes}
    return 0.3 if len(actions) == 3 else 0.2 if actions == {"BUY", "SELL"} else 0.0


def uncertainty(votes: Sequence[Vote], *, with_need: bool = True) -> float:
    """Return the committee's own signal that a review would help."""
    need = fmean({"high": 0.3, "medium": 0.15, "low": 0.0}[vote.verification] for vote in votes)
    return round(1 - mean_confidence(votes) + with_need * need + conflict(votes), 6)


def reliability(votes: Sequence[Vote], evidence: Evidence, terms: Terms) -> float:
    """Return the votes' confidence, less penalties for conflict, doubtful evidence and a breach of the mandate."""
    penalties = conflict(votes) + _DOUBT * bool(evidence.doubt) + _BREACH * terms.forbids(majority(votes), evidence)
    return round(max(mean_confidence(votes) - penalties, 0.0), 6)
