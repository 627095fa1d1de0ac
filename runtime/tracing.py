"""What LangSmith and OpenTelemetry are shown, when their usual environment variables ask for it.

Both listen to LangChain's callbacks. LangGraph reports the nodes and ChatOpenAI the model calls; this adds the agents
and their tools. A cohort's call is one span however large the cohort is.
"""

import contextlib
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

import langsmith
from langchain_core.callbacks import BaseCallbackManager, CallbackManager
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.types import TracePolicy
from langsmith.run_trees import get_cached_client
from langsmith.utils import tracing_is_enabled

from ..checkpoints.errors import install_command
from ..checkpoints.runfile import RunFile
from .trace import Step

T = TypeVar("T")

OWN_TOOL = "own_tool"
"""The tag, and the key in the metadata, of the span of an agent's own tool."""

LONGEST_FLUSH = 60
_LONGEST_LIST = 20
_OTLP_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")

log = logging.getLogger("tickgraph")
_IS_TRACED = ContextVar("whether anyone listens to the run", default=True)

ToolSpan = Callable[[Step, int], None]
"""Reports a call, given its first row and the number of rows."""


@contextlib.contextmanager
def exporting(enabled: bool) -> Iterator[None]:
    """Export the block's traces wherever the environment asks, if `enabled`, and flush them as it ends."""
    with contextlib.ExitStack() as stack:
        if not enabled:
            stack.enter_context(langsmith.tracing_context(enabled=False))
        elif tracing_is_enabled():
            stack.enter_context(_delivering_to_langsmith())
        if enabled and any(os.environ.get(name) for name in _OTLP_VARIABLES):
            _start_opentelemetry(stack)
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


@contextlib.contextmanager
def _delivering_to_langsmith() -> Iterator[None]:
    """Warn once if uploads fail, in place of the client's long logs. Wait at the end only while they succeed."""
    client, settled = get_cached_client(), threading.Event()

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


def _start_opentelemetry(stack: contextlib.ExitStack) -> None:
    try:
        from openinference.instrumentation.langchain import LangChainInstrumentor
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        log.warning("No spans go to the OTLP endpoint. First: %s", install_command("otel"))
        return
    instrumentor = LangChainInstrumentor()  # type: ignore[no-untyped-call]
    if instrumentor.is_instrumented_by_opentelemetry:  # the caller has its own set-up
        return
    service = os.environ.get("OTEL_SERVICE_NAME", "tickgraph")
    provider = TracerProvider(resource=Resource.create({"service.name": service}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    stack.callback(provider.shutdown)
    instrumentor.instrument(tracer_provider=provider)
    stack.callback(instrumentor.uninstrument)
