"""What a worker does for a sweep or an exam: one run, or one segment of it."""

import contextlib
import importlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...checkpoints.errors import TickgraphError
from ...runtime import lifecycle
from ...runtime.access import Access
from ...runtime.fault_plan import with_faults
from ...runtime.installed import workflow_named
from ...runtime.kept_code import stored_programs
from ...runtime.run import Run
from ...runtime.seats.callables import Parcel, parcel_for
from ...runtime.settings.scenario import Scenario
from ...runtime.workflow import Workflow
from .supervisor import Segment, Unfinished, needs_no_process, play_here, preload, supervise


@dataclass(frozen=True)
class RunJob:
    """A job that plays a stored scenario. A subclass says what a finished run gives."""

    scenario: dict[str, Any]
    approve: str
    base_url: str | None
    segment: Segment
    factories: Parcel = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "factories", parcel_for(self.scenario))

    def __call__(self, folder: Path) -> object | Unfinished | TickgraphError:
        """Return the run's `result`, its error, or why it is unfinished."""
        workflow = workflow_named(self.scenario["workflow"])
        preload(workflow, self.scenario)
        if stored_programs(self.scenario):
            importlib.import_module("tickgraph.runtime.seats.turn_server")  # once, and not in each forked process
        self.factories.unpack()
        play = play_here if needs_no_process(workflow, self.scenario) else supervise
        return play(self.opened, folder, self.approve, self.segment) or self.result(workflow, folder)

    def opened(self, folder: Path) -> contextlib.AbstractContextManager[Run[Any]]:
        """Create the run in a folder, or open the one that is there."""
        return lifecycle.open_or_create_run(folder, Access(base_url=self.base_url, vouched=True), self._load)

    def result(self, workflow: Workflow, folder: Path) -> object:
        """Return what is sent back for a finished run. It is neither None nor text."""
        raise NotImplementedError

    def _load(self) -> Scenario:
        scenario = workflow_named(self.scenario["workflow"]).settings.from_stored(self.scenario)
        return with_faults(scenario, ())
