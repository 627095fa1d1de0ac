"""Lets a user's own code take a turn: an agent that a factory builds, or a policy of a task."""

import random
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage

from ..checkpoints.errors import InputError, RunError
from .audit import watch_from_here
from .code import Code
from .deadline import DeadlineError
from .gateway import Turn, TurnFailedError
from .models.chat import Chat
from .models.failures import is_outage
from .models.guest import OWN_AGENT, Factory, Guest
from .models.json_mode import ToolSpec
from .models.own_clients import look_out_for_own_models
from .settings.fields import nearest
from .task import PolicyTurn, Task
from .visit import current_visit

BASELINE = "exam baseline"
"""The route of a turn that a task's policy takes. Like an own agent's, it is played back in a replay."""

Briefing = tuple[list[BaseMessage], list[ToolSpec]]
"""The messages that open a turn, and the tools on offer."""


def factory_file(factory: str) -> str:
    """Return the file of a `FILE.py:FUNCTION`, or raise `ValueError`."""
    file, _, function = factory.rpartition(":")
    if not (file and function.isidentifier()):
        raise ValueError("expected a file and a function in it, such as my_agent.py:build")
    return file


def load_factory(factory: str, code: Code) -> Factory:
    """Run the code, and return the function that `FILE.py:FUNCTION` names in it, or raise `InputError`."""
    names: dict[str, Any] = vars(code.module())
    function = factory.rpartition(":")[2]
    if not callable(names.get(function)):
        defined = [name for name, value in names.items() if getattr(value, "__module__", "") == names["__name__"]]
        raise InputError(f"{code.path} has no function {function!r}. {nearest(function, defined)}")
    found: Factory = names[function]
    return found


def play_agent(
    turn: Turn[Any], chat: Chat, factory: str, code: Code, timeout: float, briefing: Callable[[], Briefing]
) -> None:
    """Let an own agent take the turn. If it crashes, or takes longer than `timeout` seconds, the turn is forfeit."""
    turn.routed("model", OWN_AGENT, [])
    # Such an agent need not act alike twice, so a turn that it has finished is played back, not asked for again.
    if turn.play_back():
        return
    if chat.models.offline:
        raise RunError(f"the trace lacks a turn of {turn.actor}, and a replay never runs an agent's code")
    build, watcher = load_factory(factory, code), code.loaded().watcher
    opening, tools = briefing()
    chat.only_ours = [message.text for message in opening]

    @wraps(build)
    def watched(*given: Any) -> Any:
        watch_from_here(watcher)  # the guest has a context of its own
        look_out_for_own_models()
        return build(*given)

    try:
        Guest(turn, chat, tools).play(watched, opening, timeout)
    except (Exception, SystemExit) as error:
        if isinstance(error, TurnFailedError):
            raise
        described = chat.models.redact(code.describe(error))
        if watcher.is_misplaced(error):
            raise RunError(
                f"{turn.actor} cannot find what it needs: {described}. Its code is from {watcher.home}, and began "
                f"in the folder {watcher.footprint.folder}. Put back or install what is missing, then resume."
            ) from error
        if chat.models.is_examined and is_outage(error):
            raise RunError(
                f"A service that {turn.actor} calls has failed: {described}. Resume when it works."
            ) from error
        cause = f"took longer than {timeout:g} s" if isinstance(error, DeadlineError) else None
        raise TurnFailedError(f"the agent {cause or f'crashed with {described}'}", forfeit=True) from error
    finally:
        chat.raise_if_dropped()
        watcher.settle()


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
    turn.routed("rule", BASELINE, [])
    if turn.play_back():
        return
    if run.is_replay:
        raise RunError(f"the trace lacks a turn of {turn.actor}, and a replay never runs a task's code")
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
