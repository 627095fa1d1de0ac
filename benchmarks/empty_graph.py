"""CPU-seconds per tick of a graph with the tick's nodes, routes and checkpointer, whose nodes do nothing."""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from tickgraph.checkpoints.runfile import writing
from tickgraph.checkpoints.saver import RunFileSaver
from tickgraph.graph.wiring import tick_graph

TURNS = ["traders"] * 4 + ["market_maker"]
"""The benchmark's market has four cohorts of traders and one of market makers."""


class State(TypedDict):
    tick: int


def empty_graph() -> StateGraph[State, Any, State, State]:
    graph = StateGraph(State)
    for name in tick_graph().nodes:
        graph.add_node(name, lambda state: {})
    for chain in (
        [START, "open_tick"],
        ["interpret_news", "detect_regime"],
        ["traders", "risk_gate"],
        ["market_maker", "risk_gate"],
        ["exchange", "close_tick", END],
    ):
        for source, target in pairwise(chain):
            graph.add_edge(source, target)
    for name in ("open_tick", "approve_scenario"):
        graph.add_conditional_edges(name, lambda state: "interpret_news", ["approve_scenario", "interpret_news", END])
    graph.add_conditional_edges("detect_regime", lambda state: [Send(turn, state) for turn in TURNS], TURNS[-2:])
    for name in ("risk_gate", "approve_risk"):
        graph.add_conditional_edges(name, lambda state: "exchange", ["approve_risk", "exchange"])
    return graph


def seconds_per_tick(ticks: int, folder: Path) -> float:
    with writing(folder, create=lambda file: None) as file:
        saver = RunFileSaver(file)
        graph = empty_graph().compile(checkpointer=saver)
        began = time.process_time()
        for tick in range(ticks):
            config: Any = {"configurable": {"thread_id": f"tick-{tick}"}, "max_concurrency": 1}
            graph.invoke({"tick": tick}, config, durability="sync")
            saver.delete_thread(f"tick-{tick}")
        return (time.process_time() - began) / ticks


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(seconds_per_tick(int(sys.argv[1]), Path(scratch)))
