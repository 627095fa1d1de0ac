"""Runs one workload in a process of its own, so that its CPU time and peak memory are its alone."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

MIX = {"fundamental": 0.30, "momentum": 0.10, "contrarian": 0.10, "noise": 0.50}


@dataclass(frozen=True)
class Measurement:
    ticks: int
    decisions: int
    ordering_share: float
    """The share of turns that placed an order."""
    cpu_seconds: float
    peak_bytes: int
    file_bytes: int

    @property
    def rate(self) -> float:
        return self.decisions / self.cpu_seconds


def scenario(agents: int, ticks: int) -> dict[str, object]:
    """The bundled normal market, with `agents` agents in all, each taking a turn in every tick."""
    counts = {kind: round(share * agents) for kind, share in MIX.items()}
    counts["noise"] += agents - 1 - sum(counts.values())
    return {
        "seed": 1,
        "ticks": ticks,
        "assets": [{"symbol": "ACME", "price": 100}, {"symbol": "BOLT", "price": 40}, {"symbol": "CORA", "price": 250}],
        "traders": [{"kind": kind, "count": count} for kind, count in counts.items()],
    }


def measure(agents: int, ticks: int) -> Measurement:
    output = subprocess.check_output([sys.executable, __file__, str(agents), str(ticks)])
    return Measurement(**json.loads(output))


def _run(agents: int, ticks: int, folder: Path) -> Measurement:
    import sqlite3

    import tickgraph
    import tickgraph.graph.lifecycle  # imports are not timed, here or in the baseline

    began = time.process_time()
    run = tickgraph.run(scenario(agents, ticks), out=folder)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    placing = "select count(*) from order_rows where slot = 1"
    ((placed,),) = sqlite3.connect(folder / "run.db").execute(placing)
    peak *= 1 if sys.platform == "darwin" else 1024
    return Measurement(ticks, run.decisions, placed / run.decisions, seconds, peak, (folder / "run.db").stat().st_size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(asdict(_run(int(sys.argv[1]), int(sys.argv[2]), Path(scratch)))))
