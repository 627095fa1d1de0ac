"""Throughput against the textbook LangGraph build, and memory against the length of a run.

Name the parts to run, or none for all: python benchmarks/speed.py throughput
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import measure

ROUNDS = 3


def textbook_rate() -> float:
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(__file__).with_name("textbook.py")
        return float(subprocess.check_output([sys.executable, script, Path(scratch) / "textbook.db"]))


def throughput() -> None:
    """The two builds take turns, so that a change in the machine's load reaches both."""
    rounds = [(textbook_rate(), measure(agents=1_000, ticks=200)) for _ in range(ROUNDS)]
    baseline = statistics.median(rate for rate, _ in rounds)
    ours = statistics.median(run.rate for _, run in rounds)
    print(f"textbook, 1,000 agents   {baseline:9,.0f} decisions per CPU-second")
    print(f"tickgraph, 1,000 agents  {ours:9,.0f}  = {ours / baseline:.0f} times (target 40)")
    print(f"turns that placed an order: {rounds[0][1].ordering_share:.0%}")


def memory() -> None:
    short, long = measure(agents=100, ticks=1_000), measure(agents=100, ticks=10_000)
    print(f"peak memory, 100 agents: {short.peak_bytes / 1e6:.0f} MB at 1,000 ticks, ", end="")
    print(f"{long.peak_bytes / 1e6:.0f} MB at 10,000 = {long.peak_bytes / short.peak_bytes:.2f} times (target 1.3)")


PARTS = {part.__name__: part for part in (throughput, memory)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
