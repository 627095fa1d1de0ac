"""What a worker does for a sweep: one run, or one segment of it, and its measures once it has ended."""

import contextlib
import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...checkpoints.errors import TickgraphError
from ...checkpoints.runfile import reading
from ...graph.context import RunContext
from ...reports.analysis.sweep_measures import measures
from ...reports.performance import Performance
from ...reports.risk import risk_report
from ...runtime import lifecycle
from ...runtime.access import Access
from ...runtime.fault_plan import with_faults
from ...runtime.installed import workflow_named
from ...runtime.reports.summary import summarise
from ...runtime.settings.scenario import Scenario
from ..batch.supervisor import Segment, Unfinished, supervise
from .run_results import ALL_TRADERS, RunResult


@dataclass(frozen=True)
class SweepJob:
    scenario: dict[str, Any]
    approve: str
    base_url: str | None
    segment: Segment

    def __call__(self, folder: Path) -> RunResult | Unfinished | TickgraphError:
        if self.scenario["model"]["name"] or self.scenario["models"]:
            importlib.import_module("tickgraph.runtime.models.compatible")  # so that no fork has to
        return supervise(self._opened, folder, self.approve, self.segment) or _outcome(folder)

    def _opened(self, folder: Path) -> contextlib.AbstractContextManager[RunContext]:
        return lifecycle.open_or_create_run(folder, Access(base_url=self.base_url, vouched=True), self._load)

    def _load(self) -> Scenario:
        scenario = workflow_named(self.scenario["workflow"]).settings.from_stored(self.scenario)
        return with_faults(scenario, ())


def _outcome(folder: Path) -> RunResult:
    with reading(folder) as file:
        summary, risk = summarise(file), risk_report(file)
        traders = [group for role, group in risk.roles.items() if role != "market_maker"]
        returns = {name: _return([group]) for name, group in risk.cohorts.items()} | {ALL_TRADERS: _return(traders)}
        return RunResult(
            status=summary.status,
            digest=summary.digest,
            ticks=summary.ticks,
            scripted=summary.model.scripted,
            measures=measures(file, risk),
            returns=returns,
        )


def _return(groups: list[Performance]) -> float:
    opening = sum(group.opening_equity for group in groups)
    return sum(group.pnl for group in groups) / opening if opening else 0.0
