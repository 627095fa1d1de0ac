"""Replays a run from its scenario and journals, and compares the result with what is stored."""

import gzip
import tempfile
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..checkpoints.errors import RunError
from ..checkpoints.runfile import RunFile, reading
from ..market.accounts import InvariantError
from ..reports.artifacts import stale_artifacts
from ..reports.summary import FINISHED, Verification, committed_ticks, summarise
from ..runtime.approvals import Approvals
from .driver import Driver, Progress, reporting
from .lifecycle import created, stored_scenario

_RECORDS = {
    "digest": "select tick, digest, decisions, last_order, last_trade from ticks",
    "orders": "select tick, * from order_rows",
    "trades": "select tick, * from trade_rows",
    "prices": "select * from bars",
    "accounts": "select * from marks",
    "events": "select * from events",
    "trace": "select tick, actor, turns, failure, record from trace order by tick, actor",
    "names": "select 0, * from agents union all select 0, * from assets",
}


def verify(folder: Path, progress: Progress | None) -> Verification:
    with reading(folder) as stored, tempfile.TemporaryDirectory(prefix="tickgraph-") as scratch:
        stored.check(thorough=True)
        ticks, problems = committed_ticks(stored), []
        scenario = stored_scenario(stored).model_copy(update={"faults": []})
        with created(Path(scratch), scenario) as replay:
            try:
                Driver(replay, Approvals(stored).decision).advance(ticks, reporting(progress, folder))
            except (InvariantError, RunError) as error:
                problems.append(f"the replay failed: {error}")
            found = {name: _first_difference(stored, replay.file, query, ticks) for name, query in _RECORDS.items()}
        differences = sorted((tick, name) for name, tick in found.items() if tick is not None)
        problems += [f"tick {tick}: the replay does not give the stored {name}" for tick, name in differences]

        summary = summarise(stored)
        if summary.status == "completed" and ticks != scenario.ticks:
            problems.append(f"it is marked completed, but holds {ticks} of {scenario.ticks} ticks")
        if summary.status in FINISHED:
            problems += stale_artifacts(stored)
        return Verification(
            run=summary.run,
            ok=not problems,
            status=summary.status,
            ticks=ticks,
            digest=summary.digest,
            first_different_tick=differences[0][0] if differences else None,
            problems=problems,
        )


def _first_difference(stored: RunFile, replayed: RunFile, query: str, ticks: int) -> int | None:
    def rows(file: RunFile) -> Iterator[Any]:
        # Only the trace is written ahead of its tick's commit. It is unpacked because zlib builds differ.
        for row in file.stream(query):
            if not isinstance(row[-1], bytes):
                yield row
            elif row[0] <= ticks:
                yield (*row[:-1], gzip.decompress(row[-1]))

    for ours, theirs in zip_longest(rows(stored), rows(replayed)):
        if ours != theirs:
            return min(int(row[0]) for row in (ours, theirs) if row)
    return None
