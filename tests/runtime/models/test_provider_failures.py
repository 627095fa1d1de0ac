"""What providers say when they do not answer, and what becomes of a request that has to be made another way."""

import csv
import json
import time
from pathlib import Path

import pytest

import tickgraph
from support.models import DONE, LOOK, at_first, attempts, completion, desk, each_turn, outcomes, play, steps
from support.protocols import WAYS, Providers
from support.providers import choice, native, stored_replies
from support.runs import cli_here, column, committed, saved
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models import retrying
from tickgraph.runtime.models.scripted import Reply, ScriptedServer
from tickgraph.viewer.replies import read_reply


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_BACKOFF", 0.001)


def error(status, headers=None, **fields):
    return Reply(status=status, headers=headers or {}, raw=json.dumps({"error": fields}).encode())


def fallbacks(result):
    return [(each.kind, each.calls) for each in result.fallbacks]


@pytest.mark.parametrize(
    ("way", "reply"),
    [
        ("chat", error(429, message="Check your plan.", type="insufficient_quota", code=None)),
        ("responses", error(429, message="Check your plan.", type="insufficient_quota", code=None)),
        ("anthropic", Reply(status=400, text="Your credit balance is too low to access the Anthropic API.")),
        ("anthropic", Reply(status=400, text="You have reached your specified API usage limits.")),
        ("google", error(429, code=429, message="Over quota.", details=[{"quotaId": "RequestsPerDayPerProject"}])),
        ("chat", error(402, code=402, message="This request requires more credits, or fewer max_tokens.")),
        ("chat", error(200, code=402, message="Add more.")),
        ("chat", error(403, code=403, message="Budget limit exceeded", metadata={"source": "guardrail"})),
    ],
)
def test_no_credit_stops_the_run_at_once_and_loses_no_turn(way, reply):
    with Providers(at_first(LOOK, reply, DONE)) as server:
        with pytest.raises(tickgraph.RunError, match="no credit left"):
            tickgraph.run(desk(), out="run", **WAYS[way].options(server))
        assert (attempts(), committed("run")) == (["reply", "error"], 0)
        resumed = tickgraph.resume("run")
    assert (resumed.model.failed_turns, len(server.requests), resumed.model.unanswered) == (0, 3, 0)


GEMINIS_LIMIT = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("way", "reply"),
    [
        ("chat", error(200, {"Retry-After": "0.06"}, code=429, message="Provider returned error")),
        ("chat", error(200, message="Rate limit exceeded", metadata={"retry_after_seconds": 0.06})),
        ("chat", error(402, {"Retry-After": "0.06"}, code=402, message="In-flight budget limit reached.")),
        ("chat", choice({}, "error", error={"code": 429, "message": "Busy.", "metadata": {"retry_after": 0.06}})),
        ("responses", error(200, {"Retry-After": "0.06"}, code="rate_limit_exceeded", message="Slow down.")),
        ("google", error(429, code=429, message=GEMINIS_LIMIT, details=[{"retryDelay": "0.06s"}])),
    ],
)
def test_a_rate_limit_in_any_form_is_waited_out_as_told(way, reply):
    with Providers(at_first(reply, reply, DONE)) as server:
        run = tickgraph.run(desk(model={"attempts": 1}), out="run", **WAYS[way].options(server))
    assert column("run", "select waited from model_calls") == [0.06, 0.06, None]
    assert (outcomes(), run.model.unanswered) == ([("write_event", "ok")], 0)


def test_a_rate_limit_that_gives_the_time_of_its_reset_is_not_waited_out_for_hours():
    headers = {"X-RateLimit-Reset": str(int((time.time() + 7_300) * 1_000))}
    with pytest.raises(tickgraph.RunError, match=r"for 7,[23]\d\d s. Resume later"):
        play(lambda _: error(200, code=429, message="Too fast.", metadata={"headers": headers}))


def test_geminis_400_for_a_bad_key_is_taken_for_that():
    reply = error(400, code=400, message="API key not valid. Please pass a valid API key.")
    with Providers(at_first(LOOK, reply)) as server, pytest.raises(tickgraph.RunError, match="accept the API key"):
        tickgraph.run(desk(), **WAYS["google"].options(server))


@pytest.mark.parametrize(
    "reply",
    [
        error(403, code=403, message="Refused.", metadata={"reasons": ["fraud"], "flagged_input": "buy"}),
        error(400, code="content_filter", message="Refused."),
    ],
)
def test_a_moderators_refusal_is_a_refused_step_that_costs_nothing(reply):
    run, _ = play(at_first(reply, DONE))
    assert [outcome for _, outcome in outcomes()] == ["invalid", "ok"]
    assert "filter refused the request" in steps()[0].error
    assert column("run", "select cost_usd > 0 from model_calls") == [0, 1]
    assert (run.model.failed_turns, tickgraph.verify("run").problems) == (0, [])


def test_no_tool_has_a_bound_that_json_cannot_hold_and_the_gateway_still_checks_it():
    _, requests = play(each_turn(Reply([("cancel_order", {"order_id": 2**63})]), DONE))
    (cancel,) = [tool["function"] for tool in requests[0]["tools"] if tool["function"]["name"] == "cancel_order"]
    assert {"minimum", "exclusiveMaximum"} & set(cancel["parameters"]["properties"]["order_id"]) == {"minimum"}
    assert outcomes()[0] == ("cancel_order", "invalid")


