"""The graph of one tick.

open_tick -> [approve_scenario] -> interpret_news -> detect_regime -+-> traders (Send) -+-> risk_gate
                                                                    +-> market_maker ---+      |
                                        close_tick <- exchange <- [approve_risk] <-------------+

A bracketed node is reached only when there is a question, and once for each. A scenario's extensions may put
nodes of their own before any of interpret_news, detect_regime, traders, risk_gate and exchange.
With `surveillance`, the turns meet at: surveillance -> [approve_containment] -> risk_gate.
"""

import time
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Overwrite, Send

from ..checkpoints.errors import InputError
from ..nodes.approve import approve_containment, approve_risk, approve_scenario
from ..nodes.close_tick import close_tick
from ..nodes.detect_regime import detect_regime
from ..nodes.exchange import exchange
from ..nodes.extra import ExtraNode, Node, Place, extra_nodes
from ..nodes.interpret_news import interpret_news
from ..nodes.open_tick import open_tick
from ..nodes.risk_gate import risk_gate
from ..nodes.surveillance import surveillance
from ..nodes.traders import assign_turns, take_turn
from ..runtime.run import RETRY, guarded
from ..runtime.tracing import BRIEFLY
from ..scenarios.schema import MarketScenario
from .context import RunContext
from .state import Asking, Assignment, Briefing, Newswire, TickInput, TickState, TickUpdate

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

WATCHING: dict[str, tuple[Node, type]] = {
    "surveillance": (surveillance, TickState),
    "approve_containment": (approve_containment, TickState),
}


class Host:
    """What runs the graph. The driver needs no more than this. Studio, which has no driver, does its part here."""

    context_schema: type = RunContext

    def services(self, runtime: Runtime[Any]) -> Runtime[RunContext]:
        return runtime

    def before(self, node: str, run: RunContext, tick: int | None) -> None:
        """`tick` is None until `open_tick` has chosen it."""

    def after(self, node: str, run: RunContext, update: TickUpdate) -> None:
        pass


def build_graph(
    host: Host, extras: Sequence[ExtraNode] = (), *, watched: bool = False
) -> StateGraph[TickState, Any, TickInput, TickState]:
    graph: StateGraph[TickState, Any, TickInput, TickState]
    graph = StateGraph(TickState, context_schema=host.context_schema, input_schema=TickInput)
    nodes = NODES | (WATCHING if watched else {}) | {extra.name: (extra.run, TickState) for extra in extras}
    for name, (node, shown) in nodes.items():
        graph.add_node(name, _hosted(name, node, host), input_schema=shown, retry_policy=RETRY, trace_policy=BRIEFLY)

    def chain(*nodes: str) -> str:
        """Join the nodes in a row, and return the first."""
        for source, target in pairwise(nodes):
            graph.add_edge(source, target)
        return nodes[0]

    def before(place: Place) -> list[str]:
        return [extra.name for extra in extras if extra.before == place]

    def fan_out(state: Briefing, runtime: Runtime[Any]) -> list[Send] | str:
        return assign_turns(state, host.services(runtime)) or meeting

    reading = [
        *before("interpret_news"),
        "interpret_news",
        *before("detect_regime"),
        "detect_regime",
        *before("traders"),
    ]
    news = chain(*reading)
    gate = chain(*before("risk_gate"), "risk_gate")
    meeting = "surveillance" if watched else gate
    matching = chain(*before("exchange"), "exchange", "close_tick", END)

    graph.add_edge(START, "open_tick")
    for name in ("open_tick", "approve_scenario"):
        graph.add_conditional_edges(name, after_agenda, {"ask": "approve_scenario", "go on": news, "stop": END})
    graph.add_conditional_edges(reading[-1], fan_out, ["traders", "market_maker", meeting])
    graph.add_edge("traders", meeting)
    graph.add_edge("market_maker", meeting)
    for name in WATCHING if watched else ():
        graph.add_conditional_edges(name, after_screening, {"ask": "approve_containment", "go on": gate})
    for name in ("risk_gate", "approve_risk"):
        graph.add_conditional_edges(name, after_screening, {"ask": "approve_risk", "go on": matching})
    return graph


def after_agenda(state: Asking) -> Literal["ask", "go on", "stop"]:
    if state["stopped"]:
        return "stop"
    return "ask" if state["question"] else "go on"


def after_screening(state: Asking) -> Literal["ask", "go on"]:
    return "ask" if state["question"] else "go on"


def node_names(scenario: MarketScenario) -> list[str]:
    names = [*NODES, *(WATCHING if scenario.surveillance else ()), *(extra.name for extra in extra_nodes(scenario))]
    if taken := [name for name in names if names.count(name) > 1]:
        raise InputError(f"extensions: the name {taken[0]} is taken. Give the node another.")
    return names


def _hosted(name: str, node: Node, host: Host) -> Any:
    node = guarded(name, node)

    def run(state: Any, runtime: Runtime[Any]) -> TickUpdate:
        runtime = host.services(runtime)
        host.before(name, runtime.context, state.get("tick"))
        began = time.time()
        update: TickUpdate = node(state, runtime) or TickUpdate()
        visit = [(name, state.get("actor"), round(began, 4), round(time.time() - began, 4))]
        update["path"] = Overwrite(visit) if name == "open_tick" else visit
        host.after(name, runtime.context, update)
        return update

    return run
