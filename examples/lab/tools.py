"""What a scientist can do. A booking is only staged: the safety gate decides."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, Field

from tickgraph.runtime.gateway import Role
from tickgraph.runtime.tool import Call, Outcome, Result, Tool, tool

from .ledger import HOT, SLOTS, TOO_HOT, Ledger, Proposal


@dataclass
class Workbench:
    """What the tools of one turn can reach."""

    ledger: Ledger
    agent: str
    reagent: int
    checked: set[tuple[Any, ...]] = field(default_factory=set)
    staged: list[Proposal] = field(default_factory=list)


@dataclass
class Notebook(Result):
    best: list[tuple[str, int, float]]
    millilitres_left: int


@dataclass
class Answer(Result):
    status: str


class Conditions(BaseModel):
    catalyst: Literal["copper", "nickel", "palladium"]
    celsius: int = Field(ge=20, le=500)
    millilitres: int = Field(ge=1, le=50)


class Booking(Conditions):
    slot: int = Field(ge=1, le=SLOTS)
    hypothesis: str = Field(max_length=200)


class Note(BaseModel):
    text: str = Field(max_length=200)


@tool()
def read_notebook(bench: Workbench, call: Call) -> Notebook:
    """The best experiments so far, each as catalyst, temperature and yield; and the reagent that is left."""
    best = sorted(bench.ledger.results(), key=lambda result: -result[2])[:5]
    return Notebook(best, bench.reagent - bench.ledger.reagent_used())


@tool(Conditions)
def check_safety(bench: Workbench, call: Call) -> Answer:
    """Whether an experiment is safe. Every booking needs this first, with the same conditions."""
    bench.checked.add(_arguments(call, Conditions))
    (celsius,) = call["celsius"]
    return Answer("unsafe" if celsius > TOO_HOT else "needs approval" if celsius > HOT else "safe")


@tool(Booking)
def book_reactor(bench: Workbench, call: Call) -> Answer:
    """Ask for one of today's slots, to test a hypothesis. You may book once a day."""
    if _arguments(call, Conditions) not in bench.checked:
        call.refuse(0, Outcome.REFUSED, "first call check_safety with these conditions")
    elif bench.staged:
        call.refuse(0, Outcome.REFUSED, "you have booked today")
    else:
        bench.staged.append(Proposal(bench.agent, *_arguments(call, Booking)))
    return Answer("sent to the safety gate")


@tool(Note, ends_turn=True)
def write_note(bench: Workbench, call: Call) -> Answer:
    """Record what you did and why. This ends your turn."""
    return Answer("recorded")


def _arguments(call: Call, names: type[BaseModel]) -> tuple[Any, ...]:
    """Scientists act alone, so a call has one row."""
    return tuple(call[name][0] for name in names.model_fields)


_PROCEDURE: list[Tool[Workbench, Any]] = [read_notebook, check_safety, book_reactor, write_note]
TOOLS = {tool.name: tool for tool in _PROCEDURE}
SCIENTIST = Role("scientist", tools=_PROCEDURE, forbidden=["override_interlock"])
