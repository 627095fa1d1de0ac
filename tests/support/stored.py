"""The run that is stored for each format version, and what is recorded of it."""

import hashlib
import json

import tickgraph
from support.models import WHOLE_TURN
from support.runs import query, shock, with_large_orders
from tickgraph.runtime.models.scripted import Reply

PUBLIC = {
    "ticks": "tick, digest",
    "prices": "tick, symbol, close, bid, ask, volume, depth, value",
    "orders": "order_id, tick, agent, symbol, side, quantity, price, status, type, requested, filled, reason, slot",
    "trades": "trade_id, tick, symbol, price, quantity, buyer, seller, taker_side, taker_order, maker_order",
    "model_calls": "tick, agent, role, step, model, outcome, input_tokens, output_tokens, cost_usd, reply",
}
SCORES = ("tool_selection_accuracy", "trajectory_match_rate", "invalid_action_rate", "unauthorized_action_rate")


def scenario():
    """It waits in the middle of tick 52, so a resume needs the snapshot of tick 50 and LangGraph's checkpoints."""
    market = with_large_orders(52, ticks=54, events=[shock(3)], surveillance=True)
    market["traders"].append({"kind": "model", "name": "llm", "decoys": True})
    return market | {"model": {"name": "scripted", "price": {"input": 1, "output": 10}}}


def script(request):
    """A whole turn in one reply. In tick 2, a forbidden call comes first."""
    if "tick 2." in request["messages"][1]["content"] and len(request["messages"]) == 2:
        return Reply([("mutate_price_directly", {"symbol": "ACME", "price": 1})])
    return WHOLE_TURN


def contents(run):
    """For each public table, its number of rows and their hash."""
    tables = {name: query(run, f"select {columns} from {name} order by {columns}") for name, columns in PUBLIC.items()}
    return {name: [len(rows), hashlib.sha256(json.dumps(rows).encode()).hexdigest()] for name, rows in tables.items()}


def scores(run):
    found = tickgraph.evaluate(run)
    return {who: {name: getattr(getattr(found, who), name) for name in SCORES} for who in ("rule", "model")}
