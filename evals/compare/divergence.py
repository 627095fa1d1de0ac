"""Finds where two runs first differ: in their settings, in their ledgers, and in what somebody decided."""

import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby, zip_longest
from typing import Any

from pydantic import JsonValue

from ...checkpoints.errors import InputError
from ...checkpoints.runfile import RunFile
from ...runtime.approvals import Approvals, Decision
from ...runtime.installed import workflow_name_of, workflow_of
from ...runtime.reports.result import Result
from ...runtime.reports.summary import FINISHED, committed_ticks
from ...runtime.settings.changes import differences, era_of, stored_eras
from ...runtime.tool import Outcome
from ...runtime.trace import TurnRecord, step_of
from ..analysis import Analysis, analysis_of, assignments_text


class Setting(Result):
    """A scenario key that differs. Null is unset."""

    key: str
    a: JsonValue
    b: JsonValue
    from_tick: int


class DifferentDecision(Result):
    """Something that was decided differently, in words for each run."""

    tick: int
    kind: str
    """`approval`, `turn`, or a kind that the workflow's analysis adds."""
    subject: str
    """The approval's subject, or the agent."""
    a: str
    b: str


def common_analysis(a: RunFile, b: RunFile) -> Analysis:
    """Return the analysis of two runs' workflow, or raise `InputError` if their workflows differ."""
    if (ours := workflow_name_of(a)) != (theirs := workflow_name_of(b)):
        raise InputError(
            f"{a.folder} is a run of the workflow {ours!r:.60}, and {b.folder} of {theirs!r:.60}. "
            "Only runs of the same workflow can be compared."
        )
    return analysis_of(workflow_of(a))


def setup_differences(a: RunFile, b: RunFile) -> list[Setting]:
    """Return the settings that differ. A fork's change is listed from the tick at which it took effect."""
    ours, theirs = stored_eras(a), stored_eras(b)
    resets = [common_analysis(a, b).settings_reset(file) for file in (a, b)]
    found: list[Setting] = []
    before: dict[str, tuple[Any, Any]] = {}
    for tick in sorted(ours | theirs):
        now = {key: (x, y) for key, x, y in differences(resets[0].get(tick, {}), resets[1].get(tick, {}))}
        now |= {key: (x, y) for key, x, y in differences(ours[era_of(tick, ours)], theirs[era_of(tick, theirs)])}
        new = [(key, *map(_shown, pair)) for key, pair in now.items() if before.get(key) != pair]
        found += [Setting(key=key, a=x, b=y, from_tick=tick) for key, x, y in new]
        before = now
    return found


def first_different_tick(a: RunFile, b: RunFile) -> int | None:
    """Return the first tick whose digests differ, or None.

    A run that has ended differs from one that played on. One that is only behind does not.
    """
    query = "select tick, digest from ticks order by tick"
    for ours, theirs in zip(a.stream(query), b.stream(query), strict=False):
        if ours != theirs:
            return int(ours[0])
    shorter, longer = sorted((a, b), key=committed_ticks)
    ended = shorter.fact("state") in FINISHED and committed_ticks(shorter) < committed_ticks(longer)
    return committed_ticks(shorter) + 1 if ended else None


def first_different_decision(a: RunFile, b: RunFile, parted: int | None) -> DifferentDecision | None:
    """Return the first decision that differs, no later than the tick at which the runs `parted`.

    There may be none: a changed setting can have an effect without anybody deciding otherwise. The calls of
    agents' own tools cannot reach the ledger, so they are named only if nothing else differs.
    """
    shared = min(committed_ticks(a), committed_ticks(b))
    played = min(parted or shared, shared)
    analysis = common_analysis(a, b)
    answers = list(_different_answers(analysis, a, b, parted or shared))
    in_order_within_a_tick = [
        *(answer for is_early, answer in answers if is_early),
        _first_different_turn(analysis, a, b, played),
        *(answer for is_early, answer in answers if not is_early),
        analysis.decision_after_turns(a, b, played),
    ]
    first = min(filter(None, in_order_within_a_tick), key=lambda decision: decision.tick, default=None)
    return first or _first_different_own_call(a, b, played)


def _shown(value: Any) -> Any:
    """A user's code stands as its hash, and so do the dates or closes of a price history."""
    if isinstance(value, dict):
        return {key: _shown(part) for key, part in value.items()}
    if isinstance(value, list) and len(value) > 20 and isinstance(value[0], str | float):
        return f"{len(value):,} values, sha256 {hashlib.sha256(repr(value).encode()).hexdigest()[:12]}"
    if isinstance(value, str) and value.count("\n") > 2 and len(value) > 200:
        return f"{value.count(chr(10))} lines, sha256 {hashlib.sha256(value.encode()).hexdigest()[:12]}"
    return value


