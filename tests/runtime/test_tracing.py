import socket
from collections import Counter

import pytest

import tickgraph
from support.receivers import receiving
from support.runs import cli, saved, tiny
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import ScriptedServer

PROCEDURE = ["read_market_state", "query_position", "calculate_risk", "submit_order_or_hold", "write_event"]
KEY = "sk-a-key-that-no-trace-may-hold-0123456789"


def exporting_to(url):
    langsmith = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": url, "LANGSMITH_API_KEY": "unused"}
    return langsmith | {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_EXPORTER_OTLP_TIMEOUT": "2"}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced")
    traders = [{"kind": "noise", "count": 2_000}, {"kind": "model", "name": "ada"}]
    scenario = saved(tiny(ticks=2, traders=traders, market_makers=[]), folder / "scenario.yaml")
    with receiving() as receiver, ScriptedServer(stand_in) as server:
        model = ("--model", "scripted", "--base-url", server.url)
        assert cli("run", scenario, *model, "--out", folder / "desk", env=exporting_to(receiver.url)).code == 0
    return receiver


@pytest.fixture(params=["langsmith", "otlp"])
def spans(request, exported):
    return getattr(exported, f"{request.param}_spans")()


def lineage(spans, span):
    return (*(lineage(spans, spans[span.parent]) if span.parent else ()), span.name)


@pytest.mark.ci
def test_model_and_tool_runs_nest_in_their_agent_node_and_tick(spans):
    lineages = Counter(lineage(spans, span) for span in spans.values() if span.kind in ("llm", "tool"))
    expected = Counter()
    for tick in ("tick 1", "tick 2"):
        expected[tick, "traders", "ada", "CompatibleChatOpenAI"] = 5
        expected.update((tick, "traders", agent, tool) for agent in ("ada", "noise") for tool in PROCEDURE)
    assert lineages == expected
    assert {("tick 1", "risk_gate"), ("tick 2", "exchange")} < {lineage(spans, span) for span in spans.values()}


def test_spans_are_tagged_with_run_tick_and_agent_and_grouped_by_run(spans):
    assert len({span.metadata["session_id"] for span in spans.values()}) == 1
    for span in (span for span in spans.values() if span.kind in ("llm", "tool")):
        tick, _, agent, _ = lineage(spans, span)
        assert [span.metadata[key] for key in ("run", "tick", "agent")] == ["desk", int(tick[-1]), agent]


def test_two_thousand_rule_agents_do_not_flood_the_receiver(spans):
    assert len(spans) < 80
    assert max(span.size for span in spans.values()) < 30_000


@pytest.mark.ci
def test_a_key_that_a_server_quotes_back_reaches_no_trace():
    scenario = saved(tiny(ticks=1, traders=[{"kind": "model"}]))
    with receiving() as receiver, ScriptedServer(stand_in, key="another") as server:
        env = exporting_to(receiver.url) | {"OPENAI_API_KEY": KEY}
        assert cli("run", scenario, "--model", "scripted", "--base-url", server.url, env=env).code == 1
    errors = {path for path, _, body in receiver.received if b"Incorrect API key" in body}
    assert errors == {"/runs/multipart", "/v1/traces"}
    assert not any(KEY.encode() in body for _, _, body in receiver.received)


@pytest.mark.ci
def test_a_run_completes_when_nothing_listens_for_its_traces():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        traced = cli("run", saved(tiny()), "--json", env=exporting_to(f"http://127.0.0.1:{closed.getsockname()[1]}"))
    assert (traced.code, traced.json["digest"]) == (0, tickgraph.run(tiny()).digest)
    assert traced.err.count("Traces are not reaching LangSmith") == 1


@pytest.mark.ci
def test_a_replay_exports_nothing():
    tickgraph.run(tiny(), out="run")
    with receiving() as receiver:
        assert cli("verify", "run", env=exporting_to(receiver.url)).code == 0
    assert receiver.received == []
