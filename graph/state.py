"""The messages of one tick. The book, the accounts and all history are in the ledger, never here."""

import operator
from typing import Annotated, NamedTuple

from langgraph.types import Overwrite
from typing_extensions import TypedDict  # on Python 3.11, Studio gets no schema from typing.TypedDict

from ..market.risk import Limits
from ..market.values import Shock
from ..runtime.approvals import Decision, Question
from ..tools.bulletin import Regime, Story
from ..tools.case import Case
from ..tools.post import Outbox
from .ledger import LogEntry


class Submission(NamedTuple):
    """What one cohort, or one lone agent, sends on to the risk gate."""

    turns: int
    orders: bytes
    """Packed `Orders`: a checkpoint stores bytes as they are, and each array far more slowly."""
    cancels: list[int]
    case: Case | None = None
    """A committee's votes and oversight, for the gate to escalate and to record."""
    outbox: Outbox | None = None


class TickState(TypedDict):
    tick: int
    question: Question | None
    answers: dict[str, Decision]
    stopped: bool

    shocks: list[Shock]
    limits: Limits
    liquidity: float
    headlines: list[str]
    stories: list[Story]
    regime: Regime
    contained: list[int]

    submissions: Annotated[list[Submission], operator.add]
    cleared: Submission | None

    memory: Annotated[dict[str, str], operator.or_]
    log: Annotated[list[LogEntry], operator.add]


class TickUpdate(TypedDict, total=False):
    tick: int
    question: Question | None
    answers: dict[str, Decision]
    stopped: bool
    shocks: list[Shock]
    limits: Limits
    liquidity: float
    headlines: list[str]
    stories: list[Story]
    regime: Regime
    contained: list[int]
    submissions: list[Submission] | Overwrite
    cleared: Submission | None
    memory: dict[str, str] | Overwrite
    log: list[LogEntry] | Overwrite


class TickInput(TypedDict):
    """Empty: the ledger knows which tick comes next."""


class Newswire(TypedDict):
    """All that the news interpreter is shown. What an event really does is in `shocks`."""

    tick: int
    headlines: list[str]


class Asking(TypedDict):
    """All that the routes to an approval look at."""

    question: Question | None
    stopped: bool


class Briefing(TypedDict):
    """What every turn of a tick is given."""

    tick: int
    limits: Limits
    liquidity: float
    stories: list[Story]
    regime: Regime


class Assignment(Briefing):
    """What `Send` gives one turn."""

    actor: str
    cohort: int
    member: int | None
    """None for the whole cohort."""
