"""Compiles a workflow's graph, and puts the engine's services around each of its ordinary LangGraph nodes."""

import contextlib
import inspect
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphBubbleUp
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Command, RetryPolicy

from ..checkpoints.errors import InputError, RunError, TransientError
from .asynchronous import in_thread
from .models.pool import HaltedError
from .run import Run
from .tracing import BRIEF_TRACE_POLICY, as_agent, as_agent_async
from .visit import Visit, visiting

RETRY = RetryPolicy(retry_on=TransientError, initial_interval=0.05, max_attempts=6, jitter=False)

Graph = StateGraph[Any, Any, Any, Any]
Compiled = CompiledStateGraph[Any, Any, Any, Any]


class _Stop(GraphBubbleUp):
    """Carries its cause past a node's error handler, which LangGraph does not call for this kind of exception."""


class Guard(Runnable[Any, Any]):
    """A node, timed and traced. It is a fault point at its worst moment: its work is done, and no checkpoint says so.

    If its input has the key `actor`, that names the visit in traces and for faults.
    """

    def __init__(self, name: str, node: Runnable[Any, Any], *, has_handler: bool) -> None:
        self.name, self._node, self._has_handler = name, node, has_handler

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with self._visit(input, config or {}) as (inner, updates):
            updates.append(as_agent(_actor(input), lambda: self._node.invoke(input, inner, **kwargs)))
        return updates[0]

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if not is_async(self._node):
            return await in_thread(self.invoke, input, config, **kwargs)
        with self._visit(input, config or {}) as (inner, updates):
            updates.append(await as_agent_async(_actor(input), lambda: self._node.ainvoke(input, inner, **kwargs)))
        return updates[0]

    @contextlib.contextmanager
    def _visit(self, state: Any, config: RunnableConfig) -> Iterator[tuple[RunnableConfig, list[Any]]]:
        """Yield the node's config, and a list for its update, which a fault may then replace."""
        runtime, about = get_runtime(Run), config["metadata"]
        run, name, actor, began = runtime.context, str(self.name), _actor(state), time.time()
        if runtime.execution_info and (attempt := runtime.execution_info.node_attempt) > 1:
            run.incidents.record(run.tick, "retry", name, f"attempt {attempt}")
        visit, updates = Visit(run, name, f"{about['langgraph_step']}/{name}/{about['langgraph_path'][1]}"), list[Any]()
        try:
            with visiting(visit, config) as inner:
                yield inner, updates
            run.code.settle()
            run.ledger.check_update(updates[0].update if isinstance(updates[0], Command) else updates[0])
        except (RunError, HaltedError) as error:
            if self._has_handler and not isinstance(error, TransientError):
                raise _Stop from error
            raise
        updates[0] = run.faults.trip(name, run.tick, updates[0], agent=actor)
        row = [run.tick, name, actor, round(began, 4), round(time.time() - began, 4)]
        run.file.write_later("insert into visits values (?, ?, ?, ?, ?)", row)


@contextlib.contextmanager
def past_error_handlers() -> Iterator[None]:
    """Around an invocation, raise as itself what has stopped a node that has an error handler."""
    try:
        yield
    except _Stop as stop:
        raise stop.__cause__ or stop from None


def compile_guarded(graph: Graph, saver: BaseCheckpointSaver[Any] | None = None) -> Compiled:
    """Return the compiled graph with a `Guard` around each node. A node's own policies come first."""
    compiled = graph.compile(checkpointer=saver, name="tick")
    for name in graph.nodes:
        node = compiled.nodes[name]
        changes = {
            "bound": Guard(name, node.bound, has_handler=node.error_handler_node is not None),
            "retry_policy": (*(node.retry_policy or ()), RETRY),
            "trace_policy": node.trace_policy or BRIEF_TRACE_POLICY,
        }
        compiled.nodes[name] = node.copy(changes)
    return compiled


def in_this_thread(config: RunnableConfig) -> RunnableConfig:
    """Return a config under which parallel tasks run one after another. Threads only slow those that never wait."""
    return {**config, "configurable": config["configurable"] | {"__pregel_runner_submit": lambda: _run_now}}


def _run_now(task: Callable[..., Any], *arguments: Any, configurable: Any, **for_a_pool: Any) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(task(*arguments, configurable=configurable))
    except Exception as error:  # noqa: BLE001 - LangGraph reads it from the future
        future.set_exception(error)
    return future


def checked_graph(graph: object, tables: Mapping[str, object]) -> Graph:
    """Return a workflow's graph, or raise `InputError` if the engine could not play it."""
    if not isinstance(graph, StateGraph):
        raise InputError(f"A workflow's graph() must return a StateGraph, not compiled, but gave {graph!r:.60}.")
    for table in tables.keys() - graph.schemas[graph.output_schema].keys():
        raise InputError(f"The workflow has a table {table!r}, but its graph's state has no such key for the rows.")
    try:
        graph.validate()
    except ValueError as error:
        raise InputError(f"The workflow's graph is not whole. {error}") from error
    return graph


def has_async_parts(graph: Graph) -> bool:
    """Return whether any node or route of the graph is a coroutine function."""
    routes = [branch.path for branches in graph.branches.values() for branch in branches.values()]
    return any(map(is_async, [*(node.runnable for node in graph.nodes.values()), *routes]))


def is_async(part: object) -> bool:
    """Return whether a node or a route can only be awaited."""
    if isinstance(part, CompiledStateGraph):
        return has_async_parts(part.builder)
    if tools := getattr(part, "tools_by_name", None):  # LangGraph's ToolNode
        return any(getattr(tool, "coroutine", None) and not getattr(tool, "func", None) for tool in tools.values())
    return inspect.iscoroutinefunction(getattr(part, "afunc", None)) and getattr(part, "func", None) is None


def _actor(state: object) -> str | None:
    actor = state.get("actor") if isinstance(state, dict) else None
    return actor if isinstance(actor, str) else None
