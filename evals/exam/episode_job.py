"""What a worker does for an exam: it plays one episode. The command grades it, since only that has the tasks."""

import contextlib
from pathlib import Path
from typing import Any

from ...checkpoints.runfile import FILE_NAME, writing
from ...runtime.run import Run
from ...runtime.workflow import Workflow
from ..batch.run_job import RunJob

PATIENCE_KEYS = {"timeout", "attempts", "concurrency"}
"""The keys of `model` that change no reply. An exam that stopped for a slow server can be resumed with others."""


class EpisodeJob(RunJob):
    """A job that gives True once its episode is finished."""

    def opened(self, folder: Path) -> contextlib.AbstractContextManager[Run[Any]]:
        if (folder / FILE_NAME).exists():
            with writing(folder) as file:
                stored = file.fact("scenario")
                stored["model"] |= {key: self.scenario["model"][key] for key in PATIENCE_KEYS}
                file.set_facts(scenario=stored)
        return super().opened(folder)

    def result(self, workflow: Workflow, folder: Path) -> bool:
        return True
