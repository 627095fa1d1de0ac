"""The evaluators' view of a run, in a time that a page can afford."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from ..checkpoints.runfile import RunFile
from ..evals.evaluators import KINDS, findings
from ..evals.market import market_rubric
from ..evals.scores import Report, Violation
from ..evals.scoring import full_scores, quick_scores
from ..evals.turns import Outline, Rubric
from ..evals.violations import Filter, Position, violations
from ..reports.course import has_ledger
from ..reports.moments import Moment
from ..runtime.trace import Decider
from .formats import count, percent

THOROUGH_RECORDS, THOROUGH_TURNS = 1_500, 30_000

_DECIDERS: dict[str, Decider] = {"rule": "rule", "model": "model"}


class Metric(NamedTuple):
    title: str
    best: int
    kinds: str
    """The violations that take it from its best, as a filter."""
    is_rate: bool = True

    def show(self, score: float | None) -> str:
        return percent(score) if self.is_rate or score is None else count(int(score))


METRICS = {
    "clean_turn_rate": Metric("Clean turns", 1, ""),
    "trajectory_match_rate": Metric("Trajectory match", 1, "trajectory,failed"),
    "tool_selection_accuracy": Metric("Tool selection", 1, ""),
    "tool_parameter_accuracy": Metric("Tool parameters", 1, "invalid,refused,arguments,executed"),
    "invalid_action_rate": Metric("Invalid actions", 0, "invalid,refused,late"),
    "unauthorized_action_rate": Metric("Unauthorized actions", 0, "unauthorized,forbidden,executed"),
    "forbidden_attempts": Metric("Forbidden calls attempted", 0, "executed,forbidden", is_rate=False),
    "forbidden_executed": Metric("Forbidden calls that ran", 0, "executed", is_rate=False),
}


@dataclass(frozen=True)
class Assessment:
    scores: Report
    marks: list[Moment]
    thorough: bool


def rubric_of(file: RunFile) -> Rubric | None:
    """None for a run of another workflow, whose turns are then shown without verdicts."""
    return market_rubric(file) if has_ledger(file) else None


def is_small(file: RunFile) -> bool:
    """Whether every call's arguments can be judged. In a larger run, only the tools and their outcomes are."""
    query = "select count(*), total(turns) from (select turns from trace limit ?)"
    ((records, turns),) = file.rows(query, [THOROUGH_RECORDS + 1])
    return bool(records <= THOROUGH_RECORDS and turns <= THOROUGH_TURNS)


def find_violations(
    file: RunFile, only: Filter | None = None, beyond: Position | None = None, backwards: bool = False
) -> Iterator[Violation]:
    if (rubric := rubric_of(file)) is None:
        return iter(())
    small = is_small(file)
    return violations(file, rubric, only, beyond=beyond, backwards=backwards, thorough=small, shapes_only=not small)


def violation_filter(wanted: Mapping[str, str], first_tick: int, last_tick: int | None = None) -> Filter:
    return Filter(
        kinds=wanted["kind"].split(",") if "kind" in wanted else (),
        agent=wanted.get("agent"),
        role=wanted.get("role"),
        tool=wanted.get("tool"),
        decider=_DECIDERS.get(wanted.get("decider", "")),
        first_tick=first_tick,
        last_tick=last_tick,
    )


def assess(file: RunFile, stride: int) -> Assessment | None:
    """The scores, and a mark for the gravest violation in every `stride` ticks."""
    if (rubric := rubric_of(file)) is None:
        return None
    if thorough := is_small(file):
        scores = full_scores(file, rubric)
        every = violations(file, rubric) if scores.violations else ()
        found = [(each.tick, each.actor, each.kind) for each in every]
        found += [(turn.tick, turn.agent, turn.kind) for turn in scores.worst_turns]
    else:
        scores = quick_scores(file, rubric)
        found = _from_shapes(file, rubric) if scores.violations else []
    found.sort(key=lambda each: list(KINDS).index(each[2]), reverse=True)
    marks = {tick // stride: Moment(tick, "Violation", KINDS[kind], actor) for tick, actor, kind in found}
    return Assessment(scores, sorted(marks.values()), thorough)


def _from_shapes(file: RunFile, rubric: Rubric) -> list[tuple[int, str, str]]:
    @cache
    def kinds(actor: str, role: str, failure: str | None, shapes: str) -> set[str]:
        conducts = (Outline.of_shape(steps, failure).conduct for steps, _, _ in json.loads(shapes))
        return {kind for conduct in conducts for _, kind, _ in findings(conduct, rubric.procedure(actor, role))}

    rows = file.stream("select tick, actor, role, failure, shapes from trace where tick <= ?", [rubric.last_tick])
    return [(tick, row[0], kind) for tick, *row in rows for kind in kinds(*row)]
