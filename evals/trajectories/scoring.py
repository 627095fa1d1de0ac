"""Scores a whole run, in any field. Turns that went the same way are scored once, and counted."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ...checkpoints.runfile import RunFile
from ...runtime.rubric import Procedure, Rubric
from ...runtime.tool import Outcome
from ...runtime.trace import Decider, Trace, is_decide_route
from ..evaluators import EVALUATORS, KINDS, Verdict, findings
from .scores import BadTurn, Basis, Count, Report, Scores, Split
from .turns import AgentTurn, CheckedTurn, Outline

WORST = 10

Judge = Callable[[AgentTurn], list[Verdict]]


class Source(NamedTuple):
    """Who took a turn, and what its scores rest on."""

    role: str
    decider: Decider
    basis: Basis


@dataclass(eq=False)
class SimilarTurns:
    """Turns with one source, procedure and outline."""

    source: Source
    procedure: Procedure
    outline: Outline
    first: tuple[int, str, int]
    """The tick, actor and member of the first."""
    turns: int = 0
    agents: Counter[str] = field(default_factory=Counter)

    @cached_property
    def scores(self) -> Scores:
        """The scores of one such turn."""
        conduct = self.outline.conduct
        verdicts = (evaluator(conduct, self.procedure) for evaluator in EVALUATORS)
        return Scores.of_turn(verdicts, self.source.basis, failed=self.outline.failed)

    @cached_property
    def offences(self) -> list[tuple[str, str | None]]:
        """The kind and the tool of each violation in one such turn. The tool is None for the turn as a whole."""
        found = findings(self.outline.conduct, self.procedure)
        return [(kind, None if call is None else self.outline.calls[call][0]) for call, kind, _ in found]

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of one such turn's violations, gravest first."""
        return sorted((kind for kind, _ in self.offences), key=list(KINDS).index)


class FaultyTurns(NamedTuple):
    """The agents of one record of the trace whose turns have the same violations."""

    tick: int
    actor: str
    agents: tuple[str, ...]
    alike: SimilarTurns


def full_scores(
    file: RunFile,
    rubric: Rubric,
    own: Judge | None = None,
    *,
    worst: int = WORST,
    on_tick: Callable[[int], None] | None = None,
) -> Report:
    """Score every committed turn. `own` gives further verdicts, and is called for each turn in full."""
    census, further = Census(file, rubric), _Further()
    for source, turn in census.take():
        if on_tick:
            on_tick(turn.record["tick"])
        if own:
            for case in turn.cases():
                further.add(source, case, own(case))
    report = census.report(further.by_role)
    report.by_role = dict(sorted((rubric.untraced() | report.by_role).items()))
    report.by_agent = census.by_agent(further.by_agent)
    report.own_tools = census.own_tools()
    report.worst_turns = [*census.worst(worst), *further.worst[:worst]]
    return report


_ROWS = """select tick, actor, role, decider, failure, shapes, decider = 'model' and exists(
        select 1 from model_calls as m where (m.tick, m.agent) = (trace.tick, trace.actor) and m.scripted
    ) as scripted from trace where tick between ? and ?"""

Part = tuple[str, Decider, Scores, int]
"""Whose scores they are, and how many times over."""


