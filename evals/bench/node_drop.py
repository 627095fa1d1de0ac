"""The drill that drops a node: a Dask worker is killed in the middle of a segment, and its copy of the run is lost.

It has a cluster of its own, so a user's nodes are never harmed. What it knows of the lost work comes from a log beside
that cluster, since the run file that comes back has no trace of it.
"""

import contextlib
import os
import shutil
import signal
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from ...checkpoints.errors import TickgraphError
from ...checkpoints.journal import Journal
from ...checkpoints.runfile import reading
from ...runtime.approvals import approver_for
from ...runtime.reports.recovery import FaultRecord
from ..batch.dispatch import play_all, pool_for
from ..batch.workers import parent_of_worker
from .bench_job import advance, verdict_on
from .suite import DROP_NODE, DROP_SEGMENT, BenchCase
from .verdicts import CaseVerdict


class Sighting(NamedTuple):
    """A node, between two ticks."""

    node: int
    committed: int
    time: float
    dropped: bool


_SIGHTING = TypeAdapter(Sighting)


@dataclass(frozen=True)
class _Witness:
    log: Path
    drops: list[int]

    def sightings(self) -> list[Sighting]:
        return [_SIGHTING.validate_json(line) for line in self.log.read_bytes().splitlines()]

    def __call__(self, node: int, folder: Path, committed: int, planned: int) -> None:
        due = committed in self.drops and not any(s.dropped and s.committed == committed for s in self.sightings())
        with self.log.open("ab") as log:
            log.write(_SIGHTING.dump_json(Sighting(node, committed, time.time(), due)) + b"\n")
        for process in (node, os.getpid()) if due else ():
            os.kill(process, getattr(signal, "SIGKILL", signal.SIGTERM))


def play_dropping_nodes(case: BenchCase, folder: Path) -> CaseVerdict:
    """Play a case on a cluster of its own, kill a node after each tick in `drops`, and return the verdict."""
    from ..cluster.loopback import loopback_cluster

    shutil.rmtree(folder, ignore_errors=True)  # an interrupted drill has lost its log, so it begins again
    with tempfile.TemporaryDirectory(prefix="tickgraph-") as scratch:
        witness = _Witness(Path(scratch, "sightings"), case.drops)
        witness.log.touch()
        job = partial(_on_node, case, witness)
        with loopback_cluster(2) as cluster, pool_for(None, cluster.scheduler_address) as pool:
            *_, (_, ending) = play_all(pool, [folder], lambda _: job, approver_for("all"))
        sightings = witness.sightings()
    verdict = verdict_on(case, folder, ending if isinstance(ending, TickgraphError) else None)
    verdict.faults = [_record(tick, sightings, folder) for tick in case.drops]
    verdict.problems += [
        f"the node dropped in tick {fault.tick} cost {fault.committed_ticks_lost} ticks, which is over one segment"
        for fault in verdict.faults
        if (fault.committed_ticks_lost or 0) > DROP_SEGMENT
    ]
    return verdict


def _on_node(case: BenchCase, witness: _Witness, folder: Path) -> object:
    node = parent_of_worker()  # the Dask worker
    return advance(case, folder, DROP_SEGMENT, partial(witness, node)) or True


def _record(tick: int, sightings: list[Sighting], folder: Path) -> FaultRecord:
    place = next((i for i, seen in enumerate(sightings) if seen.dropped and seen.committed == tick), None)
    record = FaultRecord(kind=DROP_NODE, at="node", tick=tick, fired=place is not None)
    if place is not None and place + 1 < len(sightings):
        drop, heir = sightings[place : place + 2]
        record.recovered_by = f"another node, after tick {heir.committed}" if heir.node != drop.node else None
        record.seconds_lost, record.committed_ticks_lost = round(heir.time - drop.time, 3), tick - heir.committed
        with contextlib.suppress(TickgraphError), reading(folder) as file:
            record.model_calls_lost = Journal(file).usage("tick > ? and tick <= ?", (heir.committed, tick)).calls
    return record
