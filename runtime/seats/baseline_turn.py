"""A turn that a policy of an exam's task takes, such as its reference."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...checkpoints.errors import InputError, RunError
from ..code import Code
from ..gateway import Turn, TurnFailedError
from ..models.json_mode import ToolSpec
from ..task import PolicyTurn, Task
from ..trace import BASELINE
from ..visit import current_visit
from .playback import is_played_back


def tasks_in(code: Code) -> dict[str, Task]:
    """Run the code, and return by name the tasks that it defines. Raise `InputError` if there is none."""
    module = code.module()
    kinds = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__]
    tasks = [kind() for kind in dict.fromkeys(kinds) if issubclass(kind, Task) and hasattr(kind, "name")]
    if not tasks:
        raise InputError(f"{code.path} defines no task. It needs a subclass of Task that has a `name`.")
    if len({task.name for task in tasks}) < len(tasks):
        raise InputError(f"{code.path} defines two tasks of one name. Rename one.")
    return {task.name: task for task in tasks}


def play_baseline(turn: Turn[Any], baseline: str, code: Code | None, tools: Sequence[ToolSpec]) -> None:
    """Let a policy of the scenario's task take the turn. `code` is the task's file, if it is a user's."""
    run = current_visit("A baseline").run
    scenario, sitting = run.scenario, run.scenario.exam
    if sitting is None:
        raise RunError("A baseline plays only in an episode of an exam. Use: tickgraph exam --baseline NAME")
    if is_played_back(turn, "rule", BASELINE):
        return
    task = (tasks_in(code) if code else run.workflow.tasks())[sitting.task]
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    luck = random.Random(f"{sitting.task}/{scenario.seed}/{sitting.epoch}/{turn.tick}")
    try:
        task.policies()[baseline](PolicyTurn(turn.tick, sitting.terms, schemas, luck, turn.call_by_name))
    except TurnFailedError:
        raise
    except Exception as error:
        if code is None:
            raise
        raise RunError(f"The policy {baseline} of {Path(code.path).name} crashed: {code.describe(error)}") from error
