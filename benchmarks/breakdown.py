"""Where a tick's CPU time goes: python benchmarks/breakdown.py AGENTS TICKS

Each part is timed by its own thread's clock. A sampling profiler would count threads that only wait.
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver
from measure import scenario

import tickgraph
from tickgraph.graph import wiring
from tickgraph.market.exchange import Market
from tickgraph.runtime import lifecycle
from tickgraph.runtime.gateway import Turn

SPENT = Counter[str]()


def timed(part: str, work: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(work)  # LangGraph reads a node's signature
    def run(*arguments: Any, **options: Any) -> Any:
        began = time.thread_time()
        try:
            return work(*arguments, **options)
        finally:
            SPENT[part] += time.thread_time() - began

    return run


def instrument() -> None:
    for name in wiring.tick_graph().nodes.keys() - {"traders", "market_maker"}:
        setattr(wiring, name, timed("exchange" if name == "exchange" else "other nodes", getattr(wiring, name)))
    for owner, name, part in (
        (wiring, "take_turn", "turns"),
        (Turn, "call", "tools"),
        (Turn, "close", "trace"),
        (Market, "play", "matching"),
        (SqliteSaver, "put", "checkpointer"),
        (SqliteSaver, "put_writes", "checkpointer"),
        (lifecycle, "write_artifacts", "artifacts"),
    ):
        setattr(owner, name, timed(part, getattr(owner, name)))


def parts(total: float) -> dict[str, float]:
    found = {
        "tool calls": SPENT["tools"],
        "the trace": SPENT["trace"],
        "the rest of the turns": SPENT["turns"] - SPENT["tools"] - SPENT["trace"],
        "matching and settling": SPENT["matching"],
        "writing the ledger": SPENT["exchange"] - SPENT["matching"],
        "the other nodes": SPENT["other nodes"],
        "the checkpointer": SPENT["checkpointer"],
        "artifacts": SPENT["artifacts"],
    }
    return found | {"LangGraph's loop, and setting up": total - sum(found.values()), "all": total}


if __name__ == "__main__":
    agents, ticks = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        tickgraph.run(scenario(10, 1), out=f"{scratch}/imports")
        instrument()
        started = time.process_time()
        tickgraph.run(scenario(agents, ticks), out=f"{scratch}/run")
        for part, seconds in parts(time.process_time() - started).items():
            print(f"{part:34}{seconds / ticks * 1e3:7.1f} ms a tick")
