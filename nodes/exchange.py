import json

from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from ..checkpoints.errors import TransientError
from ..graph.context import RunContext
from ..graph.state import TickState, TickUpdate
from ..market.exchange import Batch
from ..market.orders import Orders
from .mail import collect
from .traders import BULLETIN


def exchange(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """The only node that changes the market. Run again after a crash, it finds its commit and does nothing."""
    run, tick, cleared = runtime.context, state["tick"], state["cleared"]
    assert cleared is not None
    orders = Orders.unpack(cleared.orders)
    if not run.ledger.is_committed(tick):
        limits = None if state["limits"] == run.market.limits else state["limits"]
        bulletin = BULLETIN.read(run.memory).updated(tick, state["stories"], state["regime"])
        mail, written = collect(run, tick, state["submissions"], state.get("contained", []))
        run.ledger.commit(
            Batch(orders, cleared.cancels, state["shocks"], limits),
            memory=state["memory"] | BULLETIN.write(bulletin) | mail,
            log=state["log"] + written,
            decisions=cleared.turns,
            before_commit=run.faults.prepare("commit", tick),
        )
    response = run.faults.trip("acknowledgement", tick, run.ledger.acknowledgement(tick))
    _check(response, {"tick": tick, "digest": run.market.digest, "orders": len(orders)})
    return {"submissions": Overwrite([]), "cleared": None}


def _check(response: str, expected: dict[str, object]) -> None:
    """A bad response says nothing of whether the orders went through. The retry asks the ledger."""
    try:
        agrees = json.loads(response) == expected
    except ValueError:
        agrees = False
    if not agrees:
        raise TransientError("the exchange's acknowledgement is malformed, or not of the orders that were sent")
