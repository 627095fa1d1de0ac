"""Finds what went wrong in a run, in any field, and sets one turn beside what was expected of it."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

from ..checkpoints.runfile import RunFile
from ..runtime.trace import Decider, Trace
from .evaluators import EVALUATORS, Attempt, Verdict, findings, offence
from .scores import Violation
from .turns import Case, CheckedTurn, Outline, Rubric

Position = tuple[int] | tuple[int, str] | tuple[int, str, int]
"""A tick, a turn in it, or a violation in that turn."""


@dataclass(frozen=True)
class Filter:
    """What is left unset matches everything."""

    kinds: Collection[str] = ()
    agent: str | None = None
    role: str | None = None
    tool: str | None = None
    decider: Decider | None = None
    first_tick: int = 1
    last_tick: int | None = None

    def admits(self, found: Violation) -> bool:
        named = self.agent in (None, found.agent, found.actor) and self.tool in (None, found.tool)
        return named and (not self.kinds or found.kind in self.kinds)


def violations(
    file: RunFile,
    rubric: Rubric,
    only: Filter | None = None,
    *,
    beyond: Position | None = None,
    backwards: bool = False,
    thorough: bool = False,
    shapes_only: bool = False,
) -> Iterator[Violation]:
    """In the order of their positions, and lazily: `islice` gives a page, and `next` the one `beyond` a position.

    Unless `thorough`, a cohort's record is read only if its shapes show a fault. That is quick, but misses senseless
    arguments in a cohort that did nothing else wrong. With `shapes_only`, the same goes for an agent that acts alone.
    """
    only = only or Filter()
    first, last = only.first_tick, min(rubric.last_tick, rubric.last_tick if only.last_tick is None else only.last_tick)
    if beyond:
        first, last = (first, min(last, beyond[0])) if backwards else (max(first, beyond[0]), last)

    cohort = None if only.agent is None else rubric.cohort(only.agent)
    # Only a record can show the kinds that come of an objection to the arguments.
    in_records = not only.kinds or not {"arguments", "executed"}.isdisjoint(only.kinds)

    @lru_cache(maxsize=4096)
    def is_worth_reading(turns: int, actor: str, role: str, failure: str | None, shapes: str) -> bool:
        conducts = [Outline.of_shape(steps, failure).conduct for steps, _, _ in json.loads(shapes)]
        if cohort is not None and actor not in (cohort, only.agent):
            return False
        if only.tool is not None and all(call["tool"] != only.tool for each in conducts for call in each["calls"]):
            return False
        kinds = {kind for conduct in conducts for _, kind, _ in findings(conduct, rubric.procedure(actor, role))}
        return (
            bool(kinds or thorough or (turns == 1 and not shapes_only))
            if in_records
            else not kinds.isdisjoint(only.kinds)
        )

    rows = file.stream(
        f"""select tick, turns, actor, role, failure, shapes from trace where tick between ? and ?
        and role = coalesce(?, role) and decider = coalesce(?, decider) order by tick {"desc" if backwards else ""}""",
        [first, last, only.role, only.decider],
    )
    for tick, of_tick in groupby(rows, key=lambda row: row[0]):
        actors = [row[2] for row in of_tick if is_worth_reading(*row[1:])]
        found = [each for actor in actors for each in _of_actor(file, rubric, tick, actor, only.agent)]
        for violation in sorted(filter(only.admits, found), key=lambda each: each.position, reverse=backwards):
            place = violation.position[: len(beyond or ())]
            if not beyond or (place < beyond if backwards else place > beyond):
                yield violation


class Line(NamedTuple):
    """One line of expected against actual."""

    expected: str | None
    call: Attempt | None
    status: Literal["matched", "missing", "extra"]
    kind: str | None
    """The call's violation, if it is one."""


@dataclass(frozen=True)
class Review:
    case: Case
    lines: list[Line]
    verdicts: list[Verdict]
    violations: list[Violation]


def review(file: RunFile, rubric: Rubric, tick: int, actor: str, agent: str) -> Review | None:
    """None if the agent took no committed turn in that tick. `actor` is its cohort, or itself if it acts alone."""
    record = Trace(file).turn(tick, actor) if tick <= rubric.last_tick else None
    if record is None or agent not in record["agents"]:
        return None
    (case,) = CheckedTurn(record, rubric).cases([record["agents"].index(agent)])
    verdicts = [evaluator(case.conduct, case.procedure) for evaluator in EVALUATORS]
    return Review(case, _aligned(case), verdicts, _of_case(case, actor))


def _aligned(case: Case) -> list[Line]:
    expected, calls = case.procedure["expected"], case.conduct["calls"]
    matcher = SequenceMatcher(a=expected, b=[call["tool"] for call in calls], autojunk=False)
    lines = []
    for change, start, end, first, last in matcher.get_opcodes():
        same = change == "equal"
        lines += [] if same else [Line(tool, None, "missing", None) for tool in expected[start:end]]
        for call in calls[first:last]:
            kind = offence(call, case.procedure)
            lines.append(Line(call["tool"], call, "matched", kind) if same else Line(None, call, "extra", kind))
    return lines


def _of_actor(file: RunFile, rubric: Rubric, tick: int, actor: str, agent: str | None) -> list[Violation]:
    record = Trace(file).turn(tick, actor)
    assert record is not None
    members = [i for i, name in enumerate(record["agents"]) if agent in (None, name, actor)]
    cases = CheckedTurn(record, rubric).cases(members, brief=True) if members else ()
    return [violation for case in cases for violation in _of_case(case, actor)]


def _of_case(case: Case, actor: str) -> list[Violation]:
    return [
        Violation(
            tick=case.tick,
            agent=case.agent,
            number=number,
            actor=actor,
            role=case.role,
            decider=case.decider,
            call=call,
            tool=None if call is None else case.conduct["calls"][call]["tool"],
            kind=kind,
            reason=reason,
        )
        for number, (call, kind, reason) in enumerate(findings(case.conduct, case.procedure))
    ]
