"""Replays a run from its scenario and journals, and compares the result with what is stored."""

import contextlib
import gzip
import json
import tempfile
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..checkpoints.folders import Progress
from ..checkpoints.runfile import RunFile, damaged, reading
from .access import Access
from .approvals import Approvals, Decision, Question
from .driver import Driver
from .kept_code import lost_state
from .lifecycle import create_run, reporting, trusted_run
from .reports.artifacts import stale_artifacts
from .reports.summary import FINISHED, Verification, summarise
from .run import Run
from .trace import BASELINE, OWN_AGENT

_WRITE_AGAIN = "To renew it, delete it and resume."
_RECORDS = {
    "digest": "select tick, digest, decisions from ticks",
    "events": "select * from events",
    # Only the trace is written ahead of its tick's commit.
    "trace": "select * from trace where tick <= (select max(tick) from ticks) order by tick, actor",
}


def verify(folder: Path, progress: Progress | None, *, trust: bool) -> Verification:
    """Return whether a replay without models or outside calls gives the run's ledger, trace and artifacts."""
    with reading(folder) as stored, tempfile.TemporaryDirectory(prefix="tickgraph-") as scratch:
        stored.check(thorough=True)
        summary, problems = summarise(stored), []
        run = trusted_run(stored, Access(trust=trust), plays=False)
        scenario = run.latest.model_copy(update={"faults": [f for f in run.latest.faults if f.changes_outcome]})
        changes = stored.fact("changes")
        with create_run(Path(scratch), scenario, None, lambda new: new.file.set_facts(changes=changes)) as replay:
            replay.is_replay = True
            replay.file.copy_rows(stored, "model_calls")
            replay.file.copy_rows(stored, "effects")
            replay.file.copy_rows(stored, "trace", f"route in ('{OWN_AGENT}', '{BASELINE}')")
            try:
                driver = Driver(replay, lambda question: _stored_decision(stored, question))
                driver.advance(min(summary.ticks, scenario.ticks), reporting(progress, folder))
            except Exception as error:  # noqa: BLE001 - whatever stops the replay, the run is not verified
                problems.append(f"tick {replay.committed() + 1}: the replay failed: {error}")
            differences = _differences(run, replay.file)
        problems += [f"tick {tick}: the replay does not give the stored {name}" for tick, name in differences]

        notes = list(filter(None, [lost_state(stored)]))
        if excuse := run.ledger.excuse(differences[0][0]) if differences else None:
            problems = [excuse]
        if summary.status == "completed" and summary.ticks != scenario.ticks:
            problems.append(f"it is marked completed, but holds {summary.ticks} of {scenario.ticks} ticks")
            differences = differences or [(summary.ticks + 1, "ticks")]
        # Beside a bad ledger the artifacts may be the better copy, so they are not called stale.
        if summary.status in FINISHED and not problems:
            for name, problem in stale_artifacts(stored).items():
                if not run.ledger.is_outdated(name):
                    problems.append(problem)
                elif (folder / name).exists():
                    notes.append(f"{name} is not as this version writes it, and was not checked. {_WRITE_AGAIN}")
                else:
                    notes.append(problem)
        return Verification(
            run=summary.run,
            ok=not problems,
            status=summary.status,
            ticks=summary.ticks,
            digest=summary.digest,
            first_different_tick=differences[0][0] if differences else None,
            problems=problems,
            rules_changed=bool(excuse),
            notes=notes,
        )


def _stored_decision(stored: RunFile, question: Question) -> Decision | None:
    try:
        return Approvals(stored).decision(question)
    except ValueError as error:
        raise damaged(stored.path, f"its answer to {question.key} cannot be read") from error


def _differences(run: Run[Any], replayed: RunFile) -> list[tuple[int, str]]:
    """Return, for each kind of record that differs, the first tick at which it does. The earliest comes first."""
    first, *later = run.ledger.records()
    for queries in ({**_RECORDS, **first}, *later):
        found = {name: _first_difference(run, replayed, query) for name, query in queries.items()}
        if differences := sorted((tick, name) for name, tick in found.items() if tick is not None):
            return differences
    return []


def _first_difference(run: Run[Any], replayed: RunFile, query: str) -> int | None:
    for ours, theirs in zip_longest(_unpacked(run.file.stream(query)), _unpacked(replayed.stream(query))):
        if ours != theirs and not (_is_the_same_json(ours, theirs) or run.ledger.agree(ours, theirs)):
            return min((row[0] for row in (ours, theirs) if row and isinstance(row[0], int)), default=0)
    return None


def _is_the_same_json(ours: Any, theirs: Any) -> bool:
    """Writers of JSON spell some numbers differently, such as 1e-7 and 1e-07."""
    with contextlib.suppress(TypeError, ValueError):
        is_packed = isinstance(ours[-1], bytes)
        return is_packed and ours[:-1] == theirs[:-1] and json.loads(ours[-1]) == json.loads(theirs[-1])
    return False


def _unpacked(rows: Iterator[Any]) -> Iterator[Any]:
    """Builds of zlib compress the same bytes differently."""
    for row in rows:
        try:
            yield (*row[:-1], gzip.decompress(row[-1])) if isinstance(row[-1], bytes) else row
        except (zlib.error, gzip.BadGzipFile, EOFError):
            yield row
