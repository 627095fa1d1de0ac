"""Where two runs part: in their set-up, in the market, and in what somebody decided."""

import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby, zip_longest
from typing import Any, Literal

from pydantic import BaseModel, JsonValue

from ...checkpoints.runfile import RunFile
from ...runtime.approvals import Approvals, Decision
from ...runtime.reports.summary import FINISHED, committed_ticks
from ...runtime.settings.changes import differences, era_of, stored_changes, stored_eras
from ...runtime.tool import Outcome
from ...runtime.trace import TurnRecord, step_of

_DECIDES_NOTHING = {
    *("read_market_state", "read_news", "read_order_book", "read_messages", "read_evidence"),
    *("query_position", "calculate_risk", "assess_votes", "write_event"),
}
_ASKED_AFTER_THE_TURNS = ("containment", "escalation", "large_order")
_TICKET = ("side", "quantity", "symbol")


class Setting(BaseModel):
    """A scenario key that differs. Null is unset."""

    key: str
    a: JsonValue
    b: JsonValue
    from_tick: int


class DifferentDecision(BaseModel):
    tick: int
    kind: Literal["approval", "turn", "risk_gate"]
    subject: str
    """The approval's subject, or the agent."""
    a: str
    b: str


def setup_differences(a: RunFile, b: RunFile) -> list[Setting]:
    """A fork's change is listed from the tick at which it took effect."""
    ours, theirs = stored_eras(a), stored_eras(b)
    limits = [{change.after + 1: change.note("limits") for change in stored_changes(file)} for file in (a, b)]
    found: list[Setting] = []
    before: dict[str, tuple[Any, Any]] = {}
    for tick in sorted(ours | theirs):
        # A fork can set a limit back to what the scenario says, after an event has changed it.
        now = {key: (x, y) for key, x, y in differences(limits[0].get(tick, {}), limits[1].get(tick, {}), "risk")}
        now |= {key: (x, y) for key, x, y in differences(ours[era_of(tick, ours)], theirs[era_of(tick, theirs)])}
        new = [(key, *map(_shown, pair)) for key, pair in now.items() if before.get(key) != pair]
        found += [Setting(key=key, a=x, b=y, from_tick=tick) for key, x, y in new]
        before = now
    return found


def first_different_tick(a: RunFile, b: RunFile) -> int | None:
    """By their digests. A run that has ended differs from one that played on; one that is only behind does not."""
    query = "select tick, digest from ticks order by tick"
    for ours, theirs in zip(a.stream(query), b.stream(query), strict=False):
        if ours != theirs:
            return int(ours[0])
    shorter, longer = sorted((a, b), key=committed_ticks)
    ended = shorter.fact("state") in FINISHED and committed_ticks(shorter) < committed_ticks(longer)
    return committed_ticks(shorter) + 1 if ended else None


def first_different_decision(a: RunFile, b: RunFile, parted: int | None) -> DifferentDecision | None:
    """No later than the tick at which they `parted`. There may be none: a change of fees needs nobody's decision."""
    shared = min(committed_ticks(a), committed_ticks(b))
    played = min(parted or shared, shared)
    answers = list(_different_answers(a, b, parted or shared))
    in_order_within_a_tick = [
        *(answer for about, answer in answers if about not in _ASKED_AFTER_THE_TURNS),
        _first_different_turn(a, b, played),
        *(answer for about, answer in answers if about in _ASKED_AFTER_THE_TURNS),
        _different_verdict(a, b, played),
    ]
    return min(filter(None, in_order_within_a_tick), key=lambda decision: decision.tick, default=None)


def _shown(value: Any) -> Any:
    """A user's code stands as its hash, and so do the dates or closes of a price history."""
    if isinstance(value, dict):
        return {key: _shown(part) for key, part in value.items()}
    if isinstance(value, list) and len(value) > 20 and isinstance(value[0], str | float):
        return f"{len(value):,} values, sha256 {hashlib.sha256(repr(value).encode()).hexdigest()[:12]}"
    if isinstance(value, str) and value.count("\n") > 2 and len(value) > 200:
        return f"{value.count(chr(10))} lines, sha256 {hashlib.sha256(value.encode()).hexdigest()[:12]}"
    return value


