"""Adds the nodes of a scenario's features and extensions to the tick's graph, each just before one of its nodes."""

from collections.abc import Callable, Iterable
from typing import Any

from ..checkpoints.errors import InputError
from ..nodes.extra import extra_nodes
from ..scenarios.feature import Feature
from ..scenarios.schema import MarketScenario
from .state import TickState
from .wiring import TickGraph, ask_or_go_on, tick_graph


def build_graph(scenario: MarketScenario, features: Iterable[Feature]) -> TickGraph:
    """Return the tick's graph with the nodes of the features, and then those of the scenario's extensions."""
    graph = tick_graph()
    for feature in features:
        feature.add_nodes(graph)
    for extra in extra_nodes(scenario):
        add_before(graph, extra.before, extra.name, extra.run)
    return graph


def add_before(
    graph: TickGraph, place: str, name: str, node: Callable[..., Any], approval: Callable[..., Any] | None = None
) -> None:
    """Put a node where all that led to `place` now leads. While it leaves a `question`, its `approval` node follows."""
    if name in graph.nodes:
        raise InputError(f"extensions: the name {name} is taken. Give the node another.")
    graph.add_node(name, node, input_schema=TickState)
    if place == "traders":  # they are reached by `Send`, so the node takes over the route that sends
        (sender,) = (source for source, routes in graph.branches.items() if "assign_turns" in routes)
        graph.branches[name] = graph.branches.pop(sender)
        graph.add_edge(sender, name)
        return
    graph.edges = {(source, name if target == place else target) for source, target in graph.edges}
    for routes in graph.branches.values():
        for key, route in routes.items():
            ends = {answer: name if target == place else target for answer, target in (route.ends or {}).items()}
            routes[key] = route._replace(ends=ends)
    if approval is None:
        graph.add_edge(name, place)
        return
    graph.add_node(approval.__name__, approval)
    for source in (name, approval.__name__):
        graph.add_conditional_edges(source, ask_or_go_on, {"ask": approval.__name__, "go on": place})
