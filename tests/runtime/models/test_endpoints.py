"""Endpoints that refuse, throttle, break, or speak a dialect."""

import json
import time

import pytest

import tickgraph
from support.models import (
    DONE,
    KEY,
    LOOK,
    PROCEDURE,
    at_first,
    attempts,
    completion,
    desk,
    each_turn,
    events,
    outcomes,
    play,
    steps,
)
from support.runs import artifact, column, committed, query
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models import retrying
from tickgraph.runtime.models.scripted import Reply, ScriptedServer


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_BACKOFF", 0.01)


def assert_stopped_and_resumable():
    assert (tickgraph.status("run").status, committed("run")) == ("failed", 0)
    with ScriptedServer(each_turn(DONE)) as server:
        resumed = tickgraph.resume("run", base_url=server.url)
    assert (resumed.status, resumed.model.failed_turns) == ("completed", 0)


def test_a_wrong_key_stops_the_run_and_the_right_one_resumes_it(monkeypatch):
    with ScriptedServer(stand_in, key=KEY) as server:
        monkeypatch.setenv("OPENAI_API_KEY", "sk-mistyped-0123456789")
        with pytest.raises(tickgraph.RunError, match=r"does not accept the API key.*OPENAI_API_KEY"):
            tickgraph.run(desk(), out="run", base_url=server.url)
        assert (len(server.requests), committed("run")) == (1, 0)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        assert tickgraph.resume("run").status == "completed"
    assert outcomes() == [(tool, "ok") for tool in PROCEDURE]


def test_an_unknown_model_stops_the_run_and_its_name_can_be_corrected():
    def script(request):
        return DONE if request["model"] == "right" else Reply(status=404, text="model not found")

    with ScriptedServer(script) as server:
        with pytest.raises(tickgraph.RunError, match="has no model 'wrong'"):
            tickgraph.run(desk(), out="run", model="wrong", base_url=server.url)
        assert tickgraph.resume("run", model="right").status == "completed"
    assert [request["model"] for request in server.requests] == ["wrong", "right"]
    assert tickgraph.verify("run").ok


def test_nothing_listening_stops_the_run():
    with ScriptedServer(stand_in) as gone:
        pass
    with pytest.raises(tickgraph.RunError, match="nothing is listening"):
        tickgraph.run(desk(), out="run", base_url=gone.url)
    assert attempts() == ["error"]
    assert_stopped_and_resumable()


