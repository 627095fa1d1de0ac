"""A tick of 32 model traders against a tick of one, with an endpoint that takes 500 ms a call.

Each turn is the standard five calls. The scripted server has a process of its own, as a real endpoint would.
Name the number of rounds, or none for three: python benchmarks/concurrency.py 5
"""

import dataclasses
import multiprocessing
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from multiprocessing.queues import SimpleQueue

import tickgraph
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import ScriptedServer

LATENCY = 0.5
TICKS = 4


def serve(address: SimpleQueue) -> None:
    server = ScriptedServer(lambda request: dataclasses.replace(stand_in(request), delay=LATENCY))
    address.put(server.url)
    server.serve_forever()


def tick_seconds(traders: int, url: str) -> float:
    """The median, without the first tick, which loads the client's modules."""
    scenario = {
        "ticks": TICKS,
        "assets": [{"symbol": "ACME", "price": 100}],
        "traders": [{"kind": "noise", "count": 20}, {"kind": "model", "count": traders}],
    }
    ends: list[float] = []
    with tempfile.TemporaryDirectory() as scratch:
        run = tickgraph.run(
            scenario, out=scratch, model="gpt-4o", base_url=url, progress=lambda *_: ends.append(time.perf_counter())
        )
    assert run.model.calls == 5 * traders * TICKS
    return statistics.median(later - earlier for earlier, later in pairwise(ends[1:]))


def main(rounds: int) -> None:
    address = multiprocessing.SimpleQueue()
    multiprocessing.Process(target=serve, args=[address], daemon=True).start()
    url, ones, crowds = address.get(), [], []
    for _ in range(rounds):
        ones.append(tick_seconds(1, url))
        crowds.append(tick_seconds(32, url))
        print(f"1 trader {ones[-1]:.2f} s, 32 traders {crowds[-1]:.2f} s = {crowds[-1] / ones[-1]:.2f}", flush=True)
    print(f"best of {rounds}: {min(ones):.2f} s and {min(crowds):.2f} s = {min(crowds) / min(ones):.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
