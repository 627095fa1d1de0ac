"""Sets up OpenTelemetry as its `OTEL_` variables ask. The SDK itself reads those of samplers, batches and exporters."""

import contextlib
import logging
import os
import sys
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from ..checkpoints.errors import install_command

if TYPE_CHECKING:
    from opentelemetry.sdk.trace.export import SpanExporter

ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
_BY_PROTOCOL = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc", "http/json": "otlp_json_http"}
_IN_THE_EXTRA = ("otlp_proto_http", "otlp_proto_grpc")

log = logging.getLogger("tickgraph")


def exporters_named(variables: Mapping[str, str]) -> list[str]:
    """Return the exporters that the variables ask for. Unlike in the SDK, there is none unless they ask."""
    if _first(variables, "OTEL_SDK_DISABLED").lower() == "true":
        return []
    named = _first(variables, "OTEL_TRACES_EXPORTER") or ("otlp" if _first(variables, *ENDPOINTS) else "")
    names = [name for name in dict.fromkeys(map(str.strip, named.lower().split(","))) if name]
    return [] if "none" in names else names


def start(stack: contextlib.ExitStack) -> None:
    """Export LangChain's spans until the stack closes, if the environment asks. A bad setting only gives a warning."""
    if not (names := exporters_named(os.environ)):
        return
    try:
        from openinference.instrumentation.langchain import LangChainInstrumentor
        from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        log.warning("No spans go to the OTLP endpoint. First: %s", install_command("otel"))
        return
    instrumentor = LangChainInstrumentor()  # type: ignore[no-untyped-call]
    if instrumentor.is_instrumented_by_opentelemetry:  # the caller has its own set-up
        return
    is_named = OTELResourceDetector().detect().attributes.get(SERVICE_NAME)
    try:
        if not (exporters := [exporter for name in names if (exporter := _exporter(name))]):
            return
        provider = TracerProvider(resource=Resource.create({} if is_named else {SERVICE_NAME: "tickgraph"}))
        stack.callback(provider.shutdown)
        for exporter in exporters:
            provider.add_span_processor(BatchSpanProcessor(exporter))
    except Exception as error:  # noqa: BLE001 - each exporter has its own errors, and none should stop a run
        log.warning("No spans are exported, since an OTEL_ variable is wrong: %.200s", error)
        return
    instrumentor.instrument(tracer_provider=provider)
    stack.callback(instrumentor.uninstrument)


def _exporter(name: str) -> "SpanExporter | None":
    if name == "otlp":
        protocol = _first(os.environ, *_PROTOCOLS).lower() or "http/protobuf"
        if protocol not in _BY_PROTOCOL:
            raise ValueError(f"the protocol {protocol!r} is none of {', '.join(_BY_PROTOCOL)}")
        name = _BY_PROTOCOL[protocol]
    for found in entry_points(group="opentelemetry_traces_exporter", name=name):
        # The console's default is the standard output of import time, which may be that of --json.
        exporter: SpanExporter = found.load()(**({"out": sys.stdout} if name == "console" else {}))
        return exporter
    fix = f"First: {install_command('otel')}" if name in _IN_THE_EXTRA else "Install its package, or choose another."
    log.warning("No spans go to the OpenTelemetry exporter %.60r, which is not installed. %s", name, fix)
    return None


def _first(variables: Mapping[str, str], *names: str) -> str:
    return next(filter(None, (variables.get(name, "").strip() for name in names)), "")