class Census:
    """Groups a run's turns by how they went, so that each group is scored once."""

    def __init__(self, file: RunFile, rubric: Rubric) -> None:
        self._file = file
        self._rubric = rubric
        self._groups: dict[object, SimilarTurns] = {}
        self._procedures: dict[tuple[str, str], str] = {}

    def read_from(self, file: RunFile, rubric: Rubric) -> None:
        """Continue with a later reading of the same run, keeping what has been counted."""
        self._file, self._rubric = file, rubric

    @property
    def groups(self) -> list[SimilarTurns]:
        """The groups that have a turn."""
        return [alike for alike in self._groups.values() if alike.turns]

    def alike(self, source: Source, outline: Outline, place: tuple[int, str, int]) -> SimilarTurns:
        """Return the group for such a turn. If it is new, the turn at `place` is its first."""
        seat = place[1], source.role
        if seat not in self._procedures:
            self._procedures[seat] = json.dumps(self._rubric.procedure(*seat))
        key = source, self._procedures[seat], outline
        if key not in self._groups:
            self._groups[key] = SimilarTurns(source, self._rubric.procedure(*seat), outline, place)
        return self._groups[key]

    def take(
        self, first: int = 1, last: int = sys.maxsize, faulty: list[FaultyTurns] | None = None
    ) -> Iterator[tuple[Source, CheckedTurn]]:
        """Count the committed turns of a range of ticks, yielding each record as it is read.

        The turns that have a violation are also added to `faulty`, if it is given.
        """
        last = min(last, self._rubric.last_tick)
        rows = self._file.stream(f"{_ROWS} order by tick, actor", [first, last])
        for row, record in zip(rows, Trace(self._file).turns(first, last), strict=False):
            tick, actor, role, decider, failure, shapes, scripted = row
            source = _source(role, decider, scripted, record.get("route"))
            turn, agents = CheckedTurn(record, self._rubric), record["agents"]
            placed = turn.objected_to
            cases = zip(sorted(placed), turn.cases(placed, brief=True), strict=True)
            groups: list[tuple[Outline, Sequence[int]]] = [(Outline.of(case.conduct), [i]) for i, case in cases]
            for steps, _, listed in reversed(json.loads(shapes)):  # the commonest comes first, and is all the rest
                members = range(len(agents)) if listed is None else listed
                members = [member for member in members if member not in placed] if placed else members
                groups.append((Outline.of_shape(steps, failure), members))
                placed.update(listed or ())
            for outline, members in groups:
                if members:
                    alike = self.alike(source, outline, (tick, actor, members[0]))
                    alike.turns += len(members)
                    names = agents if len(members) == len(agents) else [agents[i] for i in members]
                    alike.agents.update(names)
                    if faulty is not None and alike.offences:
                        faulty.append(FaultyTurns(tick, actor, tuple(map(sys.intern, names)), alike))
            yield source, turn

    def example(self, alike: SimilarTurns) -> AgentTurn:
        """Return the first turn of a group, in full."""
        tick, actor, member = alike.first
        record = Trace(self._file).turn(tick, actor)
        assert record is not None
        return next(CheckedTurn(record, self._rubric).cases([member]))

    def report(self, further: Iterable[Part] = ()) -> Report:
        """Return the scores so far, in all and by role, with the `further` parts added."""
        parts = [*((g.source.role, g.source.decider, g.scores, g.turns) for g in self.groups), *further]
        whole = _splits(("", decider, scores, times) for _, decider, scores, times in parts).get("", Split())
        violations = Counter[str]()
        for alike in self.groups:
            for kind in alike.kinds:
                violations[kind] += alike.turns
        return Report(
            rule=whole.rule,
            model=whole.model,
            ticks=self._rubric.last_tick,
            by_role=dict(sorted(_splits(parts).items())),
            violations={kind: violations[kind] for kind in KINDS if violations[kind]},
        )

    def by_agent(self, further: Iterable[Part]) -> dict[str, Split]:
        """Return the scores so far by agent, with the `further` parts added."""
        own = ((agent, g.source.decider, g.scores, turns) for g in self.groups for agent, turns in g.agents.items())
        return _splits([*own, *further])

    def own_tools(self) -> dict[str, dict[str, int]]:
        """Return, by agent, the calls so far of each of its own tools, the most called first."""
        calls: dict[str, Counter[str]] = defaultdict(Counter)
        for alike in self.groups:
            for tool in (tool for tool, outcome, _, _ in alike.outline.calls if outcome == Outcome.OWN):
                for agent, turns in alike.agents.items():
                    calls[agent][tool] += turns
        return {agent: dict(calls[agent].most_common()) for agent in sorted(calls)}

    def worst(self, limit: int) -> list[BadTurn]:
        """Return a turn from each of at most `limit` faulty groups, gravest first."""
        ranks = list(KINDS)
        faulty = [alike for alike in self.groups if alike.kinds]
        faulty.sort(key=lambda alike: (ranks.index(alike.kinds[0]), -len(alike.kinds), alike.first))
        turns = []
        for alike in faulty[:limit]:
            case = self.example(alike)
            reasons = [reason for _, _, reason in findings(case.conduct, case.procedure)]
            turns.append(_bad_turn(case, alike.turns, alike.kinds[0], reasons))
        return turns


class _Further:
    """Totals of the verdicts of a user's own evaluators."""

    def __init__(self) -> None:
        self._totals: dict[tuple[str, Source], dict[str, list[float]]] = defaultdict(dict)
        self._lowest: dict[tuple[str, str], BadTurn] = {}

    def add(self, source: Source, case: AgentTurn, verdicts: list[Verdict]) -> None:
        totals = self._totals[case.agent, source]
        for verdict in verdicts:
            key, total = verdict["key"], totals.setdefault(verdict["key"], [0, 0])
            total[0] += verdict["metadata"]["numerator"]
            total[1] += verdict["metadata"]["denominator"]
            if verdict["score"] == 0:
                if (key, case.role) not in self._lowest:
                    self._lowest[key, case.role] = _bad_turn(case, 0, key, [verdict["comment"] or "it scored 0"])
                self._lowest[key, case.role].alike += 1

    @property
    def worst(self) -> list[BadTurn]:
        return list(self._lowest.values())

    @property
    def by_agent(self) -> list[Part]:
        return [(agent, source.decider, scores, 1) for agent, source, scores in self._scores]

    @property
    def by_role(self) -> list[Part]:
        return [(source.role, source.decider, scores, 1) for _, source, scores in self._scores]

    @cached_property
    def _scores(self) -> list[tuple[str, Source, Scores]]:
        found = []
        for (agent, source), totals in self._totals.items():
            counts = {key: Count(numerator=above, denominator=below) for key, (above, below) in totals.items()}
            found.append((agent, source, Scores(basis=source.basis, counts=counts)))
        return found


def _source(role: str, decider: Decider, scripted: bool, route: str | None) -> Source:
    if is_decide_route(route):
        return Source(role, decider, "decide")
    return Source(role, decider, "construction" if decider == "rule" else "script" if scripted else "model")


def _splits(parts: Iterable[Part]) -> dict[str, Split]:
    grouped: dict[str, dict[str, list[tuple[Scores, int]]]] = defaultdict(lambda: defaultdict(list))
    for name, decider, scores, times in parts:
        grouped[name][decider].append((scores, times))
    return {name: Split(**{who: Scores.weighted(own) for who, own in split.items()}) for name, split in grouped.items()}


def _bad_turn(case: AgentTurn, alike: int, kind: str, reasons: list[str]) -> BadTurn:
    about = {"tick": case.tick, "agent": case.agent, "role": case.role, "decider": case.decider}
    return BadTurn.model_validate({**about, "alike": alike, "kind": kind, "reasons": list(dict.fromkeys(reasons))})
