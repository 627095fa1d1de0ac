"""What scoring gives back. Every figure keeps its numerator and denominator, so that runs can be pooled."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from ...runtime.reports.result import Part, Result
from ...runtime.reports.table import ResultTable
from ...runtime.reports.text import counted
from ...runtime.trace import Decider
from ..evaluators import METRICS, Verdict

Basis = Literal["construction", "script", "decide", "model", "mixed"]

BASES: dict[Basis, str] = {
    "construction": "rules and scripts: earned by construction",
    "script": "replies from a scripted server, not from a model",
    "decide": "decide mode, where the runtime makes the calls: earned by construction",
    "model": "earned by the model or agent",
    "mixed": "partly by construction or script",
}

PROCEDURE_ONLY = "Trajectory scores grade the procedure, not the result, which tickgraph exam grades."
"""What is said wherever they are shown."""


class Count(Result):
    """A metric as a numerator over a denominator, or as a plain count."""

    numerator: int | float = 0
    denominator: int | float | None = None
    """None for a plain count."""

    @property
    def value(self) -> float | None:
        """The rate or the count. It is None for a rate with nothing to judge."""
        if self.denominator is None:
            return self.numerator
        return self.numerator / self.denominator if self.denominator else None

    def figure(self, *, is_rate: bool) -> str:
        """Return its value as text. A rate reads 100% or 0% only if it is exactly that."""
        if (value := self.value) is None:
            return "-"
        if self.denominator is None:
            return f"{value:,.0f}"
        if not is_rate:
            return f"{value:,.6g}" if abs(value) > 1 else f"{value:.4g}"
        if value in (0, 1):
            return f"{value:.0%}"
        return ">99.9%" if value > 0.999 else "<0.1%" if value < 0.001 else f"{value:.1%}"


class Scores(Result):
    """The metrics of some turns. A rate is None where there was nothing to judge."""

    turns: int = 0
    failed_turns: int = 0
    basis: Basis = "construction"
    counts: dict[str, Count] = {}

    def value(self, metric: str) -> float | None:
        """Return a metric's value, or None if these turns have none."""
        return self.counts[metric].value if metric in self.counts else None

    @classmethod
    def of_turn(cls, verdicts: Iterable[Verdict], basis: Basis, *, failed: bool = False) -> Self:
        """Return the scores of one turn, from its verdicts."""
        counts = {verdict["key"]: Count(**verdict["metadata"]) for verdict in verdicts}
        return cls(turns=1, failed_turns=int(failed), basis=basis, counts=counts)

    @classmethod
    def pooled(cls, parts: Iterable["Scores"]) -> Self:
        """Return the sum of several scores."""
        return cls.weighted((part, 1) for part in parts)

    @classmethod
    def weighted(cls, parts: Iterable[tuple["Scores", int]]) -> Self:
        """Return the sum of several scores, each counted the given number of times."""
        total, bases = cls(), set()
        for part, times in parts:
            bases.add(part.basis)
            total.turns += part.turns * times
            total.failed_turns += part.failed_turns * times
            for metric, count in part.counts.items():
                pooled = total.counts.get(metric) or total.counts.setdefault(metric, Count())
                pooled.numerator += count.numerator * times
                if count.denominator is not None:
                    pooled.denominator = (pooled.denominator or 0) + count.denominator * times
        total.basis = "mixed" if len(bases) > 1 else next(iter(bases), total.basis)
        return total

    def in_words(self) -> str:
        clean = self.counts.get("clean_turn_rate")
        share = f", {clean.figure(is_rate=True)} clean" if clean else ""
        return f"{counted(self.turns, 'turn')}{share}, {self.failed_turns:,} failed ({BASES[self.basis]})"

    def in_detail(self) -> Sequence[Part]:
        rows = [[metric, count.figure(is_rate=metric in METRICS)] for metric, count in self.counts.items()]
        return [ResultTable(headers=["metric", "score"], rows=rows)]

    @model_serializer(mode="wrap")
    def _with_values(self, plain: SerializerFunctionWrapHandler) -> dict[str, object]:
        """In JSON, each metric's value stands beside `turns`."""
        fields = plain(self)
        return {"turns": self.turns, **{metric: count.value for metric, count in self.counts.items()}, **fields}

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> float | None:
            """In Python, it is an attribute."""
            counts = self.__dict__.get("counts", {})
            return counts[name].value if name in counts else super().__getattr__(name)


class Split(Result):
    """The scores of rule turns and of model turns, which are never added. Each is None without such a turn."""

    rule: Scores | None = None
    model: Scores | None = None

    def parts(self) -> list[tuple[Decider, Scores]]:
        """Return each decider that took a turn, with its scores."""
        both: list[tuple[Decider, Scores | None]] = [("rule", self.rule), ("model", self.model)]
        return [(decider, scores) for decider, scores in both if scores is not None]

    def in_words(self) -> str:
        return "; ".join(f"{decider}: {scores.in_words()}" for decider, scores in self.parts()) or "no turns"

    def in_detail(self) -> Sequence[Part]:
        return [part for decider, each in self.parts() for part in (f"{decider.capitalize()} turns", *each.in_detail())]


class Violation(BaseModel):
    """One thing that was wrong in one turn."""

    tick: int
    agent: str
    number: int
    """Its place among the violations of its turn, from 0."""
    actor: str
    """The agent's cohort; or the agent, if it acts alone."""
    role: str
    decider: Decider
    call: int | None
    """An index into the turn's calls. Like `tool`, None if it concerns the whole turn."""
    tool: str | None
    kind: str
    """One of `evaluators.KINDS`."""
    reason: str

    @property
    def position(self) -> tuple[int, str, int]:
        """The key by which violations are ordered."""
        return self.tick, self.agent, self.number


class BadTurn(Result):
    """The first turn of an agent that went wrong in one way."""

    tick: int
    agent: str
    role: str
    decider: Decider
    alike: int
    """How many turns of its role went the same way, itself included."""
    kind: str
    """Its gravest violation."""
    reasons: list[str]


class Report(Split):
    """A whole run's scores: in all, by role and by agent, with its worst turns."""

    ticks: int
    by_role: dict[str, Split]
    by_agent: dict[str, Split] = {}
    worst_turns: list[BadTurn] = []
    violations: dict[str, int] = {}
    """How many there are of each kind, gravest first."""
    own_tools: dict[str, dict[str, int]] = {}
    """By agent, how often it called each tool of its own, whether or not that is scored."""

    def faulty_turns(self) -> int:
        """Return how many turns have a violation."""
        return sum(scores.turns - int(scores.counts["clean_turn_rate"].numerator) for _, scores in self.parts())


class Experiment(Result):
    """An upload to LangSmith."""

    name: str
    url: str | None
    examples: int
    left_out: int