@pytest.mark.parametrize(
    ("reply", "advice", "requests"),
    [
        (Reply(status=429, text="insufficient_quota"), "no credit left", 1),
        (Reply(status=429, headers={"Retry-After": "86400"}), "for 86,400 s. Resume later", 1),
        (Reply(status=429), "still limiting the rate", 10),
        (Reply(status=400, text="no thanks"), "rejects the first request", 1),
        (Reply(raw=b"<html>Welcome</html>"), "not an OpenAI-compatible address", 4),
    ],
)
def test_what_no_retry_can_mend_stops_the_run_and_says_why(reply, advice, requests, monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_BACKOFF", 0.0001)
    with pytest.raises(tickgraph.RunError, match=advice):
        play(lambda request: reply)
    assert attempts() == ["error"] * requests
    assert_stopped_and_resumable()


def test_an_endpoint_that_stays_down_does_not_give_a_run_of_holds():
    with pytest.raises(tickgraph.RunError, match="5 calls in a row"):
        play(lambda request: Reply(status=500), desk(model={"attempts": 1}, ticks=20))
    assert committed("run") == 4


@pytest.mark.parametrize("header", [{"Retry-After": "0.4"}, {"retry-after-ms": "400"}])
def test_a_429_is_waited_out_as_told_and_the_wait_is_shown(header, caplog):
    arrivals, script = [], at_first(Reply(status=429, text="slow down", headers=header), DONE)
    run, _ = play(lambda request: arrivals.append(time.monotonic()) or script(request))

    assert arrivals[1] - arrivals[0] >= 0.4
    assert "HTTP 429: slow down. Waiting 0.4 s" in caplog.text
    assert query("run", "select outcome, waited from model_calls") == [("error", 0.4), ("reply", None)]
    assert (run.status, run.model.failed_turns) == ("completed", 0)


def test_each_retry_is_one_request_and_one_row_after_a_longer_wait():
    setbacks = Reply(status=503), Reply(text="half", cut=True), Reply(raw=b'{"error": "overloaded"}')
    run, requests = play(at_first(*setbacks, DONE))

    assert (len(requests), attempts()) == (4, ["error", "error", "error", "reply"])
    first, second, third = column("run", "select waited from model_calls where outcome = 'error'")
    assert first < second < third
    assert sum(artifact("run", "cost.json")["waste"]["attempts_without_reply"].values()) == 3
    assert run.model.failed_turns == 0


def test_a_call_that_times_out_fails_its_turn_and_replays_as_failed():
    run, _ = play(at_first(Reply(delay=60), DONE), desk(model={"timeout": 1.5, "attempts": 1}, ticks=2))

    assert attempts() == ["gave_up", "reply"]
    (failure,) = events("turn_failed")
    assert (failure["tick"], failure["agent"], run.model.failed_turns) == (1, "llm", 1)
    assert "gave no reply" in failure["cause"]
    assert tickgraph.verify("run").problems == []


def test_calls_run_together_up_to_the_limit():
    flying, seen = [], []

    def script(request):
        flying.append(1)
        deadline = time.monotonic() + 20
        while len(flying) < 3 and 3 not in seen and time.monotonic() < deadline:
            time.sleep(0.005)
        time.sleep(0.1)
        seen.append(len(flying))
        flying.pop()
        return DONE

    play(script, desk({"count": 7}, {"concurrency": 3}))
    assert (len(seen), max(seen)) == (7, 3)


@pytest.mark.parametrize(
    ("parameter", "settings", "complaint"),
    [
        ("tools", {}, "registry.ollama.ai/library/gemma does not support tools"),
        ("tools", {}, '"auto" tool choice requires --enable-auto-tool-choice'),
        ("temperature", {"temperature": 0.2}, "Unsupported value: 'temperature' does not support 0.2"),
        ("response_format", {"mode": "json"}, "response_format of type json_schema is unavailable"),
        ("max_tokens", {}, "Unsupported parameter: 'max_tokens'"),
    ],
)
def test_a_rejected_parameter_is_left_out_from_then_on(parameter, settings, complaint, caplog):
    def script(request):
        return Reply(status=400, text=complaint) if parameter in request else stand_in(request)

    _, requests = play(script, desk(model=settings))

    assert [parameter in request for request in requests] == [True] + [False] * 5
    assert outcomes() == [(tool, "ok") for tool in PROCEDURE]
    assert f"rejects `{parameter}`" in caplog.text
    assert tickgraph.verify("run").ok


def test_a_prompt_too_long_for_the_model_fails_only_its_turn():
    full = Reply(status=400, text="the request exceeds the available context size")
    run, _ = play(at_first(LOOK, full, DONE), desk(ticks=2))
    assert (run.status, run.model.failed_turns) == ("completed", 1)
    assert "context size" in events("turn_failed")[0]["cause"]


def test_calls_with_no_id_and_arguments_that_are_not_text_are_understood():
    calls = [
        {"function": {"name": "read_market_state", "arguments": ""}},
        {"id": "same", "function": {"name": "query_position", "arguments": "null"}},
        {"id": "same", "function": {"name": "calculate_risk", "arguments": {"side": "hold"}}},
    ]
    _, requests = play(at_first(completion({"content": None, "tool_calls": calls}), DONE))

    assert [step.outcome.value for step in steps()] == ["ok"] * 4
    _, _, reply, *results = requests[1]["messages"]
    ids = [call["id"] for call in reply["tool_calls"]]
    assert len(set(ids)) == 3
    assert [result["tool_call_id"] for result in results] == ids


def test_reasoning_and_signatures_are_sent_back_within_the_turn():
    signature = {"google": {"thought_signature": "abc"}}
    call = {"id": "1", "function": {"name": "query_position", "arguments": "{}"}, "extra_content": signature}
    _, requests = play(at_first(completion({"reasoning_content": "hmm", "tool_calls": [call]}), DONE))

    sent = requests[1]["messages"][2]
    assert (sent["reasoning_content"], sent["tool_calls"][0]["extra_content"]) == ("hmm", signature)


def test_broken_json_is_never_sent_back_to_the_server():
    _, requests = play(each_turn(Reply([("calculate risk!", '{"side": "bu')]), DONE))
    (call,) = requests[1]["messages"][2]["tool_calls"]
    assert (call["function"]["name"], json.loads(call["function"]["arguments"])) == ("calculate_risk_", {})
