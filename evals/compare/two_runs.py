"""`tickgraph compare` for two runs. It reads their run files, and runs none of their scenarios' code."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, JsonValue

from ...checkpoints.errors import InputError
from ...checkpoints.runfile import RunFile, damaged, reading
from ...reports.risk import risk_report
from ...reports.rubric import market_rubric
from ...runtime.reports.cost import cost_report
from ...runtime.reports.progress import has_ledger
from ...runtime.reports.summary import FINISHED, RunSummary, dollars, summarise
from ...runtime.reports.text import counted
from ..trajectories.scores import BASES
from ..trajectories.scoring import full_scores
from .divergence import DifferentDecision, Setting, first_different_decision, first_different_tick, setup_differences

MAX_SETTINGS = 30
SAME = "same"
_MAX_CELL = 100

Topic = Literal["prices", "pnl", "drawdown", "slippage", "scores", "cost"]
_TOPICS: dict[Topic, tuple[str, Callable[[float], str]]] = {
    "prices": ("Closing price", lambda price: f"{price:,.4f}".removesuffix("00")),
    "pnl": ("P&L", "{:,.2f}".format),
    "drawdown": ("Max drawdown", "{:.3%}".format),
    "slippage": ("Slippage (bps)", "{:,.2f}".format),
    "scores": ("Scores", "{:,.6g}".format),
    "cost": ("Cost", dollars),
}


class Effect(BaseModel):
    """Null is unknown, or not in that run."""

    a: float | None
    b: float | None
    difference: float | None
    """B less A."""


class EffectTable(NamedTuple):
    title: str
    rows: list[list[str]]
    """Each is a subject, its figure in A and in B, and the difference."""

    def changed(self) -> list[list[str]]:
        return [row for row in self.rows if row[-1] != SAME]


class Comparison(BaseModel):
    a: RunSummary
    b: RunSummary
    setup: list[Setting]
    first_different_tick: int | None
    first_different_decision: DifferentDecision | None
    effects: dict[Topic, dict[str, Effect]]
    """By symbol, role, metric or part of the cost, each over a whole run."""
    notes: list[str]

    def verdict(self) -> str:
        if self.first_different_tick is None:
            shared = counted(min(self.a.ticks, self.b.ticks), "tick")
            return f"No difference in orders, trades or accounts, in {shared}."
        return f"The first tick that differs is {self.first_different_tick:,}."

    def setup_rows(self) -> list[list[str]]:
        return setup_rows(self.setup)

    def tables(self) -> list[EffectTable]:
        return [
            EffectTable(title, [[subject, *_cells(effect, topic)] for subject, effect in self.effects[topic].items()])
            for topic, (title, _) in _TOPICS.items()
            if self.effects[topic]
        ]


def setup_rows(setup: list[Setting]) -> list[list[str]]:
    rows = [
        [each.key + f" (from tick {each.from_tick:,})" * (each.from_tick > 1), _value(each.a), _value(each.b)]
        for each in setup[:MAX_SETTINGS]
    ]
    return rows + [[f"and {len(setup) - MAX_SETTINGS:,} more", "", ""]] * (len(setup) > MAX_SETTINGS)


def compare_runs(a: Path, b: Path) -> Comparison:
    with reading(a, untouched=True) as ours:
        ours.check()
        first = _Measured.of(ours)
        with reading(b, untouched=True) as theirs:
            theirs.check()
            return _compared(first, _Measured.of(theirs))


def compare_files(a: RunFile, b: RunFile) -> Comparison:
    return _compared(_Measured.of(a), _Measured.of(b))


class _Measured(NamedTuple):
    file: RunFile
    summary: RunSummary
    figures: dict[Topic, dict[str, float | None]]
    bases: list[str]

    @classmethod
    def of(cls, file: RunFile) -> "_Measured":
        if not has_ledger(file):
            raise InputError(f"{file.folder} is a run of another workflow. Only a market's can be compared.")
        try:
            summary, risk, cost = summarise(file), risk_report(file), cost_report(file)
            scores = full_scores(file, market_rubric(file), worst=0).parts()
        except (ValueError, LookupError, TypeError) as error:
            raise damaged(file.path, f"part of it cannot be read ({type(error).__name__})") from error
        parts = ("total", "model", "tool", "compute", "review")
        figures: dict[Topic, dict[str, float | None]] = {
            "prices": {symbol: asset.close for symbol, asset in risk.assets.items()},
            "pnl": {name: role.pnl for name, role in risk.roles.items()},
            "drawdown": {name: role.max_drawdown for name, role in risk.roles.items()},
            "slippage": {name: role.slippage_bps for name, role in risk.roles.items()},
            "scores": {f"{who}.{metric}": own.value(metric) for who, own in scores for metric in own.counts},
            "cost": {part: getattr(cost, f"{part}_usd") for part in parts} | {"inherited": cost.inherited_usd},
        }
        unearned = [(who, BASES[own.basis].replace(":", ",")) for who, own in scores if own.basis != "model"]
        bases = [f"Basis of the {who} scores: {basis}." for who, basis in unearned]
        return cls(file, summary, figures, bases)


def _compared(a: _Measured, b: _Measured) -> Comparison:
    parted = first_different_tick(a.file, b.file)
    return Comparison(
        a=a.summary,
        b=b.summary,
        setup=setup_differences(a.file, b.file),
        first_different_tick=parted,
        first_different_decision=first_different_decision(a.file, b.file, parted),
        effects={
            topic: {key: _effect(ours.get(key), b.figures[topic].get(key)) for key in ours | b.figures[topic]}
            for topic, ours in a.figures.items()
        },
        notes=[*_caveats(a.summary, b.summary, parted), *dict.fromkeys([*a.bases, *b.bases])],
    )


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


def _cells(effect: Effect, topic: Topic) -> list[str]:
    form, missing = _TOPICS[topic][1], "unknown" if topic == "cost" else "-"
    if change := effect.difference:
        difference = f"{'+' if change > 0 else '-'}{form(abs(change))}"
    else:
        difference = SAME if change == 0 or (effect.a == effect.b and topic != "cost") else missing
    return [*(missing if value is None else form(value) for value in (effect.a, effect.b)), difference]


def _value(value: JsonValue) -> str:
    if isinstance(value, dict):
        value = {key: part for key, part in value.items() if part is not None}
    text = "unset" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_CELL else f"{text[: _MAX_CELL - 3]}..."
