from langgraph.runtime import Runtime

from tickgraph.extend import LogEntry, RunContext, Slot, TickState, TickUpdate, node

RECORD = Slot("record volume", int)


@node(before="traders")
def watch_volume(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Log each tick that follows the busiest so far."""
    run = runtime.context
    volume = int(run.market.tape.at(run.market.tick).volume.sum())
    if volume <= RECORD.read(run.memory):
        return {}
    return {"log": [LogEntry("record_volume", {"shares": volume})], "memory": RECORD.write(volume)}