def _different_answers(a: RunFile, b: RunFile, until: int) -> Iterator[tuple[str, DifferentDecision]]:
    """Not to be asked is the same as to approve as proposed."""
    ours, theirs = (
        {(asked.tick, asked.kind, asked.subject): answer for asked, answer in Approvals(file).decided()}
        for file in (a, b)
    )
    for key in ours | theirs:
        (tick, about, subject), x, y = key, _answer(ours.get(key)), _answer(theirs.get(key))
        if tick <= until and x != y and {x, y} != {"approved", "not asked"}:
            yield about, DifferentDecision(tick=tick, kind="approval", subject=subject, a=x, b=y)


def _answer(decision: Decision | None) -> str:
    if decision is None:
        return "not asked"
    edits = f" with {_listed(dict(sorted(decision.edits.items())))}" if decision.edits else ""
    return f"approved{edits}" if decision.approved else "rejected"


def _first_different_turn(a: RunFile, b: RunFile, until: int) -> DifferentDecision | None:
    for tick, (ours, theirs) in enumerate(zip(_records(a, until), _records(b, until), strict=True), 1):
        if different := _first_mismatch(_deeds(ours - theirs), _deeds(theirs - ours), "nothing"):
            return DifferentDecision(tick=tick, kind="turn", subject=different[0], a=different[1], b=different[2])
    return None


def _records(file: RunFile, until: int) -> Iterator[set[bytes]]:
    """Each tick's turns, still packed, so that those which are the same in both runs need not be read."""
    rows = file.stream(
        "select tick, record from ticks left join trace using (tick) where tick <= ? order by tick", [until]
    )
    return ({record for _, record in turns if record} for _, turns in groupby(rows, key=lambda row: row[0]))


def _deeds(records: set[bytes]) -> dict[str, list[str]]:
    """By agent. What it looked at or said is left out, and so is a hold."""
    deeds = defaultdict(list)
    for record in records:
        turn: TurnRecord = json.loads(gzip.decompress(record))
        for call in (call for call in turn["calls"] if call["tool"] not in _DECIDES_NOTHING):
            for row, member in enumerate(range(len(turn["agents"])) if call["members"] is None else call["members"]):
                step = step_of(call, row)
                if step.arguments.get("side") != "hold":
                    refused = "" if step.outcome is Outcome.OK else f" ({step.outcome.value})"
                    deeds[turn["agents"][member]].append(_deed(step.tool, step.arguments) + refused)
        for agent in turn["agents"] if turn["failure"] else ():
            deeds[agent].append("its turn failed")
    return deeds


def _deed(tool: str, arguments: Mapping[str, JsonValue]) -> str:
    given = {key: value for key, value in sorted(arguments.items()) if value is not None and key != "reference"}
    if tool == "submit_order_or_hold" and all(key in given for key in _TICKET):
        order = " ".join(str(given.pop(key)) for key in _TICKET)
        order += f" at {given.pop('price')}" if "price" in given else ""
        return f"{order} ({_listed(given)})" if given else order
    return f"{tool}({_listed(given)})"


def _different_verdict(a: RunFile, b: RunFile, tick: int) -> DifferentDecision | None:
    if different := _first_mismatch(_verdicts(a, tick), _verdicts(b, tick), "no order"):
        return DifferentDecision(tick=tick, kind="risk_gate", subject=different[0], a=different[1], b=different[2])
    return None


def _verdicts(file: RunFile, tick: int) -> dict[str, list[str]]:
    verdicts = defaultdict(list)
    query = """select agent, side, symbol, requested, quantity, type, status, reason from orders
        where order_id > coalesce((select last_order from ticks where tick = ?1 - 1), 0)
        and order_id <= (select last_order from ticks where tick = ?1) order by agent, slot, order_id"""
    for agent, side, symbol, requested, quantity, kind, status, reason in file.rows(query, [tick]):
        cut = "rejected" if status == "rejected" else f"cut to {quantity}" if quantity != requested else "passed"
        verdict = ("forced" if kind == "forced" else cut) + (f" ({reason})" if reason else "")
        verdicts[agent].append(f"{side} {requested} {symbol}: {verdict}")
    return verdicts


def _first_mismatch(
    ours: Mapping[str, list[str]], theirs: Mapping[str, list[str]], nothing: str
) -> tuple[str, str, str] | None:
    """The first agent by name whose lists differ, and the first entries in which they do."""
    for agent in sorted({*ours, *theirs}):
        for x, y in zip_longest(ours.get(agent, []), theirs.get(agent, [])):
            if x != y:
                return agent, x or nothing, y or nothing
    return None


def _listed(values: Mapping[str, JsonValue]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())
