"""`tickgraph compare` for two runs. It reads their run files, and runs none of their scenarios' code."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from ...checkpoints.runfile import RunFile, damaged, reading
from ...runtime.installed import workflow_named, workflow_of
from ...runtime.reports.cost import cost_report
from ...runtime.reports.result import Part, Result
from ...runtime.reports.summary import FINISHED, RunSummary, dollars, summarise
from ...runtime.reports.table import ResultTable
from ...runtime.reports.text import counted
from ...runtime.rubric import rubric_of
from ...runtime.workflow import Measures
from ..analysis import Analysis, Topic, analysis_of
from ..trajectories.scores import BASES
from ..trajectories.scoring import full_scores
from .divergence import (
    DifferentDecision,
    Setting,
    first_different_decision,
    first_different_tick,
    setup_differences,
)

MAX_SETTINGS = 30
SAME = "same"
_MAX_CELL = 100

_COMMON_TOPICS = {"scores": Topic("Scores", "{:,.6g}".format), "cost": Topic("Cost", dollars)}


class Effect(Result):
    """One figure in both runs. Null is unknown, or not in that run."""

    a: float | None
    b: float | None
    difference: float | None
    """B less A."""


class EffectTable(NamedTuple):
    """The effects under one topic, as text."""

    title: str
    rows: list[list[str]]
    """Each is a subject, its figure in A and in B, and the difference."""

    def changed(self) -> list[list[str]]:
        """Return the rows whose figures differ or are unknown."""
        return [row for row in self.rows if row[-1] != SAME]


class Comparison(Result):
    """How two runs of one workflow differ. Each difference is B less A."""

    a: RunSummary
    b: RunSummary
    setup: list[Setting]
    first_different_tick: int | None
    first_different_decision: DifferentDecision | None
    effects: dict[str, dict[str, Effect]]
    """By topic and then by subject, each over a whole run. The topics are the workflow's, `scores` and `cost`."""
    notes: list[str]

    def verdict(self) -> str:
        """Return a sentence that says where the runs first differ, if they do."""
        if self.first_different_tick is None:
            shared = counted(min(self.a.ticks, self.b.ticks), "tick")
            return f"No difference in {self._analysis().ledger_words}, in {shared}."
        return f"The first tick that differs is {self.first_different_tick:,}."

    def setup_rows(self) -> list[list[str]]:
        """Return the settings that differ as rows of text."""
        return setup_rows(self.setup)

    def tables(self) -> list[EffectTable]:
        """Return a table for each topic that has figures."""
        tables = []
        for key, topic in {**self._analysis().topics, **_COMMON_TOPICS}.items():
            if effects := self.effects.get(key):
                rows = [[subject, *_cells(effect, topic, key == "cost")] for subject, effect in effects.items()]
                tables.append(EffectTable(topic.title, rows))
        return tables

    def in_words(self) -> str:
        return self.verdict()

    def in_detail(self) -> Sequence[Part]:
        changed = [ResultTable(headers=[each.title, "A", "B", "B - A"], rows=each.changed()) for each in self.tables()]
        return [f"A is {self.a.run}, and B is {self.b.run}.", setup_table(self.setup), *changed, *self.notes]

    def _analysis(self) -> Analysis:
        return analysis_of(workflow_named(self.a.workflow))


def setup_rows(setup: list[Setting]) -> list[list[str]]:
    """Return settings as rows of a key and its two values, cut to `MAX_SETTINGS`."""
    rows = [
        [each.key + f" (from tick {each.from_tick:,})" * (each.from_tick > 1), _value(each.a), _value(each.b)]
        for each in setup[:MAX_SETTINGS]
    ]
    return rows + [[f"and {len(setup) - MAX_SETTINGS:,} more", "", ""]] * (len(setup) > MAX_SETTINGS)


def setup_table(setup: list[Setting]) -> ResultTable:
    """Return the settings that differ as a table."""
    return ResultTable(headers=["Set-up", "A", "B"], rows=setup_rows(setup), words=3)


