"""What a worker does for an exam: it plays one episode. The command grades it, since only that has the tasks."""

import contextlib
from pathlib import Path
from typing import Any

from ...checkpoints.runfile import FILE_NAME, writing
from ...runtime import lifecycle
from ...runtime.approvals import approver_for
from ...runtime.installed import workflow_named
from ...runtime.kept_code import stored_code, stored_programs
from ...runtime.run import Run
from ...runtime.workflow import Workflow
from ..batch.run_job import RunJob

PATIENCE_KEYS = {"timeout", "attempts", "concurrency"}
"""The keys of `model` that change no reply. An exam that stopped for a slow server can be resumed with others."""


class EpisodeJob(RunJob):
    """A job that gives True once its episode is finished."""

    def __call__(self, folder: Path) -> object:
        scenario = self.scenario
        has_code = stored_code(scenario) or stored_programs(scenario)
        is_ours = workflow_named(scenario["workflow"]).package == "tickgraph" and not has_code
        if scenario["faults"] or scenario["model"]["name"] or scenario["models"] or not is_ours:
            return super().__call__(folder)
        # Nothing here can kill the worker or leave state in it, and a process of its own would cost a quarter more.
        with self.opened(folder) as run:
            lifecycle.play(run, approver_for(self.approve), progress=None)
            return lifecycle.is_finished(run) or "waiting"

    def opened(self, folder: Path) -> contextlib.AbstractContextManager[Run[Any]]:
        if (folder / FILE_NAME).exists():
            with writing(folder) as file:
                stored = file.fact("scenario")
                stored["model"] |= {key: self.scenario["model"][key] for key in PATIENCE_KEYS}
                file.set_facts(scenario=stored)
        return super().opened(folder)

    def result(self, workflow: Workflow, folder: Path) -> bool:
        return True
