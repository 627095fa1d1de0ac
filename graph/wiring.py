"""The graph of one tick.

open_tick -> [approve_scenario] -> interpret_news -> detect_regime -+-> traders (Send) -+-> risk_gate
                                                                    +-> market_maker ---+      |
                                        close_tick <- exchange <- [approve_risk] <-------------+

A bracketed node is reached only when there is a question, and once for each.
"""

from collections.abc import Hashable
from typing import Literal

from langgraph.graph import END, START, StateGraph

from ..nodes.approve import approve_risk, approve_scenario
from ..nodes.close_tick import close_tick
from ..nodes.detect_regime import detect_regime
from ..nodes.exchange import exchange
from ..nodes.interpret_news import interpret_news
from ..nodes.open_tick import open_tick
from ..nodes.risk_gate import risk_gate
from ..nodes.traders import assign_turns, take_turn
from .context import RunContext
from .state import Asking, Assignment, Newswire, TickInput, TickState

TickGraph = StateGraph[TickState, RunContext, TickInput, TickState]


def tick_graph() -> TickGraph:
    """Return the graph as the picture shows it. `splicing.py` adds the nodes of features and extensions."""
    graph = StateGraph(TickState, context_schema=RunContext, input_schema=TickInput)

    graph.add_node("open_tick", open_tick, input_schema=TickInput)
    graph.add_node("approve_scenario", approve_scenario)
    graph.add_node("interpret_news", interpret_news, input_schema=Newswire)
    graph.add_node("detect_regime", detect_regime)
    graph.add_node("traders", take_turn, input_schema=Assignment)
    graph.add_node("market_maker", take_turn, input_schema=Assignment)
    graph.add_node("risk_gate", risk_gate)
    graph.add_node("approve_risk", approve_risk)
    graph.add_node("exchange", exchange)
    graph.add_node("close_tick", close_tick)

    after_agenda: dict[Hashable, str] = {"ask": "approve_scenario", "go on": "interpret_news", "stop": END}
    after_screening: dict[Hashable, str] = {"ask": "approve_risk", "go on": "exchange"}

    graph.add_edge(START, "open_tick")
    graph.add_conditional_edges("open_tick", ask_or_go_on, after_agenda)
    graph.add_conditional_edges("approve_scenario", ask_or_go_on, after_agenda)
    graph.add_edge("interpret_news", "detect_regime")
    graph.add_conditional_edges("detect_regime", assign_turns, ["traders", "market_maker", "risk_gate"])
    graph.add_edge("traders", "risk_gate")
    graph.add_edge("market_maker", "risk_gate")
    graph.add_conditional_edges("risk_gate", ask_or_go_on, after_screening)
    graph.add_conditional_edges("approve_risk", ask_or_go_on, after_screening)
    graph.add_edge("exchange", "close_tick")
    graph.add_edge("close_tick", END)
    return graph


def ask_or_go_on(state: Asking) -> Literal["ask", "go on", "stop"]:
    """Route to an approval while there is a question."""
    if state["stopped"]:
        return "stop"
    return "ask" if state["question"] else "go on"
