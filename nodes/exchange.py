"""The only node that changes the market."""

import json

from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from ..checkpoints.errors import TransientError
from ..graph.context import RunContext
from ..graph.ledger import LogEntry
from ..graph.state import TickState, TickUpdate, attached, merged
from ..market.exchange import Batch
from ..market.orders import Orders
from ..tools.publishing import PUBLISHED, Headline
from .traders import BULLETIN


def exchange(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Match the cleared orders and commit the tick. Run again after a crash, it finds its commit and does nothing."""
    run, tick, cleared = runtime.context, state["tick"], state["cleared"]
    assert cleared is not None
    orders = Orders.unpack(cleared.orders)
    if not run.ledger.is_committed(tick):
        limits = None if state["limits"] == run.market.limits else state["limits"]
        bulletin = BULLETIN.read(run.memory).updated(tick, state["stories"], state["regime"])
        own = (feature.at_commit(run, state) for feature in run.features)
        log, memory = merged(state, {"memory": BULLETIN.write(bulletin)}, *own, _published(run, state))
        run.ledger.commit(
            Batch(orders, cleared.cancels, state["shocks"], limits),
            memory=memory,
            log=log,
            decisions=cleared.turns,
            before_commit=run.faults.prepare("commit", tick),
        )
    response = run.faults.trip("acknowledgement", tick, run.ledger.acknowledgement(tick))
    _check(response, {"tick": tick, "digest": run.market.digest, "orders": len(orders)})
    return {"submissions": Overwrite([]), "cleared": None}


def _published(run: RunContext, state: TickState) -> TickUpdate:
    """Return the log and the memory for the tick's headlines, by author. A contained account's are dropped."""
    silenced = {run.agent_names[account] for account in state.get("contained", [])}
    headlines = [headline for headline in attached(state, Headline) if headline.author not in silenced]
    headlines.sort(key=lambda headline: headline.author)
    log = [LogEntry("published", {"agent": headline.author, "text": headline.text}) for headline in headlines]
    return {"log": log, "memory": PUBLISHED.write(headlines)} if headlines or PUBLISHED.read(run.memory) else {}


def _check(response: str, expected: dict[str, object]) -> None:
    """A bad response says nothing of whether the orders went through. The retry asks the ledger."""
    try:
        agrees = json.loads(response) == expected
    except ValueError:
        agrees = False
    if not agrees:
        raise TransientError("the exchange's acknowledgement is malformed, or not of the orders that were sent")
