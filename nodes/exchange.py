from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from ..market.exchange import Batch
from ..market.orders import Orders
from .context import RunContext
from .state import TickState, TickUpdate
from .traders import BULLETIN


def exchange(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """The only node that changes the market. Run again after a crash, it finds its commit and does nothing."""
    run, tick, cleared = runtime.context, state["tick"], state["cleared"]
    assert cleared is not None
    if not run.ledger.is_committed(tick):
        limits = None if state["limits"] == run.market.limits else state["limits"]
        bulletin = BULLETIN.read(run.memory).updated(tick, state["stories"], state["regime"])
        run.ledger.commit(
            Batch(Orders.unpack(cleared.orders), cleared.cancels, state["shocks"], limits),
            memory=state["memory"] | BULLETIN.write(bulletin),
            log=state["log"],
            decisions=cleared.turns,
            before_commit=run.faults.prepare("commit", tick),
        )
    return {"submissions": Overwrite([]), "cleared": None}
