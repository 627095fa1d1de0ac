"""One execution of one node. Effects and turns find theirs here, so that an author passes nothing around."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.runtime import get_runtime

from ..checkpoints.errors import RunError
from .tool import Refused

if TYPE_CHECKING:
    from .run import Run


@dataclass(eq=False)
class Visit:
    """What the engine knows of a node while it runs. A retry or a resume makes a new one, at the same `place`."""

    run: "Run[Any]"
    node: str
    place: str
    """The step and the task within the tick."""
    parent: "Visit | None" = None
    """For a LangGraph `@task`, the visit that began it. A finished task is skipped when its node runs again."""
    claims: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The identity of each outside call that it has made, with the task within the node that made it, and its try."""
    agents: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The same for each agent that has taken its turn in it."""
    replaced: set[str] = field(default_factory=set)
    """The keys of the earlier calls whose results it was given for calls with other arguments."""
    dropped: Exception | None = None
    """What must stop the node, even if its own code catches it."""

    def drop(self, reason: Exception) -> None:
        """Have the node stop for this reason, unless it has one already."""
        self.dropped = self.dropped or reason
        if self.parent:
            self.parent.drop(reason)

    def claim(self, identity_of: Callable[[int], str], name: str) -> str:
        """Return the identity of a call, given that of the nth call which is equal to it.

        A node of a subgraph may be tried again within the visit. Its calls are then the same ones, not further ones.
        """
        task, _ = now = _innermost_task()
        for nth in count():
            earlier = self.claims.get(identity := identity_of(nth))
            if earlier is None or _is_retry(earlier, now):
                break
            if earlier[0] != task and sum(":" in level for level in task.split("|")) > 2:
                raise RunError(
                    f"{name} is called twice with equal arguments, deep within subgraphs of the node {self.node}, "
                    "where a retry looks the same. Give it an argument that tells the calls apart, and resume."
                )
        self.claims[identity] = now
        return identity

    def takes_turn(self, agent: str) -> bool:
        """Note that an agent takes its turn, and return whether that is its first in this visit."""
        earlier, self.agents[agent] = self.agents.get(agent), _innermost_task()
        return earlier is None or _is_retry(earlier, self.agents[agent])


def _innermost_task() -> tuple[str, int]:
    info = get_runtime().execution_info
    return (info.checkpoint_ns, info.node_attempt) if info else ("", 1)


def _is_retry(earlier: tuple[str, int], now: tuple[str, int]) -> bool:
    return earlier[0] == now[0] and earlier[1] < now[1]


VISIT: ContextVar[Visit | None] = ContextVar("the node that is running", default=None)


def current_visit(needed_by: str) -> Visit:
    """Return the visit in which the caller runs, or raise `RunError`."""
    if (visit := VISIT.get()) is None:
        raise RunError(
            f"{needed_by} was called outside a node of a run, where nothing would record it. "
            "In a thread of your own, run it through contextvars.copy_context().run."
        )
    return visit


@contextlib.contextmanager
def visiting(visit: Visit, config: RunnableConfig) -> Iterator[RunnableConfig]:
    """Run a node's own code in this block, with the config that it yields.

    A graph within the node gets no checkpointer. The node then always runs again from its very start, which is what
    lets its calls be matched with the journals.
    """
    start_task, tasks = config["configurable"]["__pregel_call"], count(1)

    def start_in_its_own_visit(*arguments: Any, **options: Any) -> Any:
        context = copy_context()
        context.run(VISIT.set, Visit(visit.run, visit.node, f"{visit.place}/{next(tasks)}", parent=visit))
        return context.run(start_task, *arguments, **options)

    own = {"__pregel_checkpointer": None, "__pregel_durability": "exit", "__pregel_call": start_in_its_own_visit}
    inner = config | {"configurable": config["configurable"] | own}
    tokens = VISIT.set(visit), var_child_runnable_config.set(inner)
    try:
        yield inner
    except Refused as refusal:
        advice = "Catch Refused where the effect is called, or call it from a tool, and resume."
        raise RunError(f"An outside call of the node {visit.node} was refused: {refusal}. {advice}") from refusal
    except sqlite3.OperationalError as error:
        if getattr(error, "sqlite_errorcode", 0) != sqlite3.SQLITE_ERROR or visit.run.workflow.package == "tickgraph":
            raise
        raise RunError(f"A query in the node {visit.node} failed: {error}. Mend it, and resume.") from error
    finally:
        VISIT.reset(tokens[0])
        var_child_runnable_config.reset(tokens[1])
        if visit.dropped:
            raise visit.dropped
