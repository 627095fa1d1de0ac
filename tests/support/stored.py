"""The run that is stored for each format version, and what is recorded of it."""

import hashlib
import json

import tickgraph
from support.models import DONE, LOOK, WHOLE_TURN
from support.runs import query, shock, tiny, with_large_orders
from tickgraph.agents.stand_in import stand_in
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


def stateless(request):
    """The stand-in, which repeats its first read once in tick 2, and votes when it is asked to."""
    text = json.dumps(request["messages"])
    if "Your strategy" in text:
        return Reply([("cast_vote", {"action": "BUY", "confidence_percent": 60, "verification": "low"})])
    if "tick 2." in text and "tools" in request:
        so_far = sum(message["role"] == "assistant" for message in request["messages"])
        return [LOOK, LOOK, DONE][so_far]
    return stand_in(request)


def _seats(mode):
    seats = [{"kind": "model", "name": "llm", "persona": "Be brief."}, {"kind": "committee", "model": "default"}]
    model = {"name": "scripted", "mode": mode, "price": {"input": 1, "output": 10}, "concurrency": 1}
    return tiny(
        ticks=4, traders=[*tiny()["traders"], *seats], events=[shock(3)], model=model, news={"model": "default"}
    )


_RULES = tiny(events=[shock(3)], surveillance=True)
_ALL, _KILL = ["--approve", "all"], ["--approve", "all", "--fault"]
STATES = {
    "rules-finished": (_RULES, _ALL),
    "rules-waiting": (_RULES, []),
    "rules-killed": (_RULES, [*_KILL, "kill:exchange@4"]),
    "model-finished": (_seats("tools") | {"narrative": {"model": "default"}}, _ALL),
    "model-waiting": (_seats("tools"), []),
    "model-killed": (_seats("tools"), [*_KILL, "kill:risk_gate@3"]),
    "json-killed": (_seats("json"), [*_KILL, "kill:risk_gate@3"]),
    "budget-waiting": (_seats("tools") | {"budget": {"calls": 5}}, []),
    "halted": (
        tiny(
            ticks=60,
            assets=[{"symbol": "ACME", "volatility": 0.006}],
            breakers={"band": 0.005, "halt_ticks": 15},
            events=[shock(55)],
        ),
        [],
    ),
}
"""By name, a scenario and the flags that leave its run in that state."""
