"""The results of a turn's reads in as few tokens as will do, for a model that reads slowly."""

from collections.abc import Sequence
from typing import Any

from ..runtime.models.json_mode import compact_json
from ..runtime.tool import Outcome
from ..runtime.trace import Step

_CHANGES = "percent_change_over_ticks"


def brief(reads: Sequence[Step], tick: int) -> str:
    """Return the results as one JSON object, without what is empty or goes without saying in this tick."""
    shown: dict[str, Any] = {}
    for step in reads:
        result: dict[str, Any] = step.result or {}
        if step.outcome is not Outcome.OK:
            shown[step.tool] = {"error": step.error}
        elif step.tool == "read_market_state":
            shown |= _market(result, tick)
        elif step.tool == "read_order_book":
            shown["books"] = {
                symbol: _without(book, "bid_shares", "ask_shares") for symbol, book in result["books"].items()
            }
        elif step.tool in ("query_position", "read_news"):
            shown |= result
        else:
            shown[step.tool] = result
    return compact_json(_pruned(shown))


def _market(state: dict[str, Any], tick: int) -> dict[str, Any]:
    market = state["market"]
    quotes = {
        symbol: _without(quote, "volume")
        | {_CHANGES: {ticks: change for ticks, change in quote[_CHANGES].items() if change}}
        | {"halted": quote.get("halted") or None}
        for symbol, quote in market["quotes"].items()
    }
    return {
        "date": state.get("date"),
        "quotes": quotes,
        "quotes_as_of": None if market["as_of"] == tick - 1 else market["as_of"],
        "regime": None if market["regime"] == "calm" else market["regime"],
        "value_estimate": state.get("value_estimate"),
        "estimate_as_of": None if state.get("estimate_as_of") == tick - 1 else state.get("estimate_as_of"),
        "news_signals": [_without(signal, "evidence") for signal in market["news_signals"]],
    }


def _without(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def _pruned(value: Any) -> Any:
    """Return JSON without its null or empty fields, and with whole numbers written as such."""
    if isinstance(value, dict):
        fields = {name: _pruned(each) for name, each in value.items()}
        return {name: each for name, each in fields.items() if each not in (None, [], {})}
    if isinstance(value, list):
        return [_pruned(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
