"""A script for the scripted server that keeps to the desk's procedure. It is not a model, and has no skill."""

import json
from typing import Any

from ..runtime.models.scripted import Body, Reply

_THRESHOLD = 0.001
_SHARES = 20


def stand_in(request: Body) -> Reply:
    """One call in each reply. It crosses the spread where its estimate, with the news, is furthest from the price."""
    if request.get("response_format", {}).get("json_schema", {}).get("name") == "decision":
        return _decision(json.loads(request["messages"][-1]["content"].rpartition("\n")[2]))
    texts = [message["content"] for message in request["messages"] if message["role"] in ("tool", "user")]
    texts = [text.removeprefix("Result: ") for text in texts]
    results = [json.JSONDecoder().raw_decode(text)[0] for text in texts if text.startswith("{")]  # advice may follow
    if results and "headline" in results[0]:
        return Reply([("report_signals", {"signals": []})])
    if results and "report" in results[0]:
        return Reply(text="The market ran to its end.")
    ticket = _ticket(results[0]) if results else {}
    procedure = [
        ("read_market_state", {}),
        ("query_position", {}),
        ("calculate_risk", ticket),
        ("submit_order_or_hold", ticket | ({"expires_in": 2} if "price" in ticket else {})),
        ("write_event", {"text": "followed the script"}),
    ]
    return Reply(procedure[len(results) : len(results) + 1])


def _decision(brief: dict[str, Any]) -> Reply:
    """Return the same order in `decide` mode, whose prompt ends in a brief of the market."""
    quotes = {symbol: {"bid": None, "ask": None, **quote} for symbol, quote in brief["quotes"].items()}
    ticket = _ticket({**brief, "market": {"quotes": quotes, "news_signals": brief.get("news_signals", [])}})
    return Reply(text=json.dumps({"orders": [] if ticket["side"] == "hold" else [ticket]}))


def _ticket(state: dict[str, Any]) -> dict[str, Any]:
    quotes, estimates = state["market"]["quotes"], state.get("value_estimate", {})
    gaps = {symbol: estimates.get(symbol, quote["last"]) / quote["last"] - 1 for symbol, quote in quotes.items()}
    for signal in state["market"]["news_signals"]:
        if signal["tick"] > state.get("estimate_as_of", 0):
            gaps[signal["symbol"]] += signal["direction"] * signal["size"] * signal["confidence"]
    symbol = max(gaps, key=lambda name: abs(gaps[name]))
    if abs(gaps[symbol]) < _THRESHOLD:
        return {"side": "hold"}
    side, far = ("buy", "ask") if gaps[symbol] > 0 else ("sell", "bid")
    return {"symbol": symbol, "side": side, "quantity": _SHARES, "price": quotes[symbol][far] or quotes[symbol]["last"]}
