"""What LangSmith and OpenTelemetry are shown, when their usual environment variables ask for it.

Both listen to LangChain's callbacks. LangGraph reports the nodes and ChatOpenAI the model calls; this adds the agents
and their tools. A cohort's call is one span however large the cohort is.
"""

import contextlib
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

import langsmith
from langchain_core.callbacks import BaseCallbackManager, CallbackManager
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langgraph.types import TracePolicy
from langsmith.run_trees import get_cached_client
from langsmith.utils import get_tracer_project, tracing_is_enabled

from ..checkpoints.runfile import RunFile
from . import otel
from .trace import Step
from .tracing_variables import LANGSMITH, OPENTELEMETRY, variables_for

T = TypeVar("T")

OWN_TOOL = "own_tool"
"""The tag, and the key in the metadata, of the span of an agent's own tool."""

LONGEST_FLUSH = 60
_LONGEST_LIST = 20

log = logging.getLogger("tickgraph")
_IS_TRACED = ContextVar("whether anyone listens to the run", default=True)

ToolSpan = Callable[[Step, int], None]
"""Reports a call, given its first row and the number of rows."""


@contextlib.contextmanager
def exporting(enabled: bool) -> Iterator[None]:
    """Export the block's traces wherever the environment asks, if `enabled`, and flush them as it ends."""
    with contextlib.ExitStack() as stack:
        if enabled:
            _start_langsmith(stack)
            with variables_for(OPENTELEMETRY) as from_file:
                if from_file is not False:
                    otel.start(stack)
        else:
            stack.enter_context(langsmith.tracing_context(enabled=False))
        stack.callback(_IS_TRACED.reset, _IS_TRACED.set(bool(CallbackManager.configure().handlers or _listeners())))
        yield


def labels(file: RunFile) -> Callable[[int], RunnableConfig]:
    """Return a function that gives the name, tags and metadata of each tick's trace.

    Both services group traces by `session_id`, so a run is one group across its resumes.
    """
    name = file.folder.absolute().name
    group = f"{name}-{int(file.fact('created') or 0)}"

    def label(tick: int) -> RunnableConfig:
        if not _IS_TRACED.get():  # LangGraph would copy them into the config of every node, route and write
            return {}
        metadata = {"run": name, "tick": tick, "session_id": group, "thread_id": group}
        return {"run_name": f"tick {tick}", "tags": [f"run:{name}", f"tick:{tick}"], "metadata": metadata}

    return label


def is_traced() -> bool:
    """Return whether a tracer would be shown a graph that is invoked now."""
    return bool(CallbackManager.configure(ensure_config().get("callbacks")).handlers)


def as_agent(agent: str | None, work: Callable[[], T]) -> T:
    """Do `work` in a span named after the agent, which also tags all that happens inside it."""
    if agent is None or not _listeners():
        return work()
    results: list[T] = []
    span: RunnableLambda[None, None] = RunnableLambda(lambda _: results.append(work()), name=agent)
    span.invoke(None, {"tags": [f"agent:{agent}"], "metadata": {"agent": agent}})
    return results[0]


async def as_agent_async(agent: str | None, work: Callable[[], Awaitable[T]]) -> T:
    """Await `work` in a span named after the agent, as `as_agent` does for a plain function."""
    if agent is None or not _listeners():
        return await work()
    results: list[T] = []

    async def traced(_: None) -> None:
        results.append(await work())

    await RunnableLambda(traced, name=agent).ainvoke(None, {"tags": [f"agent:{agent}"], "metadata": {"agent": agent}})
    return results[0]


def tool_spans() -> ToolSpan | None:
    """Return a function that reports tool calls as spans, or None if nothing is tracing."""
    if not (manager := _listeners()):
        return None

    def report(step: Step, rows: int) -> None:
        marking = manager
        if step.own:
            marking = manager.copy()
            marking.add_tags([OWN_TOOL], inherit=False)
            marking.add_metadata({OWN_TOOL: True}, inherit=False)
        span = marking.on_tool_start({"name": step.tool}, str(step.arguments), inputs=step.arguments, name=step.tool)
        outcome = {"outcome": step.outcome.value, "result": step.result, "error": step.error}
        span.on_tool_end(outcome | ({"callers": rows, "shown": "the first caller"} if rows > 1 else {}))

    return report


def _brief(value: Any) -> Any:
    if isinstance(value, bytes):
        return f"{len(value):,} bytes"
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, Mapping):
        return {key: _brief(item) for key, item in value.items() if key != "memory"}
    if isinstance(value, list):
        more = len(value) - _LONGEST_LIST
        return [*map(_brief, value[:_LONGEST_LIST]), *([f"and {more:,} more"] if more > 0 else [])]
    return value


def _brief_if_traced(value: Any) -> Any:
    """Shorten a value only if the run is traced, since LangGraph applies a trace policy even when it is not."""
    return _brief(value) if _IS_TRACED.get() else value


BRIEF_TRACE_POLICY = TracePolicy(process_inputs=_brief_if_traced, process_outputs=_brief_if_traced)
"""Keeps a node's input and output in the trace from growing with the number of agents."""


def _listeners() -> CallbackManager | None:
    manager = (var_child_runnable_config.get() or {}).get("callbacks")
    if not (isinstance(manager, BaseCallbackManager) and manager.handlers):
        return None
    return manager if isinstance(manager, CallbackManager) else CallbackManager.configure(manager)


def _start_langsmith(stack: contextlib.ExitStack) -> None:
    with variables_for(LANGSMITH) as from_file:
        if from_file is False:
            stack.enter_context(langsmith.tracing_context(enabled=False))
        elif not tracing_is_enabled():
            return
        elif from_file:  # the variables leave the environment again, so that they hold for this run alone
            client, outer = langsmith.Client(), langsmith.get_tracing_context()
            stack.callback(client.close, timeout=0)
            ours = {"enabled": tracing_is_enabled(), "client": client, "project_name": get_tracer_project()}
            context: dict[str, Any] = outer | {key: outer[key] or value for key, value in ours.items()}
            stack.enter_context(langsmith.tracing_context(**context))
            stack.enter_context(_delivering_to_langsmith(context["client"]))
        else:
            stack.enter_context(_delivering_to_langsmith(get_cached_client()))


@contextlib.contextmanager
def _delivering_to_langsmith(client: langsmith.Client) -> Iterator[None]:
    """Warn once if uploads fail, in place of the client's long logs. Wait at the end only while they succeed."""
    settled = threading.Event()

    def once(record: logging.LogRecord) -> bool:
        failed = record.getMessage().startswith("Failed to")
        if failed and "ingest" in record.getMessage() and not settled.is_set():
            settled.set()
            log.warning("Traces are not reaching LangSmith; the run is unaffected. %.200s", record.getMessage())
        return not failed

    def flush() -> None:
        client.flush(timeout=LONGEST_FLUSH)
        settled.set()

    logging.getLogger("langsmith.client").addFilter(once)
    try:
        yield
    except KeyboardInterrupt:
        settled.set()
        raise
    finally:
        threading.Thread(target=flush, daemon=True).start()
        settled.wait()
        logging.getLogger("langsmith.client").removeFilter(once)
