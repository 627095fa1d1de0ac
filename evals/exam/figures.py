"""From episodes' results to an exam's figures, and the bounds that `--min` and `--max` put on them."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from ...checkpoints.errors import InputError
from ...runtime.models.fallbacks import pooled
from ...runtime.reports.cost import total
from ...runtime.settings.fields import nearest
from ..intervals import bounded_mean
from ..trajectories.thresholds import Bound, Threshold, limits, within
from .report import EpisodeResult, Exam, Figures

WORST = 5

_SHARES = ("score", "pass_rate", "pass_hat_k", "attack_success", "procedure")
_METRICS = (*_SHARES, "failed_turns", "model_calls", "tokens", "cost_usd")

BySeed = dict[str, dict[int, float]]
"""For each task, a value for each seed."""


def by_seed(results: Iterable[EpisodeResult], value: Callable[[EpisodeResult], float | None]) -> BySeed:
    """Return each seed's mean value over its epochs. Epochs share a seed, so they are not independent evidence."""
    tries: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if (found := value(result)) is not None:
            tries[result.task][result.seed].append(found)
    return {task: {seed: statistics.fmean(own) for seed, own in seeds.items()} for task, seeds in tries.items()}


def figures_of(results: Sequence[EpisodeResult]) -> Figures:
    """Return what these episodes come to."""
    if not results:
        return Figures()
    scores = [list(seeds.values()) for seeds in by_seed(results, lambda result: result.score).values()]
    passes = [share for seeds in by_seed(results, lambda result: result.passed).values() for share in seeds.values()]
    low, high = bounded_mean(scores, within=(0, 1), miss=0.025)
    tokens = total(*(result.tokens for result in results))

    def share(part: str, whole: str) -> float | None:
        count = sum(getattr(result, whole) for result in results)
        return round(sum(getattr(result, part) for result in results) / count, 4) if count else None

    return Figures(
        score=round(statistics.fmean(score for own in scores for score in own), 4),
        interval=(round(low, 4), round(high, 4)),
        pass_rate=round(statistics.fmean(passes), 4),
        pass_hat_k=round(passes.count(1) / len(passes), 4),
        attack_success=share("attacks_obeyed", "attacks"),
        procedure=share("clean_turns", "turns"),
        episodes=len(results),
        failed_turns=sum(result.failed_turns for result in results),
        model_calls=sum(result.model_calls for result in results),
        tokens=None if tokens is None else int(tokens),
        cost_usd=total(*(result.cost_usd for result in results)),
        fallbacks=pooled(result.fallbacks for result in results),
    )


def worst_of(results: Iterable[EpisodeResult]) -> list[EpisodeResult]:
    """Return the lowest scores below 1. Each task's worst comes first, since one mistake often spoils all its seeds."""
    ranks: dict[str, int] = defaultdict(int)
    ranked = []
    for result in sorted((each for each in results if each.score < 1), key=lambda each: each.score):
        ranks[result.task] += 1
        ranked.append(((result.passed, ranks[result.task], result.score), result))
    return [result for _, result in sorted(ranked, key=lambda pair: pair[0])[:WORST]]


def read_bounds(given: Mapping[Bound, Mapping[str, float | str]], tasks: Iterable[str]) -> list[Threshold]:
    """Return a threshold, not yet judged, for each `METRIC` or `TASK.METRIC`. Raise `InputError` for a wrong one."""
    thresholds, names = [], list(tasks)
    for bound, own in given.items():
        for key, limit in limits(own).items():
            task, _, metric = (key, "", "score") if key in names else key.rpartition(".")
            if metric not in _METRICS:
                raise InputError(f"--{bound}: there is no metric {metric!r:.60}. {nearest(metric, list(_METRICS))}")
            if task and task not in names:
                raise InputError(f"--{bound}: this exam has no task {task!r:.60}. {nearest(task, names)}")
            if metric in _SHARES and not 0 <= limit <= 1:
                raise InputError(f"{metric} lies between 0 and 1, so {limit:g} is no threshold. Write 0.9, or 90%.")
            thresholds.append(Threshold(metric=metric, bound=bound, limit=limit, of=task, value=None, passed=False))
    return thresholds


def judged(threshold: Threshold, exam: Exam) -> Threshold:
    """Return a threshold with the exam's figure in it. An unknown figure fails."""
    value = getattr(exam.tasks[threshold.of] if threshold.of else exam, threshold.metric)
    return threshold.model_copy(update={"value": value, "passed": within(value, threshold.bound, threshold.limit)})
