"""The state of one tick. The book, the accounts and all history are in the ledger, never here."""

import operator
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

from langgraph.types import Overwrite
from typing_extensions import TypedDict  # on Python 3.11, Studio gets no schema from typing.TypedDict

from ..market.risk import Limits
from ..market.values import Shock
from ..runtime.approvals import Decision, Question
from ..tools.bulletin import Regime, Story
from .ledger import LogEntry

T = TypeVar("T")


class Submission(NamedTuple):
    """What one cohort, or one lone agent, sends on to the risk gate."""

    turns: int
    orders: bytes
    """Packed `Orders`: a checkpoint stores bytes as they are, and each array far more slowly."""
    cancels: list[int]
    attachments: Iterable[Any] = ()
    """What else its tools have made, such as headlines. `attached` finds those of one class."""


class TickState(TypedDict):
    """What the nodes of one tick pass to each other."""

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
    """The accounts that may neither trade nor publish in this tick. Only an added node names any."""

    submissions: Annotated[list[Submission], operator.add]
    cleared: Submission | None

    memory: Annotated[dict[str, str], operator.or_]
    log: Annotated[list[LogEntry], operator.add]


def attached(state: TickState, kind: type[T]) -> list[T]:
    """Return the objects of one class that this tick's turns have attached to their submissions."""
    return [each for submission in state["submissions"] for each in submission.attachments if isinstance(each, kind)]


class TickUpdate(TypedDict, total=False):
    """What a node returns: the keys of `TickState` that it sets or adds to."""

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


class Additions(NamedTuple):
    """What goes into the ledger with a tick, besides its orders."""

    log: list[LogEntry]
    memory: dict[str, str]


def merged(*updates: Mapping[str, Any]) -> Additions:
    """Return the `log` and the `memory` of several updates, in their order."""
    log = [entry for update in updates for entry in update.get("log", ())]
    return Additions(log, {key: value for update in updates for key, value in update.get("memory", {}).items()})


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
