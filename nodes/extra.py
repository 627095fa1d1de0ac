"""Nodes that a scenario adds to the tick."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from langgraph.runtime import Runtime

from ..checkpoints.errors import InputError
from ..graph.context import RunContext
from ..graph.state import TickUpdate
from ..scenarios.schema import MarketScenario

Node = Callable[[Any, Runtime[RunContext]], TickUpdate]
Place = Literal["interpret_news", "detect_regime", "traders", "risk_gate", "exchange"]
"""All are before the tick's commit, so that a node's `log` and `memory` are part of it."""


@dataclass(frozen=True)
class ExtraNode:
    """An extension's node, with its place in the graph."""

    name: str
    before: Place
    run: Node


def node(*, before: Place) -> Callable[[Node], ExtraNode]:
    """Make a node of a function. Those in one place run in the order in which they are defined."""
    if before not in get_args(Place):
        raise InputError(f"a node cannot go before {before!r}. Choose from: {', '.join(get_args(Place))}.")
    return lambda run: ExtraNode(run.__name__, before, run)


def extra_nodes(scenario: MarketScenario) -> list[ExtraNode]:
    """Return the nodes that the scenario's extensions define, in order."""
    return scenario.defined(ExtraNode)
