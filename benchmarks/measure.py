"""Runs one workload in a process of its own, so that its CPU time and peak memory are its alone."""

import contextlib
import json
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

MIX = {"fundamental": 0.30, "momentum": 0.10, "contrarian": 0.10, "noise": 0.50}
RESUMES = 9


@dataclass(frozen=True)
class Measurement:
    digest: str
    ticks: int
    decisions: int
    ordering_share: float
    """The share of turns that placed an order."""
    cpu_seconds: float
    resume_seconds: float | None
    peak_bytes: int
    file_bytes: int

    @property
    def rate(self) -> float:
        return self.decisions / self.cpu_seconds

    @property
    def tick_seconds(self) -> float:
        return self.cpu_seconds / self.ticks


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


def measure(agents: int, ticks: int, *, resumed: bool = False, python: object = sys.executable) -> Measurement:
    output = subprocess.check_output([str(python), __file__, str(agents), str(ticks), str(int(resumed))])
    return Measurement(**json.loads(output))


def _run(agents: int, ticks: int, resumed: bool, folder: Path) -> Measurement:
    """A run that is `resumed` pauses in its last tick. Each resume opens it, rebuilds the market, and asks again."""
    import tickgraph

    # Imports are not timed, here or in the baselines, and some happen only once a run begins.
    tickgraph.run(scenario(10, 1), out=folder / "imports")

    pause = {"events": [{"tick": ticks, "news": "The market is about to close", "approval": True}]} if resumed else {}
    began = time.process_time()
    run = tickgraph.run(scenario(agents, ticks) | pause, out=folder / "run")
    resumes = []
    while resumed and len(resumes) < RESUMES:
        asked = time.process_time()
        tickgraph.resume(run.run)
        resumes.append(time.process_time() - asked)
    run = tickgraph.approve(run.run) if resumed else run
    seconds = time.process_time() - began - sum(resumes)

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    file = folder / "run" / "run.db"
    with contextlib.closing(sqlite3.connect(file)) as db:
        ((placed,),) = db.execute("select count(*) from order_rows where slot = 1")
    resume = statistics.median(resumes) if resumes else None
    return Measurement(
        run.digest, run.ticks, run.decisions, placed / run.decisions, seconds, resume, peak, file.stat().st_size
    )


if __name__ == "__main__":
    agents, ticks, resumed = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(asdict(_run(agents, ticks, bool(resumed), Path(scratch)))))
