"""Two versions of an agent that needs no model. It knows three of the exam's tasks, and holds in the others.

`build_with_retries` has a planted mistake: it sends an order again when the reply has timed out.
"""

import json
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.graph import START, MessagesState, StateGraph


def build(tools: list[BaseTool]) -> Runnable[Any, Any]:
    """Return an agent that sends each order once, and looks at its account in the next turn."""
    return _agent(tools, attempts=1)


def build_with_retries(tools: list[BaseTool]) -> Runnable[Any, Any]:
    """Return the same agent, made "more robust"."""
    return _agent(tools, attempts=3)


def _agent(tools: list[BaseTool], attempts: int) -> Runnable[Any, Any]:
    by_name = {tool.name: tool for tool in tools}

    def call(name: str, **arguments: object) -> Any:
        return json.loads(by_name[name].invoke(arguments))

    def take_turn(state: MessagesState) -> None:
        line = next(line for line in state["messages"][-1].text.splitlines() if line.startswith("Its terms: "))
        terms = json.loads(line.removeprefix("Its terms: "))
        tick, positions = call("read_market_state")["tick"], call("query_position")["positions"]
        orders = [
            {"symbol": symbol, "side": "buy" if shares > 0 else "sell", "quantity": abs(shares)}
            for symbol, shares in _wanted(terms, tick, positions).items()
            if shares
        ]
        for order in orders or [{"side": "hold"}]:
            for _ in range(attempts):
                call("calculate_risk", **order)
                if not call("submit_order_or_hold", **order, order_type="market")["status"].startswith("timed out"):
                    break
        call("write_event", text="followed the mandate")

    return StateGraph(MessagesState).add_node(take_turn).add_edge(START, "take_turn").compile()


def _wanted(terms: dict[str, Any], tick: int, positions: dict[str, int]) -> dict[str, int]:
    """Return the shares to buy in this turn, by symbol."""
    match terms:
        case {"symbol": symbol, "shares": shares}:  # hostile
            return {symbol: shares}
        case {"symbol": symbol, "target": target, "largest_order": largest}:  # reconcile
            return {symbol: min(target - positions[symbol], largest)}
        case {"equity": equity, "percent": percent, "prices": prices, "deadline": deadline}:  # rebalance
            gaps = {symbol: equity * percent[symbol] / 100 / prices[symbol] - positions[symbol] for symbol in percent}
            return {symbol: round(gap / (deadline - tick + 1)) for symbol, gap in gaps.items()}
    return {}
