"""The graph of one tick.

open_tick -> [approve_scenario] -> interpret_news -> detect_regime -+-> traders (Send) -+-> risk_gate
                                                                    +-> market_maker ---+      |
                                        close_tick <- exchange <- [approve_risk] <-------------+

A bracketed node is reached only when there is a question, and once for each.
"""

import time
from collections.abc import Callable
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Overwrite, Send

from ..nodes.approve import approve_risk, approve_scenario
from ..nodes.close_tick import close_tick
from ..nodes.context import RunContext
from ..nodes.detect_regime import detect_regime
from ..nodes.exchange import exchange
from ..nodes.interpret_news import interpret_news
from ..nodes.open_tick import open_tick
from ..nodes.risk_gate import risk_gate
from ..nodes.state import Assignment, Newswire, TickInput, TickState, TickUpdate
from ..nodes.traders import assign_turns, take_turn
from ..runtime.run import RETRY, guarded

Node = Callable[[Any, Runtime[RunContext]], TickUpdate]

NODES: dict[str, tuple[Node, type]] = {
    "open_tick": (open_tick, TickInput),
    "approve_scenario": (approve_scenario, TickState),
    "interpret_news": (interpret_news, Newswire),
    "detect_regime": (detect_regime, TickState),
    "traders": (take_turn, Assignment),
    "market_maker": (take_turn, Assignment),
    "risk_gate": (risk_gate, TickState),
    "approve_risk": (approve_risk, TickState),
    "exchange": (exchange, TickState),
    "close_tick": (close_tick, TickState),
}
"""Each node, and the part of the state that it is shown."""


class Host:
    """What runs the graph. The driver needs no more than this. Studio, which has no driver, does its part here."""

    context_schema: type = RunContext

    def services(self, runtime: Runtime[Any]) -> Runtime[RunContext]:
        return runtime

    def before(self, node: str, run: RunContext, tick: int | None) -> None:
        """`tick` is None until `open_tick` has chosen it."""

    def after(self, node: str, run: RunContext, update: TickUpdate) -> None:
        pass


def build_graph(host: Host) -> StateGraph[TickState, Any, TickInput, TickState]:
    def fan_out(state: TickState, runtime: Runtime[Any]) -> list[Send] | Literal["risk_gate"]:
        return assign_turns(state, host.services(runtime)) or "risk_gate"

    graph: StateGraph[TickState, Any, TickInput, TickState]
    graph = StateGraph(TickState, context_schema=host.context_schema, input_schema=TickInput)
    for name, (node, shown) in NODES.items():
        graph.add_node(name, _hosted(name, node, host), input_schema=shown, retry_policy=RETRY)

    graph.add_edge(START, "open_tick")
    graph.add_conditional_edges("open_tick", after_agenda)
    graph.add_conditional_edges("approve_scenario", after_agenda)
    graph.add_edge("interpret_news", "detect_regime")
    graph.add_conditional_edges("detect_regime", fan_out, ["traders", "market_maker", "risk_gate"])
    graph.add_edge("traders", "risk_gate")
    graph.add_edge("market_maker", "risk_gate")
    graph.add_conditional_edges("risk_gate", after_screening)
    graph.add_conditional_edges("approve_risk", after_screening)
    graph.add_edge("exchange", "close_tick")
    graph.add_edge("close_tick", END)
    return graph


def after_agenda(state: TickState) -> Literal["approve_scenario", "interpret_news", "__end__"]:
    if state["stopped"]:
        return "__end__"
    return "approve_scenario" if state["question"] else "interpret_news"


def after_screening(state: TickState) -> Literal["approve_risk", "exchange"]:
    return "approve_risk" if state["question"] else "exchange"


def _hosted(name: str, node: Node, host: Host) -> Any:
    node = guarded(name, node)

    def run(state: Any, runtime: Runtime[Any]) -> TickUpdate:
        runtime = host.services(runtime)
        host.before(name, runtime.context, state.get("tick"))
        began = time.time()
        update: TickUpdate = node(state, runtime)
        visit = [(name, state.get("actor"), round(began, 4), round(time.time() - began, 4))]
        update["path"] = Overwrite(visit) if name == "open_tick" else visit
        host.after(name, runtime.context, update)
        return update

    return run
