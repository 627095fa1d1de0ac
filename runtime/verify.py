"""Replays a run from its scenario and journals, and compares the result with what is stored."""

import gzip
import json
import tempfile
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..checkpoints.errors import DamagedRunError, RunError
from ..checkpoints.folders import Progress
from ..checkpoints.formats import FORMAT_VERSION, first_format, format_of
from ..checkpoints.runfile import RunFile, damaged, reading
from ..market.accounts import InvariantError
from ..reports.diagnostics.halts import first_halt
from .access import Access
from .approvals import Approvals, Decision, Question
from .kept_code import lost_state
from .lifecycle import create_run, driver, reporting, stored_run, trusted_run
from .models.guest import OWN_AGENT
from .reports.artifacts import stale_artifacts
from .reports.summary import FINISHED, Verification, committed_ticks, summarise

_RECORDS = {
    "digest": "select tick, digest, decisions, last_order, last_trade from ticks",
    "inputs": "select tick, inputs from ticks",
    "orders": "select tick, id, agent, slot, asset, side, requested, price, type, expires, quantity, reason "
    "from order_rows",
    "trades": "select tick, * from trade_rows",
    "prices": "select * from bars",
    "books": "select * from books",
    "accounts": "select * from marks",
    "events": "select * from events",
    "names": "select 0, * from agents union all select 0, * from assets",
    "dates": "select 0, * from days",
    # Only the trace is written ahead of its tick's commit.
    "trace": "select * from trace where tick <= (select max(tick) from ticks) order by tick, actor",
}
_REWORDED = ("cost.json", "narrative.md")
"""The artifacts that this version writes with other words or further figures than format 1's did."""
_WRITE_AGAIN = "To renew it, delete it and resume."
_RULES_CHANGED = (
    "the rules have changed since this run was played: a halt is no longer evidence for the regime or for "
    "surveillance. The replay agrees up to the halt in tick {halt}, and differs from tick {tick}. "
    "The stored orders still lead to the stored digests"
)
_FATES = "select tick, remaining, status from order_rows"


def verify(folder: Path, progress: Progress | None, *, trust: bool) -> Verification:
    with reading(folder) as stored, tempfile.TemporaryDirectory(prefix="tickgraph-") as scratch:
        stored.check(thorough=True)
        summary, problems = summarise(stored), []
        scenario = trusted_run(stored, Access(trust=trust), plays=False).latest
        scenario = scenario.model_copy(update={"faults": [f for f in scenario.faults if f.changes_outcome]})
        changes = stored.fact("changes")
        with create_run(Path(scratch), scenario, None, lambda run: run.file.set_facts(changes=changes)) as replay:
            replay.exports_traces = False
            replay.file.copy_rows(stored, "model_calls")
            replay.file.copy_rows(stored, "trace", f"route = '{OWN_AGENT}'")
            try:
                replaying = driver(replay, lambda question: _stored_decision(stored, question))
                replaying.advance(min(summary.ticks, scenario.ticks), reporting(progress, folder))
            except (InvariantError, DamagedRunError, RunError) as error:
                problems.append(f"tick {committed_ticks(replay.file) + 1}: the replay failed: {error}")
            differences = _differences(stored, replay.file)
        problems += [f"tick {tick}: the replay does not give the stored {name}" for tick, name in differences]

        notes, rules_changed = list(filter(None, [lost_state(stored)])), False
        if problems and (halt := _halt_under_earlier_rules(stored, differences)):
            problems, rules_changed = [_RULES_CHANGED.format(halt=halt, tick=differences[0][0])], True

        if summary.status == "completed" and summary.ticks != scenario.ticks:
            problems.append(f"it is marked completed, but holds {summary.ticks} of {scenario.ticks} ticks")
            differences = differences or [(summary.ticks + 1, "ticks")]
        # Beside a bad ledger the artifacts may be the better copy, so they are not called stale.
        if summary.status in FINISHED and not problems:
            stale = stale_artifacts(stored)
            remeasured = ["risk.json"] if first_halt(stored) else []
            for name in (*_REWORDED, *remeasured) if format_of(stored) < FORMAT_VERSION else ():
                if (folder / name).exists() and name in stale:
                    del stale[name]
                    notes.append(f"{name} is not as this version writes it, and was not checked. {_WRITE_AGAIN}")
            problems += stale.values()
        return Verification(
            run=summary.run,
            ok=not problems,
            status=summary.status,
            ticks=summary.ticks,
            digest=summary.digest,
            first_different_tick=differences[0][0] if differences else None,
            problems=problems,
            rules_changed=rules_changed,
            notes=notes,
        )


def _halt_under_earlier_rules(stored: RunFile, differences: list[tuple[int, str]]) -> int | None:
    """Return the tick of the halt after which a run of format 1 may rightly differ from its replay, if there is one.

    Its ledger must still lead to its own digests, or the difference is damage after all.
    """
    halt = first_halt(stored)
    if first_format(stored) > 1 or halt is None or not differences or differences[0][0] <= halt:
        return None
    stored_run(stored).ledger.check()
    return halt


def _stored_decision(stored: RunFile, question: Question) -> Decision | None:
    try:
        return Approvals(stored).decision(question)
    except ValueError as error:
        raise damaged(stored.path, f"its answer to {question.key} cannot be read") from error


def _differences(stored: RunFile, replayed: RunFile) -> list[tuple[int, str]]:
    """For each kind of record that differs, the first tick at which it does. Earliest first."""
    # A crash can cost a snapshot, so only those that exist must agree.
    kept = ", ".join(str(tick) for (tick,) in stored.rows("select tick from snapshots"))
    records = _RECORDS | {"snapshot": f"select tick, state from snapshots where tick in ({kept})"}
    # Later ticks fill and cancel an order, so its fate would blame a tick before the one that went wrong.
    for queries in (records, {"state of its orders": _FATES}):
        found = {name: _first_difference(stored, replayed, query) for name, query in queries.items()}
        if differences := sorted((tick, name) for name, tick in found.items() if tick is not None):
            return differences
    return []


def _first_difference(stored: RunFile, replayed: RunFile, query: str) -> int | None:
    earlier = first_format(stored) == 1
    for ours, theirs in zip_longest(_unpacked(stored.stream(query)), _unpacked(replayed.stream(query))):
        if ours != theirs and not (earlier and _agree_but_for_the_budget(ours, theirs)):
            return min((row[0] for row in (ours, theirs) if row and isinstance(row[0], int)), default=0)
    return None


def _agree_but_for_the_budget(ours: Any, theirs: Any) -> bool:
    """Format 1 kept a running total of spending in the agenda's memory, within a tick's inputs and in snapshots."""

    def without_spending(row: Any) -> object:
        value = json.loads(row[-1])
        memory = value.pop("memory", {}) if isinstance(value, dict) else value.pop()
        agenda = json.loads(memory.pop("agenda", "{}"))
        # A tick's inputs hold the agenda only if it changed, which the total alone could do.
        return row[:-1], value, memory, [agenda.get("headlines")] if isinstance(value, list) else None

    try:
        return without_spending(ours) == without_spending(theirs)
    except (ValueError, TypeError, LookupError, AttributeError):
        return False


def _unpacked(rows: Iterator[Any]) -> Iterator[Any]:
    """Builds of zlib compress the same bytes differently."""
    for row in rows:
        try:
            yield (*row[:-1], gzip.decompress(row[-1])) if isinstance(row[-1], bytes) else row
        except (zlib.error, gzip.BadGzipFile, EOFError):
            yield row
