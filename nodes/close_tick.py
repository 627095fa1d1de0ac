"""The last node of a tick."""

from langgraph.runtime import Runtime

from ..graph.context import RunContext
from ..graph.state import TickState, TickUpdate


def close_tick(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Keep the cost of a resume from growing with the length of the run."""
    runtime.context.ledger.snapshot_if_due()
    return {}
