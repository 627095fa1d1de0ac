"""What a worker does for a sweep: one run, or one segment of it, and its measures once it has ended."""

import contextlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...checkpoints.errors import TickgraphError
from ...checkpoints.runfile import reading
from ...runtime import lifecycle
from ...runtime.access import Access
from ...runtime.fault_plan import with_faults
from ...runtime.installed import workflow_named
from ...runtime.reports.summary import summarise
from ...runtime.run import Run
from ...runtime.settings.scenario import Scenario
from ...runtime.workflow import Workflow
from ..analysis import analysis_of
from ..batch.supervisor import Segment, Unfinished, preload, supervise
from ..evaluators import METRICS
from ..trajectories.scoring import full_scores
from .run_results import RunResult


@dataclass(frozen=True)
class SweepJob:
    """A job that plays one run or segment. It returns the result, the error, or why the run is unfinished."""

    scenario: dict[str, Any]
    approve: str
    base_url: str | None
    segment: Segment

    def __call__(self, folder: Path) -> RunResult | Unfinished | TickgraphError:
        workflow = workflow_named(self.scenario["workflow"])
        preload(workflow, models=bool(self.scenario["model"]["name"] or self.scenario["models"]))
        return supervise(self._opened, folder, self.approve, self.segment) or _result(workflow, folder)

    def _opened(self, folder: Path) -> contextlib.AbstractContextManager[Run[Any]]:
        return lifecycle.open_or_create_run(folder, Access(base_url=self.base_url, vouched=True), self._load)

    def _load(self) -> Scenario:
        scenario = workflow_named(self.scenario["workflow"]).settings.from_stored(self.scenario)
        return with_faults(scenario, ())


def _result(workflow: Workflow, folder: Path) -> RunResult:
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
        measures={name: _rounded(value) for name, value in measures.items()},
        returns=dict(returns),
    )


def _rounded(value: float | None) -> float | None:
    return round(value, 10) if value is not None and math.isfinite(value) else None
