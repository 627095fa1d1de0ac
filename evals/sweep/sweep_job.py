"""The measures that a worker sends back for each of a sweep's runs."""

import math
from pathlib import Path

from ...checkpoints.runfile import reading
from ...runtime.reports.summary import summarise
from ...runtime.workflow import Workflow
from ..analysis import analysis_of
from ..batch.run_job import RunJob
from ..evaluators import METRICS
from ..trajectories.scoring import full_scores
from .run_results import RunResult


class SweepJob(RunJob):
    """A job that gives a finished run's `RunResult`."""

    def result(self, workflow: Workflow, folder: Path) -> RunResult:
        analysis = analysis_of(workflow)
        with reading(folder) as file:
            summary, (own, returns) = summarise(file), analysis.sweep_figures(file)
            scores = full_scores(file, workflow.rubric(file), worst=0)
        measures, model = dict(own), summary.model
        for decider, each in scores.parts():
            measures |= {f"{metric}.{decider}": each.value(metric) for metric in analysis.swept_scores or METRICS}
        measures |= {"model_calls": model.calls, "model_usd": model.cost_usd, "failed_turns": model.failed_turns}
        return RunResult(
            status=summary.status,
            digest=summary.digest,
            ticks=summary.ticks,
            scripted=model.scripted,
            fallbacks=model.fallbacks,
            measures={name: _rounded(value) for name, value in measures.items()},
            returns=dict(returns),
        )


def _rounded(value: float | None) -> float | None:
    return round(value, 10) if value is not None and math.isfinite(value) else None
