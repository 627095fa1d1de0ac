"""How a sweep scales: two workers against one, and what a run costs a cluster.

The speed-ups need two idle cores. Name the parts to run, or none for all: python benchmarks/sweep.py local
"""

import os
import pickle
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import tickgraph
from tickgraph.evals.cluster import client
from tickgraph.evals.cluster.loopback import loopback_cluster

SCENARIO = "normal"
SEEDS = 8
TICKS = 100
"""Of each run in a speed-up."""
ROUNDS = 1


def seconds(seeds: int = SEEDS, **where: Any) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        began = time.perf_counter()
        assert tickgraph.sweep(SCENARIO, seeds=seeds, out=scratch, **where).status == "completed"
        return time.perf_counter() - began


def on_nodes(nodes: int) -> float:
    with loopback_cluster(nodes) as cluster:
        return seconds(cluster=cluster.scheduler_address, ticks=TICKS)


def speed_up(name: str, timed: Any) -> None:
    """One and two take turns, so that a change in the machine's load reaches both. Workers' start-up is included."""
    load = os.getloadavg()[0]
    one, two = map(statistics.median, zip(*((timed(1), timed(2)) for _ in range(ROUNDS)), strict=True))
    print(f"{name}, {SEEDS} runs: one worker {one:.1f} s, two {two:.1f} s = {one / two:.2f} times")
    print(f"  load average beforehand: {load:.1f}", flush=True)


def local() -> None:
    speed_up("local processes", lambda workers: seconds(workers=workers, ticks=TICKS))


def cluster() -> None:
    speed_up("Dask on loopback", on_nodes)


def costs() -> None:
    """The command's own work is on one thread. Dask's client and scheduler are further threads of this process."""
    import psutil

    def cpu() -> tuple[float, float, float]:
        nodes = (process.cpu_times() for process in psutil.Process().children(recursive=True))
        there = sum(t.user + t.system + t.children_user + t.children_system for t in nodes)
        return time.thread_time(), time.process_time() - time.thread_time(), there

    moved: dict[str, list[int]] = {"out": [], "back": []}
    away, unpack = client.RemoteJob, client.unpack

    def counted(way: str, parcel: Any) -> Any:
        moved[way].append(len(pickle.dumps(parcel)))
        return parcel

    runs = 2
    with loopback_cluster(1) as dask, tempfile.TemporaryDirectory() as scratch:
        seconds(1, cluster=dask.scheduler_address, ticks=2)  # imports are not timed
        client.RemoteJob = lambda job, parcel, home: away(job, counted("out", parcel), home)
        client.unpack = lambda parcel, folder: unpack(counted("back", parcel), folder)
        before = cpu()
        tickgraph.sweep(SCENARIO, seeds=runs, out=scratch, cluster=dask.scheduler_address)
        here, in_dask, there = ((now - then) / runs for now, then in zip(cpu(), before, strict=True))
        client.RemoteJob, client.unpack = away, unpack
        stored = sum(path.stat().st_size for path in Path(scratch).glob("*/seed-*/*")) / runs
        alone = time.process_time()
        tickgraph.run(SCENARIO, out=Path(scratch, "alone"))
        alone = time.process_time() - alone

    segments, total = len(moved["back"]), sum(map(sum, moved.values()))
    print(f"a run: {there:.1f} CPU-s on its node ({alone:.1f} in one piece), {here:.2f} in the command's thread")
    print(f"  {in_dask:.2f} in Dask's client and scheduler, with their idle heartbeats")
    print(f"  {segments / runs:.0f} segments, {total / runs / 1e6:.1f} MB moved, {stored / 1e6:.1f} MB stored")
    for way, sizes in moved.items():
        print(f"a segment, {way}: mean {statistics.mean(sizes) / 1e6:.2f} MB, at most {max(sizes) / 1e6:.2f} MB")
    print(f"100 busy threads: {100 / there:.1f} runs/s, {100 / there * total / runs / 1e6:.0f} MB/s")
    print(f"the command's thread can feed {there / here:.0f} threads")


PARTS = {part.__name__: part for part in (local, cluster, costs)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
