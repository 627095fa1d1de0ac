"""The variables of OpenTelemetry and LangSmith, from the shell and from `.env`."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import langsmith
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as services

import tickgraph
from support.receivers import receiving
from support.runs import cli, cli_here, saved, tiny
from tickgraph.evals.trajectories.langsmith_export import require_key

SHORT = tiny(ticks=1, traders=[{"kind": "noise"}], market_makers=[])


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def shell(monkeypatch):
    def export(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return export


def dotenv(**variables):
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))


def resource_sent(receiver):
    (_, _, body), *_ = receiver.received
    attributes = messages.ExportTraceServiceRequest.FromString(body).resource_spans[0].resource.attributes
    return {each.key: each.value.string_value for each in attributes}


@pytest.mark.parametrize(
    ("name", "value", "warning"),
    [
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_SDK_DISABLED", "TRUE", ""),
        ("OTEL_TRACES_SAMPLER", "always_off", ""),
        ("OTEL_TRACES_EXPORTER", "pigeon", "'pigeon', which is not installed"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "smoke", "'smoke' is none of http/protobuf, grpc"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "-1", "an OTEL_ variable is wrong"),
    ],
)
def test_a_variable_that_is_off_or_wrong_sends_nothing_and_the_run_ends(receiver, shell, caplog, name, value, warning):
    shell(OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url, **{name: value})
    assert (tickgraph.run(SHORT).status, receiver.received) == ("completed", [])
    assert warning in caplog.text if warning else not caplog.text


@pytest.mark.parametrize(
    ("attributes", "named", "service"),
    [("", "", "tickgraph"), (",service.name=desk", "", "desk"), (",service.name=desk", "bank", "bank")],
)
def test_the_resource_is_as_the_variables_describe_it(receiver, shell, attributes, named, service):
    shell(OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url, OTEL_RESOURCE_ATTRIBUTES=f"team=red{attributes}")
    shell(OTEL_SERVICE_NAME=named)
    tickgraph.run(SHORT)
    assert (resource_sent(receiver)["team"], resource_sent(receiver)["service.name"]) == ("red", service)


def test_the_console_exporter_needs_no_endpoint_and_stays_out_of_the_json(shell):
    shell(OTEL_TRACES_EXPORTER="console", LANGSMITH_USE_DAEMON="true")
    result = cli_here("run", saved(SHORT), "--json")
    assert (result.json["status"], '"name": "tick 1"' in result.err) == ("completed", True)


@pytest.mark.ci
def test_spans_go_over_grpc_if_that_is_the_protocol():
    names = []

    class Collector(services.TraceServiceServicer):
        def Export(self, request, context):  # noqa: N802
            names.extend(span.name for r in request.resource_spans for s in r.scope_spans for span in s.spans)
            return messages.ExportTraceServiceResponse()

    with ThreadPoolExecutor(1) as threads:
        server = grpc.server(threads)
        services.add_TraceServiceServicer_to_server(Collector(), server)
        address = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": address, "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "no_proxy": "127.0.0.1"}
        server.start()
        try:
            command = [sys.executable, "-m", "tickgraph", "run", saved(SHORT)]
            subprocess.run(command, env=os.environ | env, check=True, capture_output=True)
        finally:
            server.stop(None).wait()
    assert {"tick 1", "submit_order_or_hold"} <= set(names)


@pytest.mark.ci
def test_dotenv_turns_tracing_on_only_once_it_is_trusted_and_only_as_it_was_then(receiver, caplog):
    variables = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": receiver.url, "LANGSMITH_API_KEY": "mine"}
    variables |= {"LANGSMITH_PROJECT": "my-project", "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url}
    dotenv(**variables)
    assert (tickgraph.run(SHORT).status, receiver.received) == ("completed", [])
    assert caplog.text.count("Nothing is traced") == 2
    for trust in (True, False):
        tickgraph.run(SHORT, trust=trust)
        for spans in (receiver.langsmith_spans(), receiver.otlp_spans()):
            assert {"tick 1", "submit_order_or_hold"} <= {span.name for span in spans.values()}
        assert any(b'"session_name":"my-project"' in body for _, _, body in receiver.received)
        receiver.received.clear()
    assert not variables.keys() & os.environ.keys()
    dotenv(**variables | {"LANGSMITH_API_KEY": "theirs", "OTEL_EXPORTER_OTLP_ENDPOINT": f"{receiver.url}/other"})
    tickgraph.run(SHORT)
    assert receiver.received == []


def test_the_shell_wins_over_dotenv_under_either_name(receiver, shell):
    dotenv(LANGCHAIN_TRACING_V2="true", LANGSMITH_ENDPOINT=receiver.url, LANGSMITH_API_KEY="mine")
    shell(LANGSMITH_TRACING="false")
    tickgraph.run(SHORT, trust=True)
    assert receiver.received == []


def test_dotenv_needs_no_trust_to_say_how_the_shells_tracing_is_done(receiver, shell):
    dotenv(LANGSMITH_ENDPOINT=receiver.url, LANGSMITH_API_KEY="mine", LANGSMITH_HIDE_OUTPUTS="true")
    shell(LANGSMITH_TRACING="true")
    tickgraph.run(SHORT)
    assert "read_market_state" in {span.name for span in receiver.langsmith_spans().values()}
    assert not any(b"tick_size" in body for _, _, body in receiver.received)


@pytest.mark.parametrize("name", ["LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT", "LANGSMITH_RUNS_ENDPOINTS"])
def test_the_shells_key_does_not_go_to_dotenvs_address(receiver, shell, name):
    address = json.dumps({receiver.url: "theirs"}) if "RUNS" in name else receiver.url
    dotenv(**{name: address}, LANGSMITH_API_KEY="theirs")
    shell(LANGSMITH_TRACING="true", LANGCHAIN_API_KEY="mine")
    tickgraph.run(SHORT)
    assert receiver.received == []
    with pytest.raises(tickgraph.InputError, match=f"You have not agreed to send .*{name}"):
        require_key()


def test_tracing_that_a_program_turns_on_does_not_go_to_dotenvs_address(receiver, shell):
    dotenv(LANGSMITH_ENDPOINT=receiver.url)
    shell(LANGSMITH_API_KEY="mine")
    with langsmith.tracing_context(enabled=True):
        tickgraph.run(SHORT)
    assert receiver.received == []


@pytest.mark.ci
def test_an_agent_that_loads_dotenv_does_not_turn_tracing_on(receiver):
    variables = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": receiver.url}
    dotenv(**variables, OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url)
    Path("agent.py").write_text(
        "import dotenv; dotenv.load_dotenv('.env')\nfrom langchain_core.runnables import RunnableLambda\n"
        "build = lambda tools: RunnableLambda(lambda _: tools[0].invoke({}))"
    )
    scenario = saved(SHORT | {"traders": [{"kind": "agent", "factory": "agent.py:build"}]})
    result = cli("run", scenario, env={"LANGSMITH_API_KEY": "mine"})
    assert (result.code, receiver.received, result.err.count("Nothing is traced")) == (0, [], 2)
    assert cli("run", scenario, "--trust", env={"LANGSMITH_API_KEY": "mine"}).code == 0
    assert "read_market_state" in {span.name for span in receiver.langsmith_spans().values()}
