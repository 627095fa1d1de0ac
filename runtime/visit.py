"""One execution of one node. Effects and turns find theirs here, so that an author passes nothing around."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..checkpoints.errors import RunError

if TYPE_CHECKING:
    from .run import Run


@dataclass(eq=False)
class Visit:
    """What the engine knows of a node while it runs. A retry or a resume makes a new one, at the same `place`."""

    run: "Run[Any]"
    node: str
    place: str
    """The step and the task within the tick."""
    effects: set[str] = field(default_factory=set)
    """The identities of the outside calls that it has made."""
    agents: set[str] = field(default_factory=set)
    """Those who have taken their turn in it."""
    dropped: Exception | None = None
    """What must stop the node, even if its own code catches it."""


VISIT: ContextVar[Visit | None] = ContextVar("the node that is running", default=None)


def current_visit(needed_by: str) -> Visit:
    """Return the visit in which the caller runs, or raise `RunError`."""
    if (visit := VISIT.get()) is None:
        raise RunError(
            f"{needed_by} was called outside a node of a run, where nothing would record it. "
            "In a thread of your own, run it through contextvars.copy_context().run."
        )
    return visit
