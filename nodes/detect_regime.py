"""The node that tells agents what kind of market they are in."""

from dataclasses import asdict

from langgraph.runtime import Runtime

from ..agents.regime import RegimeMemory, observe
from ..checkpoints.memory import Slot
from ..graph.context import RunContext
from ..graph.ledger import LogEntry
from ..graph.state import TickState, TickUpdate
from ..tools.bulletin import Regime

REGIME = Slot("regime", RegimeMemory)


def detect_regime(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Classify volatility, liquidity and correlation from what is public so far."""
    run = runtime.context
    before = REGIME.read(run.memory)
    after, gauges = observe(before, run.market.tape, run.market.tick, run.scenario.regime, run.market.halts)
    regime = Regime(since=max(after.changed.values(), default=-1) + 1, flags=after.flags)
    update: TickUpdate = {"regime": regime, "memory": REGIME.write(after)}
    if after.flags != before.flags:
        readings = {name: round(value, 3) for name, value in asdict(gauges).items() if value is not None}
        update["log"] = [LogEntry("regime", {"regime": regime.label, **readings})]
    return update