def compare_runs(a: Path, b: Path) -> Comparison:
    """Compare the runs in two folders."""
    with reading(a, untouched=True) as ours:
        ours.check()
        first = _Measured.of(ours)  # here, so that damage to A is not laid to B
        with reading(b, untouched=True) as theirs:
            theirs.check()
            return _compared(first, theirs)


def compare_files(a: RunFile, b: RunFile) -> Comparison:
    """Compare two open run files."""
    return _compared(_Measured.of(a), b)


class _Measured(NamedTuple):
    file: RunFile
    summary: RunSummary
    figures: Mapping[str, Measures]
    notes: list[str]

    @classmethod
    def of(cls, file: RunFile) -> "_Measured":
        workflow = workflow_of(file)
        try:
            summary, cost = summarise(file), cost_report(file)
            own = analysis_of(workflow).figures(file, summary)
            scores = full_scores(file, rubric_of(file), worst=0).parts()
        except (ValueError, LookupError, TypeError) as error:
            if workflow.package != "tickgraph":
                raise  # it may as well be a mistake in the user's rubric
            raise damaged(file.path, f"part of it cannot be read ({type(error).__name__})") from error
        parts = ("total", "model", "tool", "compute", "review", "inherited")
        figures = {
            **own,
            "scores": {f"{who}.{metric}": each.value(metric) for who, each in scores for metric in each.counts},
            "cost": {part: getattr(cost, f"{part}_usd") for part in parts},
        }
        unearned = [(who, BASES[each.basis].replace(":", ",")) for who, each in scores if each.basis != "model"]
        bases = [f"Basis of the {who} scores: {basis}." for who, basis in unearned]
        return cls(file, summary, figures, [*summary.warnings, *bases])


def _compared(a: _Measured, other: RunFile) -> Comparison:
    setup, b = setup_differences(a.file, other), _Measured.of(other)
    parted = first_different_tick(a.file, b.file)
    return Comparison(
        a=a.summary,
        b=b.summary,
        setup=setup,
        first_different_tick=parted,
        first_different_decision=first_different_decision(a.file, b.file, parted),
        effects={topic: _effects(ours, b.figures.get(topic, {})) for topic, ours in a.figures.items()},
        notes=[*_caveats(a.summary, b.summary, parted), *dict.fromkeys([*a.notes, *b.notes])],
    )


def _effects(a: Measures, b: Measures) -> dict[str, Effect]:
    return {subject: _effect(a.get(subject), b.get(subject)) for subject in {**a, **b}}


def _effect(a: float | None, b: float | None) -> Effect:
    return Effect(a=a, b=b, difference=None if a is None or b is None else round(b - a, 10))


def _caveats(a: RunSummary, b: RunSummary, parted: int | None) -> Iterator[str]:
    for label, run in (("A", a), ("B", b)):
        if run.status not in FINISHED:
            yield f"{label} has not finished: it is {run.status}."
    if a.ticks != b.ticks:
        yield f"The figures cover {counted(a.ticks, 'tick')} of A and {b.ticks:,} of B."
    if a.seed != b.seed:
        yield "Their seeds differ, so any difference may be luck."
    elif parted:
        yield "This is the effect under one seed. A sweep shows whether it holds under others."
    if a.forked_from or b.forked_from:
        yield "The inherited cost is the part of a fork's total that its parent spent."


def _cells(effect: Effect, topic: Topic, is_cost: bool) -> list[str]:
    form, missing = topic.format, "unknown" if is_cost else "-"
    if change := effect.difference:
        difference = f"{'+' if change > 0 else '-'}{form(abs(change))}"
    else:
        difference = SAME if change == 0 or (effect.a == effect.b and not is_cost) else missing
    return [*(missing if value is None else form(value) for value in (effect.a, effect.b)), difference]


def _value(value: JsonValue) -> str:
    if isinstance(value, dict):
        value = {key: part for key, part in value.items() if part is not None}
    text = "unset" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_CELL else f"{text[: _MAX_CELL - 3]}..."