def _different_answers(
    analysis: Analysis, a: RunFile, b: RunFile, until: int
) -> Iterator[tuple[bool, DifferentDecision]]:
    """Yield each with whether it precedes the turns of its tick. Not to be asked counts as approving as proposed."""
    ours, theirs = (
        {(asked.tick, asked.kind, asked.subject): (asked, answer) for asked, answer in Approvals(file).decided()}
        for file in (a, b)
    )
    for key in ours | theirs:
        tick, kind, subject = key
        (our_question, our_answer), (their_question, their_answer) = (
            run.get(key, (None, None)) for run in (ours, theirs)
        )
        x, y = _answer(our_answer), _answer(their_answer)
        if tick <= until and x != y and {x, y} != {"approved", "not asked"}:
            is_early = analysis.precedes_turns(kind, our_question == their_question)
            yield is_early, DifferentDecision(tick=tick, kind="approval", subject=subject, a=x, b=y)


def _answer(decision: Decision | None) -> str:
    if decision is None:
        return "not asked"
    edits = f" with {assignments_text(dict(sorted(decision.edits.items())))}" if decision.edits else ""
    return f"approved{edits}" if decision.approved else "rejected"


def _first_different_turn(analysis: Analysis, a: RunFile, b: RunFile, until: int) -> DifferentDecision | None:
    for tick, (ours, theirs) in enumerate(zip(_records(a, until), _records(b, until), strict=True), 1):
        calls = _calls_in_words(analysis, ours - theirs), _calls_in_words(analysis, theirs - ours)
        if different := first_mismatch(tick, "turn", *calls, "nothing"):
            return different
    return None


def _first_different_own_call(a: RunFile, b: RunFile, until: int) -> DifferentDecision | None:
    records = (_records(file, until, holding=json.dumps(Outcome.OWN)) for file in (a, b))
    for tick, (ours, theirs) in enumerate(zip(*records, strict=True), 1):
        calls = _own_calls_in_words(ours - theirs), _own_calls_in_words(theirs - ours)
        if different := first_mismatch(tick, "turn", *calls, "no call of its own tools"):
            return different
    return None


def _own_calls_in_words(records: set[bytes]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for turn in (json.loads(gzip.decompress(record)) for record in records):
        for step in (step_of(call, 0) for call in turn["calls"] if call.get("own")):
            arguments = assignments_text(dict(sorted(step.arguments.items())))
            found[turn["agents"][0]].append(f"its own {step.tool}({arguments})".encode(errors="replace").decode())
    return found


def _records(file: RunFile, until: int, holding: str = "[") -> Iterator[set[bytes]]:
    """Each tick's turns whose shapes hold a text, still packed, so that those alike in both runs need not be read."""
    query = """select ticks.tick, record from ticks left join trace on trace.tick = ticks.tick and instr(shapes, ?)
        where ticks.tick <= ? order by 1"""
    rows = file.stream(query, [holding, until])
    return ({record for _, record in turns if record} for _, turns in groupby(rows, key=lambda row: row[0]))


def _calls_in_words(analysis: Analysis, records: set[bytes]) -> dict[str, list[str]]:
    """Return, by agent, the calls that decide something."""
    found = defaultdict(list)
    for record in records:
        turn: TurnRecord = json.loads(gzip.decompress(record))
        for call in (call for call in turn["calls"] if not call.get("own")):
            for row, member in enumerate(range(len(turn["agents"])) if call["members"] is None else call["members"]):
                step = step_of(call, row)
                arguments = {key: value for key, value in sorted(step.arguments.items()) if value is not None}
                if words := analysis.describe_call(step.tool, arguments):
                    refused = "" if step.outcome is Outcome.OK else f" ({step.outcome.value})"
                    found[turn["agents"][member]].append(words + refused)
        for agent in turn["agents"] if turn["failure"] else ():
            found[agent].append("its turn failed")
    return found


def first_mismatch(
    tick: int, kind: str, ours: Mapping[str, list[str]], theirs: Mapping[str, list[str]], nothing: str
) -> DifferentDecision | None:
    """Return the first entries that differ in two runs' lists by agent. `nothing` stands for a missing entry."""
    for agent in sorted({*ours, *theirs}):
        for x, y in zip_longest(ours.get(agent, []), theirs.get(agent, [])):
            if x != y:
                return DifferentDecision(tick=tick, kind=kind, subject=agent, a=x or nothing, b=y or nothing)
    return None