@pytest.mark.parametrize(
    "complaint",
    [
        "tools.5.custom.input_schema: int too big to convert",
        "Unknown name \"const\" at 'tools[0].function_declarations[1].parameters'",
        "Function call is missing a thought_signature. This is required for tools to work correctly.",
    ],
)
def test_a_complaint_about_one_tool_is_not_taken_for_a_lack_of_tools(complaint):
    with pytest.raises(tickgraph.RunError, match="rejects the first request"):
        play(lambda request: Reply(status=400, text=complaint) if "tools" in request else stand_in(request))


def without_tools(request):
    return Reply(status=400, text="gemma does not support tools") if "tools" in request else DONE


def test_a_change_to_json_mode_is_stored_and_shown_by_a_run_and_its_fork():
    run, _ = play(without_tools, desk(ticks=2))
    assert fallbacks(run.model) == fallbacks(tickgraph.fork("run", at=1).model) == [("json_mode", 2)]
    assert "scripted was asked in JSON mode for 2 calls" in cli_here("status", "run").out
    assert play(without_tools, desk(model={"mode": "json"}), out="chosen")[0].model.fallbacks == []


@pytest.mark.ci
def test_a_change_to_json_mode_shows_in_a_sweep_and_an_exam():
    with ScriptedServer(without_tools) as server:
        flags = ["--seeds", 1, "--workers", 1, "--model", "m", "--base-url", server.url]
        sweep = cli_here("sweep", saved(desk()), "--out", "sweep", *flags)
        exam = cli_here("exam", "--task", "read-news", "--out", "exam", *flags)
    assert all("m was asked in JSON mode" in " ".join(each.out.split()) for each in (sweep, exam))
    assert [row["fallbacks"] for row in csv.DictReader(Path("sweep/results.csv").read_text().splitlines())] == [
        "json_mode"
    ]
    stored = json.loads(Path("exam/exam.json").read_text())
    assert stored["fallbacks"] == [{"model": "m", "kind": "json_mode", "calls": stored["model_calls"]}]


@pytest.mark.parametrize(
    "complaint",
    [
        "This model's maximum context length is 8192 tokens. However, you requested 9442 tokens (1250 in the "
        "messages, {limit} in the completion).",
        "'max_tokens' or 'max_completion_tokens' is too large: {limit}. This model's maximum context length is 8192.",
        "max_tokens: {limit} > 4096, which is the maximum allowed number of output tokens",
        "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 1250 `inputs` tokens and {limit} `max_new_tokens`",
    ],
)
def test_a_limit_on_the_reply_that_leaves_no_room_is_lowered_once(complaint):
    def script(request):
        limit = request["max_tokens"]
        return Reply(status=400, text=complaint.format(limit=limit)) if limit > 6_000 else stand_in(request)

    run, requests = play(script, desk(model={"max_tokens": 8_192, "attempts": 1}))
    assert [request["max_tokens"] for request in requests] == [8_192] + [4_096] * 5
    assert (run.model.failed_turns, fallbacks(run.model)) == (0, [("shorter_reply", 5)])
    assert tickgraph.verify("run").problems == []


def test_a_prompt_that_no_lower_limit_makes_fit_ends_the_search():
    with pytest.raises(tickgraph.RunError, match="rejects the first request"):
        play(lambda _: Reply(status=400, text="The prompt and max_tokens exceed the context length."))
    assert attempts() == ["error"] * 3


def from_ollama(prompt_tokens, name="write_event", arguments=None):
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 5, "total_tokens": prompt_tokens + 5}
    call = native(name, {"text": "done"} if arguments is None else arguments)
    return completion({"tool_calls": [call]}, usage=usage, system_fingerprint="fp_ollama")


@pytest.mark.parametrize(
    ("words", "counts", "cut"),
    [(1_600, [2_050], 1), (1_600, [5_500], 0), (900, [4_000, 3_900], 1), (900, [3_700, 3_900], 0)],
    ids=["cut", "whole", "a message dropped", "none dropped"],
)
def test_a_prompt_that_ollama_has_cut_at_its_compatible_address_is_reported(words, counts, cut):
    replies = [*(from_ollama(count, "query_position", {}) for count in counts[:-1]), from_ollama(counts[-1])]
    run, _ = play(each_turn(*replies), desk({"prompt": "Hold still. " * words}))
    assert fallbacks(run.model) == [("prompt_cut", 1)] * cut
    assert ["OLLAMA_CONTEXT_LENGTH" in warning for warning in run.warnings] == [True] * cut


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning", "reasoning_text", "thinking"])
@pytest.mark.parametrize("mode", ["tools", "json"])
def test_the_reasoning_of_every_reply_in_a_turn_is_stored_shown_and_sent_back(field, mode):
    written = {"content": json.dumps({"call": {"tool": "read_market_state", "arguments": {}}})}
    said = [
        choice({field: "One.", "content": "I wonder."}),
        choice({field: "Two."}, "length"),
        choice({field: "Three.", **written}),
        choice({field: "Four.", "tool_calls": [native("query_position", {})]}),
    ]
    _, requests = play(each_turn(*said, DONE), desk(model={"mode": mode}))

    thoughts = ["One.", "Two.", "Three.", "Four."]
    assert [each.get(field) for each in requests[-1]["messages"] if each["role"] == "assistant"] == thoughts
    assert [read_reply(json.dumps(each)).reasoning for each in stored_replies()[:4]] == thoughts


def test_a_server_that_refuses_its_own_reasoning_is_asked_without_it():
    def script(request):
        if any("reasoning" in message for message in request["messages"]):
            return Reply(status=400, text="'messages.2': property 'reasoning' is unsupported")
        return each_turn(choice({"reasoning": "Hm.", "tool_calls": [native("query_position", {})]}), DONE)(request)

    play(script)
    assert outcomes() == [("query_position", "ok"), ("write_event", "ok")]
