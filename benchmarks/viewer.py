"""How long each page of the viewer takes on a run of 1,000 agents and 2,000 ticks, beside one read of its trace.

It makes that run first, which takes minutes. To use one that exists: python benchmarks/viewer.py RUN
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from measure import scenario

import tickgraph
from tickgraph.checkpoints.runfile import reading
from tickgraph.runtime.trace import Trace
from tickgraph.viewer.links import Links

TARGET_SECONDS = 1.0


def pages(folder: Path) -> dict[str, str]:
    to, tick = Links(folder.name), tickgraph.status(folder).ticks - 1
    with reading(folder) as file:
        ((agent,),) = file.rows("select agent from orders order by order_id desc limit 1")
        ((cohort,),) = file.rows("select name from cohorts order by agents desc limit 1")
    return {
        "runs": "/",
        "overview": to(),
        "tick": to.tick(tick),
        "cohort": to.turn(tick, cohort),
        "turn": to.turn(tick + 1, agent),
        "first turn": to.turn(1, agent),
        "turns": to("turns"),
        "one agent's turns": to("turns", agent=agent),
        "turns with a tool never called": to("turns", tool="cancel_everything"),
        "violations": to("violations"),
        "one agent's violations": to("violations", agent=agent),
        "next violation": to("violations", "step", tick=1),
        "approvals": to("approvals"),
        "notes": to("notes"),
    }


@contextlib.contextmanager
def viewer(folder: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "tickgraph", "view", str(folder), "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout.readline().partition("/?")[0]
        finally:
            process.terminate()


def main(folder: Path) -> bool:
    """Each page is asked for once, from a new viewer, so nothing is served from its caches."""
    began = time.perf_counter()
    with reading(folder) as file:
        turns = sum(len(record["agents"]) for record in Trace(file).turns())
    whole = time.perf_counter() - began
    print(
        f"{turns:,} turns in {(folder / 'run.db').stat().st_size / 1e6:,.0f} MB; reading the trace takes {whole:.1f} s"
    )
    slowest, opener = 0.0, build_opener(ProxyHandler({}))
    with viewer(folder) as base:
        opener.open(f"{base}/stamp").close()  # it has started
        for name, address in pages(folder).items():
            began = time.perf_counter()
            with opener.open(base + address) as reply:
                size = len(reply.read())
            seconds = time.perf_counter() - began
            slowest = max(slowest, seconds)
            print(f"{name:32} {seconds:6.3f} s {size / 1e3:6,.0f} kB {seconds / whole:7.1%} of that read")
    print(f"slowest: {slowest:.2f} s")
    return slowest <= TARGET_SECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run = sys.argv[1] if sys.argv[1:] else tickgraph.run(scenario(1_000, 2_000), out=Path(scratch, "large")).run
        sys.exit(not main(Path(run).resolve()))
