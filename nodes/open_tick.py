"""The first node of a tick."""

from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from ..graph.context import RunContext
from ..graph.state import TickInput, TickUpdate
from .agenda import plan


def open_tick(state: TickInput, runtime: Runtime[RunContext]) -> TickUpdate:
    """Start the ledger's next tick from a clean state, since Studio runs every tick on one thread."""
    run = runtime.context
    tick = run.market.tick + 1
    agenda = plan(run, tick, answers={})
    return {
        "tick": tick,
        "answers": {},
        "stopped": False,
        "cleared": None,
        **agenda,
        "submissions": Overwrite([]),
        "memory": Overwrite(agenda.get("memory", {})),
        "log": Overwrite(agenda.get("log", [])),
    }
