"""The five parts of the scorecard, added up from the verdicts. A failed case stays in every denominator."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from ...runtime.approvals import Question
from ...runtime.models.fallbacks import Fallback, pooled
from ...runtime.reports.cost import total
from ...runtime.reports.recovery import FaultRecord
from ...runtime.reports.result import Part, Result
from ...runtime.reports.table import ResultTable
from ..intervals import Interval, over_runs, pass_hat, wilson
from ..trajectories.scores import Scores, Split
from .suite import DROP_NODE
from .verdicts import CaseVerdict, Spent

_TWIN = "same digest and model replies as the unfaulted twin"
_DROPPED = "the twin's digest, with at most one segment played again, whose model calls are lost"


class Tally(Result):
    """How many of some runs were valid, with a 95% interval for their share."""

    valid: int
    attempted: int
    interval: Interval | None


class Completion(Tally):
    """The tally of the golden cases, in all and by family."""

    by_family: dict[str, Tally]


class Faults(Result):
    """How many injected faults were recovered, and what they cost."""

    valid: int
    """The faults that were recovered."""
    injected: int
    """Those that fired."""
    not_fired: int
    runs: Tally
    """The faults of one run stand or fall together, so the interval is over runs."""
    median_seconds_lost: float | None
    model_calls_lost: int
    check: str | None = None


class Recovery(Faults):
    """The faults of all drills, in all and by kind."""

    sigkills: int
    by_kind: dict[str, Faults]
    not_played: dict[str, str] = {}
    """The kinds that this installation cannot play, each with the reason."""


class ToolCorrectness(Split):
    """The trajectory scores of the golden cases, pooled."""

    forbidden_executed: int
    """In every run, the drills too. All else is of the golden workflows."""
    model_intervals: dict[str, Interval | None]
    pass_hat_k: dict[int, float]


class Cost(Spent):
    """What some runs spent, in all and for each valid run and artifact."""

    total_usd: float | None
    per_valid_run_usd: float | None
    per_valid_artifact_usd: float | None


class Costs(Cost):
    """The cost of the golden cases, in all and by family."""

    by_family: dict[str, Cost]


class People(Result):
    """How often a person was needed, by plan or for a repair."""

    planned_checkpoints: int
    """In the golden workflows."""
    answered_by_people: int
    unplanned_repairs: int
    runs_needing_repair: int
    runs: int


class Scorecard(Result):
    """What a bench found. This is `scorecard.json`."""

    bench: str
    """Its folder."""
    status: Literal["passed", "failed", "waiting"]
    """It passes if every case is valid, every fault that fired was recovered, and no forbidden call was executed."""
    quick: bool
    model: str | None
    fallbacks: list[Fallback] = []
    """How the model was asked otherwise than its settings say."""
    completion: Completion
    recovery: Recovery
    tools: ToolCorrectness
    cost: Costs
    people: People
    problems: dict[str, list[str]]
    """By case."""
    pending: dict[str, Question] = {}
    """By case. These have no verdict yet, and are in no figure."""

    def tables(self) -> list[ResultTable]:
        """Return its five parts as tables, and one of any failures."""
        from .tables import tables

        return tables(self)

    def in_words(self) -> str:
        runs, faults = self.completion, self.recovery
        recovered = f"{faults.valid:,} of {faults.injected:,} faults recovered"
        return f"{self.status}, {runs.valid:,} of {runs.attempted:,} golden workflows valid, {recovered}"

    def in_detail(self) -> Sequence[Part]:
        return self.tables()


def scorecard(
    bench: str,
    quick: bool,
    model: str | None,
    verdicts: Sequence[CaseVerdict],
    other_checks: Mapping[str, str] | None = None,
) -> Scorecard:
    """Add up the verdicts of the bench in a folder. `other_checks` is that of its `BenchSuite`."""
    checks = {DROP_NODE: _DROPPED, **(other_checks or {})}
    golden, drills = ([v for v in verdicts if v.drill is drill] for drill in (False, True))
    families, kinds = _grouped(golden), _grouped(drills)
    recovery = Recovery(
        **dict(_faults(drills)),
        sigkills=sum(fault.fired and fault.kind == "kill" for verdict in drills for fault in verdict.faults),
        by_kind={kind: _faults(own, checks.get(kind, _TWIN)) for kind, own in kinds.items()},
    )
    tools, repairs = _tools(golden, verdicts), [v.restarts + (not v.valid) for v in verdicts]
    sound = all(v.valid for v in verdicts) and recovery.valid == recovery.injected and not tools.forbidden_executed
    return Scorecard(
        bench=bench,
        status="passed" if sound else "failed",
        quick=quick,
        model=model,
        fallbacks=pooled(v.fallbacks for v in golden),
        completion=Completion(
            **dict(_tally(v.valid for v in golden)),
            by_family={family: _tally(v.valid for v in own) for family, own in families.items()},
        ),
        recovery=recovery,
        tools=tools,
        cost=Costs(**dict(_cost(golden)), by_family={family: _cost(own) for family, own in families.items()}),
        people=People(
            planned_checkpoints=sum(v.checkpoints for v in golden),
            answered_by_people=sum(v.answered_by_people for v in golden),
            unplanned_repairs=sum(repairs),
            runs_needing_repair=sum(map(bool, repairs)),
            runs=len(verdicts),
        ),
        problems={v.name: v.problems for v in verdicts if v.problems},
    )


def _grouped(verdicts: Sequence[CaseVerdict]) -> dict[str, list[CaseVerdict]]:
    return {group: [v for v in verdicts if v.group == group] for group in dict.fromkeys(v.group for v in verdicts)}


def _tally(outcomes: Iterable[bool]) -> Tally:
    listed = list(outcomes)
    return Tally(valid=sum(listed), attempted=len(listed), interval=wilson(sum(listed), len(listed)))


def _faults(drills: Sequence[CaseVerdict], check: str | None = None) -> Faults:
    def recovered(verdict: CaseVerdict, fault: FaultRecord) -> bool:
        return verdict.valid and fault.recovered_by is not None

    fired = [(verdict, fault) for verdict in drills for fault in verdict.faults if fault.fired]
    seconds = [fault.seconds_lost for _, fault in fired if fault.seconds_lost is not None]
    return Faults(
        valid=sum(recovered(*pair) for pair in fired),
        injected=len(fired),
        not_fired=sum(len(verdict.faults) for verdict in drills) - len(fired),
        runs=_tally(v.valid and all(recovered(v, fault) for fault in v.faults if fault.fired) for v in drills),
        median_seconds_lost=statistics.median(seconds) if seconds else None,
        model_calls_lost=sum(fault.model_calls_lost or 0 for _, fault in fired),
        check=check,
    )


def _tools(golden: Sequence[CaseVerdict], everything: Sequence[CaseVerdict]) -> ToolCorrectness:
    rule, model = ([scores for v in golden if (scores := getattr(v.scores, who))] for who in ("rule", "model"))
    pooled = Scores.pooled(model) if model else None
    rates = [metric for metric, count in (pooled.counts if pooled else {}).items() if count.denominator is not None]
    tried = _grouped([v for v in golden if v.scores.model or not v.valid]).values() if model else ()
    tasks = [(sum(map(_passes, own)), len(own)) for own in tried]
    parts = [scores for v in everything for scores in (v.scores.rule, v.scores.model) if scores]
    return ToolCorrectness(
        rule=Scores.pooled(rule) if rule else None,
        model=pooled,
        forbidden_executed=int(sum(scores.value("forbidden_executed") or 0 for scores in parts)),
        model_intervals={
            metric: over_runs([(c.numerator, c.denominator or 0) for s in model if (c := s.counts.get(metric))])
            for metric in rates
        },
        pass_hat_k={k: round(pass_hat(k, tasks), 4) for k in range(1, min((n for _, n in tasks), default=0) + 1)},
    )


def _passes(verdict: CaseVerdict) -> bool:
    """Valid, and with no violation in any of the model's turns."""
    scores = verdict.scores.model
    return verdict.valid and scores is not None and scores.value("clean_turn_rate") == 1


def _cost(verdicts: Sequence[CaseVerdict]) -> Cost:
    sums = {part: total(*(getattr(v.spent, part) for v in verdicts)) for part in Spent.model_fields}
    whole = total(*(sums[f"{part}_usd"] for part in ("model", "tool", "compute", "review")))

    def per(count: int) -> float | None:
        return None if whole is None or not count else round(whole / count, 10)

    return Cost.model_validate(
        {
            **sums,
            "total_usd": whole,
            "per_valid_run_usd": per(sum(v.valid for v in verdicts)),
            "per_valid_artifact_usd": per(sum(v.valid_artifacts for v in verdicts)),
        }
    )
