"""Finds the tasks that an exam is to set, and draws their episodes."""

import contextlib
import hashlib
import json
import os
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from ...checkpoints.errors import InputError, TickgraphError
from ...runtime.code import Code
from ...runtime.installed import DEFAULT_WORKFLOW, bundled_scenario, workflow_named, workflows
from ...runtime.local_files import digest_of, local_imports
from ...runtime.seats.baseline_turn import tasks_in
from ...runtime.settings.fields import nearest
from ...runtime.settings.problems import validate
from ...runtime.settings.sitting import Sitting
from ...runtime.task import Episode, Task
from .report import TASK_NAME

TaskRef = str | os.PathLike[str]
"""A bundled task's name, or a Python file that defines tasks. `FILE.py:NAME` is one of those."""

_OWN = re.compile(r"(.+\.py)(?::([^:/\\]+))?", re.DOTALL)


@dataclass(frozen=True)
class ExamTask:
    """A task, with its file if it is a user's."""

    task: Task
    code: Code | None = None

    @property
    def name(self) -> str:
        """The task's name."""
        return self.task.name

    @cached_property
    def fingerprint(self) -> str:
        """What changes when the task does, or a module beside its file that it imports."""
        if self.code is None:
            return f"version {self.task.version}"
        modules = map(digest_of, local_imports(self.code.path, self.code.source))
        return hashlib.sha256(" ".join([self.code.sha256, *modules]).encode()).hexdigest()

    @property
    def folder(self) -> Path:
        """What the files that its scenarios name are relative to."""
        return Path(self.code.path).parent if self.code else Path()

    def draw(self, seed: int, epoch: int) -> tuple[Episode, Sitting]:
        """Return a seed's episode, and what its run is to store of it. Raise `InputError` if the task is at fault."""
        with self.blamed(f"draw seed {seed}"):
            episode = self.task.episode(random.Random(f"{self.name}/{seed}"))
            if not isinstance(episode, Episode):
                raise TypeError(f"episode() returned {type(episode).__name__}, and not an Episode")
            drawn = json.loads(json.dumps(asdict(episode) | {"turns": list(episode.turns)}, allow_nan=False))
        instance = hashlib.sha256(json.dumps([self.fingerprint, drawn], sort_keys=True).encode()).hexdigest()[:16]
        keys = {key: value for key, value in drawn.items() if key != "scenario"}
        about = {"task": self.name, "epoch": epoch, "instance": instance}
        return episode, validate(Sitting, keys | about, f"the task {self.name}")

    @contextlib.contextmanager
    def blamed(self, doing: str) -> Iterator[None]:
        """Turn a crash of a user's task into an `InputError` that names its line."""
        try:
            yield
        except Exception as error:
            if self.code is None or isinstance(error, TickgraphError):
                raise
            raise InputError(f"The task {self.name} cannot {doing}. {self.code.describe(error)}") from error


def bundled_tasks() -> dict[str, Task]:
    """Return the tasks of every installed workflow, by name."""
    return {name: task for workflow in reversed(list(workflows())) for name, task in workflow.tasks().items()}


def is_task(reference: TaskRef) -> bool:
    """Return whether a reference names tasks, and not a scenario."""
    name = os.fspath(reference)
    if _OWN.fullmatch(name):
        return True
    return not (os.path.isfile(name) or bundled_scenario(name)) and name in bundled_tasks()  # noqa: PTH113


def find_tasks(references: Sequence[TaskRef]) -> list[ExamTask]:
    """Return the tasks that are named, or else those of the default workflow. A user's file is run."""
    found: dict[str, ExamTask] = {}
    for reference in [os.fspath(each) for each in references] or workflow_named(DEFAULT_WORKFLOW).tasks():
        for each in _tasks_of(reference):
            if not (isinstance(each.name, str) and re.fullmatch(TASK_NAME, each.name)):
                raise InputError(f"{reference}: a task's name has up to 40 of a-z, 0-9, - and _, unlike {each.name!r}.")
            if found.setdefault(each.name, each).code != each.code:
                raise InputError(f"Two of the tasks are named {each.name}. Rename one, or examine them apart.")
    if not found:
        raise InputError("This copy of tickgraph bundles no task. Name your own with --task FILE.py.")
    return list(found.values())


def _tasks_of(reference: str) -> list[ExamTask]:
    if own := _OWN.fullmatch(reference):
        code, name = Code.read(Path(own[1])), own[2]
        tasks = tasks_in(code)
        if name and name not in tasks:
            raise InputError(f"{own[1]} defines no task {name!r:.60}. {nearest(name, list(tasks))}")
        return [ExamTask(task, code) for task in tasks.values() if name in (None, task.name)]
    if reference not in (bundled := bundled_tasks()):
        advice = nearest(reference, list(bundled))
        raise InputError(f"There is no task {reference!r:.60}, and it is no .py file. {advice}")
    return [ExamTask(bundled[reference])]
