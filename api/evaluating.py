"""Scoring a run from its stored trace. Nothing here changes a run, or runs its scenario's code."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from tickgraph.checkpoints.folders import Progress
from tickgraph.checkpoints.runfile import reading
from tickgraph.inspection import RunRef, locate

if TYPE_CHECKING:
    from tickgraph.evals.trajectories.evaluation import Evaluation
    from tickgraph.evals.trajectories.langsmith_export import Dataset


def evaluate(
    run: RunRef = "latest",
    *,
    evaluators: Sequence[str | Callable[..., object]] = (),
    minimum: Mapping[str, float | str] | None = None,
    maximum: Mapping[str, float | str] | None = None,
    langsmith: bool = False,
    progress: Progress | None = None,
) -> "Evaluation":
    """Score every committed turn. A missed threshold sets `passed` to False, and raises nothing.

    `evaluators` are further ones: functions with LangSmith's signature, or `FILE.py:NAME`. `minimum` and `maximum` map
    `METRIC` or `WHO.METRIC` to a bound. Only with `langsmith` does anything leave the machine.
    """
    from tickgraph.evals.trajectories.evaluation import evaluate

    evaluators = [evaluators] if isinstance(evaluators, str) or callable(evaluators) else evaluators
    return evaluate(locate(run), evaluators, {"min": minimum or {}, "max": maximum or {}}, langsmith, progress)


def dataset(run: RunRef = "latest") -> "Dataset":
    """A run's turns as the `target` and `examples` for your own call of `langsmith.evaluate`. It uploads nothing."""
    from tickgraph.evals.trajectories.langsmith_export import dataset_of
    from tickgraph.reports.rubric import market_rubric

    with reading(locate(run)) as file:
        return dataset_of(file, market_rubric(file))
