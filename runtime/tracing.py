"""What LangSmith and OpenTelemetry are shown, when their usual environment variables ask for it.

Both listen to LangChain's callbacks. LangGraph reports the nodes and ChatOpenAI the model calls; this adds the agents
and their tools. A cohort's call is one span however large the cohort is.
"""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import langsmith
from langchain_core.callbacks import CallbackManager
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.types import TracePolicy

from ..checkpoints.errors import install_command
from ..checkpoints.runfile import RunFile
from .trace import Step

T = TypeVar("T")

_LONGEST_LIST = 20
_OTLP_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")

ToolSpan = Callable[[Step, int], None]
"""Reports a call, given its first row and the number of rows."""


@contextlib.contextmanager
def exporting(enabled: bool) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if not enabled:
            stack.enter_context(langsmith.tracing_context(enabled=False))
        elif any(os.environ.get(name) for name in _OTLP_VARIABLES):
            _start_opentelemetry(stack)
        yield


def labels(file: RunFile) -> Callable[[int], RunnableConfig]:
    """For each tick. Both services group traces by `session_id`, so a run is one group across its resumes."""
    name = file.folder.absolute().name
    group = f"{name}-{int(file.fact('created') or 0)}"
    return lambda tick: {
        "run_name": f"tick {tick}",
        "tags": [f"run:{name}", f"tick:{tick}"],
        "metadata": {"run": name, "tick": tick, "session_id": group, "thread_id": group},
    }


def as_agent(agent: str | None, work: Callable[[], T]) -> T:
    """Do `work` in a span named after the agent, which also tags all that happens inside it."""
    if agent is None or not _listeners():
        return work()
    results: list[T] = []
    span: RunnableLambda[None, None] = RunnableLambda(lambda _: results.append(work()), name=agent)
    span.invoke(None, {"tags": [f"agent:{agent}"], "metadata": {"agent": agent}})
    return results[0]


def tool_spans() -> ToolSpan | None:
    """None if nobody listens."""
    if not (manager := _listeners()):
        return None

    def report(step: Step, rows: int) -> None:
        span = manager.on_tool_start({"name": step.tool}, str(step.arguments), inputs=step.arguments, name=step.tool)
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


BRIEFLY = TracePolicy(process_inputs=_brief, process_outputs=_brief)
"""For a node: what it is shown and returns does not grow in the trace with the number of agents."""


def _listeners() -> CallbackManager | None:
    manager = (var_child_runnable_config.get() or {}).get("callbacks")
    return manager if isinstance(manager, CallbackManager) and manager.handlers else None


def _start_opentelemetry(stack: contextlib.ExitStack) -> None:
    try:
        from openinference.instrumentation.langchain import LangChainInstrumentor
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        logging.getLogger("tickgraph").warning("No spans go to the OTLP endpoint. First: %s", install_command("otel"))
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
