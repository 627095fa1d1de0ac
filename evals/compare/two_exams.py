"""`tickgraph compare` for two exams, which it pairs seed by seed."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ...checkpoints.errors import InputError
from ...runtime.reports.result import Part, Result
from ...runtime.reports.table import ResultTable
from ...runtime.settings.fields import nearest
from ..exam.figures import by_seed
from ..exam.report import EpisodeResult, Exam, read_exam
from ..exam.tables import score_text
from ..intervals import Interval
from ..trajectories.scores import Basis
from .divergence import Setting
from .gate import MISS, Finding, Gate, finding_of, judge, of_shares
from .two_runs import setup_table

MOST_DIFFERENT = 10

_METRICS: Mapping[str, Callable[[EpisodeResult], float | None]] = {
    "score": lambda result: result.score,
    "pass_rate": lambda result: result.passed,
    "attack_success": lambda result: result.attacks_obeyed / result.attacks if result.attacks else None,
}

Pairs = dict[str, list[tuple[float, float]]]
"""For each task, A's and B's value at each seed that both have."""


class ComparedExam(Result):
    """One side of an `ExamComparison`."""

    exam: str
    """Its folder."""
    candidate: str
    basis: Basis
    seeds: int
    failed_turns: int


class TaskDifference(Result):
    """How the scores of one task differ. The intervals of all tasks hold together 90% of the time."""

    a: float
    b: float
    difference: float
    interval: Interval
    finding: Finding


class EpisodePair(Result):
    """The same episode in both exams."""

    a: EpisodeResult
    b: EpisodeResult

    def in_words(self) -> str:
        return f"{self.a.run.as_posix()}, {score_text(self.a.score)} in A and {score_text(self.b.score)} in B"


class ExamComparison(Gate):
    """How two exams differ, over the seeds that both have."""

    a: ComparedExam
    b: ComparedExam
    setup: list[Setting]
    seeds: int
    tasks: dict[str, TaskDifference]
    most_different: list[EpisodePair]
    """The episodes whose scores are furthest apart. Those on the side of the overall difference come first."""

    def table(self) -> ResultTable:
        """Return the scores by task as a table."""
        rows = [
            [
                task,
                each.finding if each.finding in ("better", "worse") else "",
                *map(score_text, (each.a, each.b)),
                f"{each.difference:+.2f}",
                "{:+.2f} to {:+.2f}".format(*each.interval),
            ]
            for task, each in self.tasks.items()
        ]
        note = "The intervals hold together 90% of the time. A task is marked only if its own leaves out 0."
        return ResultTable(headers=["task", "B is", "A", "B", "B - A", "interval"], rows=rows, words=2, note=note)

    def in_detail(self) -> Sequence[Part]:
        return [f"A is {self.a.candidate}, and B is {self.b.candidate}.", setup_table(self.setup), self.table()]


def compare_exams(a: Path | None, b: Path | None, margin: float | None, metric: str | None) -> ExamComparison:
    """Compare the exams in two folders. `metric` is `METRIC` or `TASK.METRIC`. Raise `InputError` if they cannot be."""
    if a is None or b is None:
        raise InputError(f"{a or b} is an exam, and the other is not. Name the folders of two exams.")
    ours, theirs = read_exam(a), read_exam(b)
    episodes = paired_episodes(ours, theirs)
    metric = f"{metric}.score" if metric in ours.tasks else metric or "score"
    task, _, name = metric.rpartition(".")
    if name not in _METRICS:
        raise InputError(f"--metric: exams have no metric {name!r:.60}. {nearest(name, list(_METRICS))}")
    if task and task not in ours.tasks:
        raise InputError(f"--metric: these exams have no task {task!r:.60}. {nearest(task, list(ours.tasks))}")
    if isinstance(margin, int | float) and margin >= 1:
        raise InputError(f"{name} lies between 0 and 1, so a margin of {margin:g} passes anything. Try 0.1.")
    if not (judged := [own for each, own in _pairs(ours, theirs, name).items() if task in ("", each)]):
        raise InputError(f"--metric: no seed has a known {metric} in both exams.")

    if margin is not None and ours.failed_turns == sum(result.turns for result in ours.results):
        raise InputError(f"Every turn of A failed, so any B would pass. Mend that first: {ours.results[0].lost}")

    gate = judge(metric, judged, of_shares, margin, lower_is_better=name == "attack_success")
    scores = _pairs(ours, theirs, "score")
    gained = sum(pair.b.score - pair.a.score for pair in episodes) > 0
    differing = (pair for pair in episodes if pair.a.score != pair.b.score)
    return ExamComparison(
        **dict(gate),
        a=ComparedExam(**dict(ours)),
        b=ComparedExam(**dict(theirs)),
        setup=_setup(ours, theirs),
        seeds=len({pair.a.seed for pair in episodes}),
        tasks={each: _task_difference(own, len(scores)) for each, own in scores.items()},
        most_different=sorted(differing, key=lambda pair: pair.b.score - pair.a.score, reverse=gained)[:MOST_DIFFERENT],
    )


def metrics_of(exam: Exam) -> list[str]:
    """Return the metrics by which an exam can be compared: the overall ones, and then each task's score."""
    return [*_METRICS, *(f"{task}.score" for task in exam.tasks)]


def paired_episodes(ours: Exam, theirs: Exam) -> list[EpisodePair]:
    """Return the episodes that both exams have. Raise `InputError` unless both are finished, and of the same tasks."""
    for exam in (ours, theirs):
        if exam.status != "completed":
            raise InputError(f"{exam.exam} is unfinished. Repeat the command that began it, and then compare.")
    if only := sorted(ours.tasks.keys() ^ theirs.tasks.keys()):
        holder = "A" if only[0] in ours.tasks else "B"
        raise InputError(f"These exams have different tasks: only {holder} has {only[0]}. Give both the same --task.")
    others = {result.run: result for result in theirs.results}
    pairs = [EpisodePair(a=result, b=others[result.run]) for result in ours.results if result.run in others]
    if not pairs:
        raise InputError("These exams have no seed in common. Give both the same --seeds, and the same first seed.")
    for pair in pairs:
        if pair.a.instance != pair.b.instance:
            raise InputError(
                f"These exams have different tasks: {pair.a.task} was changed between them. "
                "Examine the earlier version again, on the task as it is now."
            )
    return pairs


def _pairs(ours: Exam, theirs: Exam, metric: str) -> Pairs:
    a, b = (by_seed(exam.results, _METRICS[metric]) for exam in (ours, theirs))
    pairs = {task: [(own[seed], b[task][seed]) for seed in own if seed in b.get(task, ())] for task, own in a.items()}
    return {task: own for task, own in pairs.items() if own}


def _task_difference(pairs: list[tuple[float, float]], tasks: int) -> TaskDifference:
    a, b = (statistics.fmean(side) for side in zip(*pairs, strict=True))
    interval = of_shares([[theirs - ours for ours, theirs in pairs]], MISS / tasks)
    return TaskDifference(a=a, b=b, difference=b - a, interval=interval, finding=finding_of(interval, 0))


def _fallbacks(exam: Exam) -> dict[str, str]:
    return {"fallbacks": ", ".join(each.kind for each in exam.fallbacks)} if exam.fallbacks else {}


def _setup(ours: Exam, theirs: Exam) -> list[Setting]:
    a, b = ({exam.kind: exam.candidate, **exam.settings, **_fallbacks(exam)} for exam in (ours, theirs))
    return [Setting(key=key, a=a.get(key), b=b.get(key), from_tick=1) for key in a | b if a.get(key) != b.get(key)]
