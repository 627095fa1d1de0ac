from langgraph.runtime import Runtime

from .context import RunContext
from .state import TickState, TickUpdate


def close_tick(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Keep the cost of a resume, and the size of SQLite's log, from growing with the length of the run."""
    run = runtime.context
    run.ledger.snapshot_if_due()
    run.file.trim_wal()
    return {}
