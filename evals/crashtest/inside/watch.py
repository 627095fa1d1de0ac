"""Follows the graph's tasks, names each point that the process comes to, and kills it at the chosen one."""

import os
import signal
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, NoReturn
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand

from ..events import IMPORT, Event, Point, Returned, Stack, Task, What, When, Wrote
from ..life import Life
from .contents import plain
from .user_code import UserCode

_NAMESPACE = "langgraph_checkpoint_ns"


@dataclass(eq=False)
class Attempt:
    """One execution of a task. After an interrupt, a retry or a crash, the task has another."""

    task: Task
    parent: "Attempt | None" = None
    calls: set[int] = field(default_factory=set)
    """The numbers of the recorded calls that it has made."""
    raised: bool = False


_STARTED_BY: ContextVar[Attempt | None] = ContextVar("the attempt that gave this thread its work", default=None)


class Watch(BaseCallbackHandler):
    """LangGraph's callbacks tell it of each task. The other parts tell it of calls, writes and checkpoints."""

    raise_error = True

    def __init__(self, life: Life, events: Connection) -> None:
        self.life = life
        self.code = UserCode(life.app)
        self.outside_tasks = Attempt(IMPORT)
        self.attempts: list[Attempt] = []
        self.running: dict[UUID, Attempt] = {}
        self.by_namespace: dict[str, Attempt] = {}
        self.interrupts: dict[str, tuple[Task, Stack]] = {}
        self.errors: dict[BaseException, Task] = {}
        self.threads: list[threading.Thread] = []
        self.futures: list[Future[Any]] = []
        """With `threads`, the work that tasks have handed off."""
        self.is_slow = False
        self.settle: Callable[[], None] = lambda: None
        """Waits until the checkpointer has caught up."""
        self._events, self._lock = events, threading.RLock()
        self._within: dict[UUID | None, Attempt | None] = {}
        self._visits: Counter[str] = Counter()

    def report(self, event: Event) -> None:
        """Send an event to the worker."""
        with self._lock:
            self._events.send(event)

    def end_with(self, event: Event) -> NoReturn:
        """Send a last event, and end the process before the app can do any more."""
        with self._lock:
            self.report(event)
            os._exit(0)

    def reach(self, when: When, what: What, task: Task, subject: str = "", stack: Stack = ()) -> None:
        """Report a point. If it is the chosen one, the process ends here by SIGKILL."""
        name = f"{when}:{what}:{task.key}"
        with self._lock:
            self._visits[name] += 1
            name += f"~{self._visits[name]}" if self._visits[name] > 1 else ""
            self.report(Point(name, when, what, task, subject, stack))
            self.is_slow |= name == self.life.slow_from
            if name == self.life.kill_at:
                os.kill(os.getpid(), signal.SIGKILL)

    def before_write(self, file: str, table: str | None) -> None:
        """Report that the app is about to write to its scratch copy of something."""
        wrote = Wrote(self.current().task, file, table, self.code.stack())
        self.settle()
        self.reach("before", "write", wrote.task, str(wrote), wrote.stack)
        self.report(wrote)

    def current(self) -> Attempt:
        """Return the attempt on whose behalf the caller runs."""
        metadata = (var_child_runnable_config.get() or {}).get("metadata") or {}
        return self.by_namespace.get(metadata.get(_NAMESPACE, "")) or _STARTED_BY.get() or self.outside_tasks

    def follow_threads(self) -> None:
        """Count what a task hands to a thread or a pool as the task's doing. Neither inherits LangGraph's context."""
        submit, start = ThreadPoolExecutor.submit, threading.Thread.start

        def on_behalf(function: Callable[..., Any]) -> Callable[..., Any]:
            attempt = self.current()

            def run(*arguments: Any, **keywords: Any) -> Any:
                _STARTED_BY.set(attempt if attempt.task is not IMPORT else None)
                return function(*arguments, **keywords)

            return run

        def submit_on_behalf(pool: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Future[Any]:
            future = submit(pool, on_behalf(function), *arguments, **keywords)
            self.futures += [future] if self.current() is not self.outside_tasks else []
            return future

        def start_on_behalf(thread: threading.Thread) -> None:
            is_a_pools = getattr(getattr(thread, "_target", None), "__module__", "") == ThreadPoolExecutor.__module__
            if not is_a_pools and self.current() is not self.outside_tasks:
                self.threads.append(thread)
            vars(thread)["run"] = on_behalf(thread.run)
            start(thread)

        ThreadPoolExecutor.submit = submit_on_behalf  # type: ignore[method-assign]
        threading.Thread.start = start_on_behalf  # type: ignore[method-assign, assignment]

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **details: Any) -> None:
        parent = self._within[run_id] = self._within.get(details.get("parent_run_id"))
        metadata = details.get("metadata") or {}
        is_new = self.by_namespace.get(metadata.get(_NAMESPACE, "")) not in list(self.running.values())
        if not (is_new and _NAMESPACE in metadata and details.get("name") == metadata.get("langgraph_node")):
            return  # it is a part of a task, or a whole graph
        attempt = Attempt(_task_of(metadata, parent.task if parent else None), parent)
        self._within[run_id] = self.running[run_id] = self.by_namespace[metadata[_NAMESPACE]] = attempt
        self.settle()
        self.attempts.append(attempt)
        self.reach("before", "node", attempt.task)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **details: Any) -> None:
        self._within[run_id] = self._within.get(details.get("parent_run_id"))

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        if attempt := self.running.pop(run_id, None):
            self.report(Returned(attempt.task, plain(outputs)))
            self.reach("after", "node", attempt.task)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if not (attempt := self.running.pop(run_id, None)):
            return
        if isinstance(error, GraphInterrupt):
            for interrupt in error.args[0] if error.args else ():
                self.interrupts.setdefault(interrupt.id, (attempt.task, self.code.stack_of(error)))
        elif isinstance(error, ParentCommand):
            self.reach("after", "node", attempt.task)
        elif not isinstance(error, GraphBubbleUp):
            attempt.raised = True
            self.errors.setdefault(error, attempt.task)


def _task_of(metadata: dict[str, Any], parent: Task | None) -> Task:
    node, outer = metadata["langgraph_node"], metadata[_NAMESPACE].split("|")[:-1]
    turn = [outer[-1]] if outer and outer[-1].isdigit() else []  # a node's second call of a subgraph
    places = [str(part) for part in metadata["langgraph_path"] if type(part) is int]  # among Sends, or among tasks
    key = ".".join([f"{node}@{metadata['langgraph_step']}", *places, *turn])
    return Task(f"{parent.key}/{key}", node, f"{parent.path}/{node}") if parent else Task(key, node, node)
