"""Finds what went wrong in a run, in any field, and sets one turn beside what was expected of it."""

import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

from ...checkpoints.runfile import RunFile
from ...runtime.rubric import Rubric
from ...runtime.trace import Decider, Trace
from ..evaluators import EVALUATORS, Attempt, Verdict, findings, is_scored, matched_name, offence
from .scores import Violation
from .scoring import Census, FaultyTurns
from .turns import AgentTurn, CheckedTurn

Position = tuple[int] | tuple[int, str] | tuple[int, str, int]
"""A tick, a turn in it, or a violation in that turn."""


@dataclass(frozen=True)
class Filter:
    """Which violations are wanted. What is left unset matches everything. An `agent` may be a cohort."""

    kinds: Collection[str] = ()
    agent: str | None = None
    role: str | None = None
    tool: str | None = None
    decider: Decider | None = None
    first_tick: int = 1
    last_tick: int = sys.maxsize

    def admits(self, kind: str, tool: str | None) -> bool:
        """Return whether a violation of this kind and tool matches."""
        return self.tool in (None, tool) and (not self.kinds or kind in self.kinds)

    def agents_of(self, turns: FaultyTurns) -> Sequence[str]:
        """Return those of the agents whose violations may match."""
        role, decider, _ = turns.alike.source
        in_span = self.first_tick <= turns.tick <= self.last_tick
        if not (in_span and self.role in (None, role) and self.decider in (None, decider)):
            return ()
        return turns.agents if self.agent in (None, turns.actor) else [a for a in turns.agents if a == self.agent]

    def count(self, turns: FaultyTurns) -> int:
        """Return how many of their violations match."""
        each = sum(self.admits(*found) for found in turns.alike.offences)
        return each and each * len(self.agents_of(turns))


@dataclass(frozen=True)
class Violations:
    """The violations that scoring found. They are counted from `faulty`, and a record is read only to list them."""

    file: RunFile
    rubric: Rubric
    faulty: Sequence[FaultyTurns]
    """In order of tick, as `Census.take` gives them."""

    @classmethod
    def in_ticks(cls, file: RunFile, rubric: Rubric, first: int = 1, last: int = sys.maxsize) -> "Violations":
        """Score a range of ticks, by default the whole run, and return its violations."""
        faulty: list[FaultyTurns] = []
        for _ in Census(file, rubric).take(first, last, faulty):
            pass
        return cls(file, rubric, faulty)

    def count(self, only: Filter) -> int:
        """Return how many match."""
        return sum(map(only.count, self.faulty))

    def find(
        self, only: Filter, *, skip: int = 0, beyond: Position | None = None, backwards: bool = False
    ) -> Iterator[Violation]:
        """Yield those that match, lazily and in order of position, after the first `skip` or `beyond` a position."""
        for tick, of_tick in groupby(reversed(self.faulty) if backwards else self.faulty, key=lambda each: each.tick):
            if beyond and (tick > beyond[0] if backwards else tick < beyond[0]):
                continue
            matching = [turns for turns in of_tick if only.count(turns)]
            if (held := sum(map(only.count, matching))) <= skip:
                skip -= held
                continue
            found = sorted(self._of_tick(tick, matching, only), key=lambda each: each.position, reverse=backwards)
            for violation in found[skip:]:
                place = violation.position[: len(beyond or ())]
                if not beyond or (place < beyond if backwards else place > beyond):
                    yield violation
            skip = 0

    def _of_tick(self, tick: int, matching: list[FaultyTurns], only: Filter) -> Iterator[Violation]:
        for actor, of_actor in groupby(matching, key=lambda each: each.actor):
            names = {name for turns in of_actor for name in only.agents_of(turns)}
            record = Trace(self.file).turn(tick, actor)
            assert record is not None
            members = [i for i, name in enumerate(record["agents"]) if name in names]
            for case in CheckedTurn(record, self.rubric).cases(members, brief=True):
                yield from (each for each in _of_case(case, actor) if only.admits(each.kind, each.tool))


class Line(NamedTuple):
    """One line of expected against actual."""

    expected: str | None
    call: Attempt | None
    status: Literal["matched", "missing", "extra", "unscored"]
    kind: str | None
    """The call's violation, if it is one."""


@dataclass(frozen=True)
class Review:
    """One turn beside what was expected of it, with every verdict and violation."""

    case: AgentTurn
    lines: list[Line]
    verdicts: list[Verdict]
    violations: list[Violation]


def review(file: RunFile, rubric: Rubric, tick: int, actor: str, agent: str) -> Review | None:
    """Return an agent's turn in review, or None if it took no committed turn in that tick.

    `actor` is its cohort, or itself if it acts alone.
    """
    record = Trace(file).turn(tick, actor) if tick <= rubric.last_tick else None
    if record is None or agent not in record["agents"]:
        return None
    (case,) = CheckedTurn(record, rubric).cases([record["agents"].index(agent)])
    verdicts = [evaluator(case.conduct, case.procedure) for evaluator in EVALUATORS]
    return Review(case, _aligned(case), verdicts, _of_case(case, actor))


def _aligned(case: AgentTurn) -> list[Line]:
    expected, calls = case.procedure["expected"], case.conduct["calls"]
    matcher = SequenceMatcher(a=expected, b=[matched_name(call, case.procedure) for call in calls], autojunk=False)
    lines = []
    for change, start, end, first, last in matcher.get_opcodes():
        same = change == "equal"
        lines += [] if same else [Line(tool, None, "missing", None) for tool in expected[start:end]]
        for call in calls[first:last]:
            kind = offence(call, case.procedure)
            other = Line(None, call, "extra" if is_scored(call, case.procedure) else "unscored", kind)
            lines.append(Line(call["tool"], call, "matched", kind) if same else other)
    return lines


def _of_case(case: AgentTurn, actor: str) -> list[Violation]:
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
