"""`PROVIDER:NAME`, through each provider's real package, against a server that is as strict as the provider."""

import json
import re
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from langchain.chat_models import init_chat_model
from langchain.chat_models.base import _BUILTIN_PROVIDERS
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage

import tickgraph
from support.models import (
    DONE,
    KEY,
    LOOK,
    PROCEDURE,
    at_first,
    attempts,
    desk,
    each_turn,
    orders_of,
    outcomes,
    places_holding,
)
from support.protocols import THOUGHT, TOKENS_IN, TOKENS_OUT, WAYS, Ollama, Providers
from support.runs import KILLED, cli, cli_here, column, committed, ended, saved, started
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models import clients, retrying
from tickgraph.runtime.models.providers import PROVIDERS, split_name
from tickgraph.runtime.models.scripted import Reply
from tickgraph.runtime.models.settings import ModelSettings
from tickgraph.viewer.replies import read_reply

OTHERS_KEY = "sk-of-another-provider-0123456789"


@pytest.fixture(params=WAYS)
def way(request, monkeypatch):
    """Its own variable holds `KEY`, and every other provider's holds another."""
    for each in WAYS.values():
        monkeypatch.setenv(each.variable, OTHERS_KEY)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", OTHERS_KEY)
    monkeypatch.setenv(WAYS[request.param].variable, KEY)
    monkeypatch.setattr(retrying, "FIRST_BACKOFF", 0.001)
    return WAYS[request.param]


def unpriced(seat=None, model=None, **changes):
    return desk(seat, {"name": None, "price": None, **(model or {})}, **changes)


def play(way, script=stand_in, scenario=None, out="run"):
    with Providers(script, key=KEY) as server:
        run = tickgraph.run(scenario or unpriced(), out=out, **way.options(server))
    assert server.refusals == []
    return run, server.requests


@pytest.mark.parametrize(
    ("name", "provider", "bare"),
    [
        ("gpt-4o", "openai", "gpt-4o"),
        ("llama3:8b", "openai", "llama3:8b"),
        ("mistral:7b", "openai", "mistral:7b"),
        ("deepseek-r1:8b", "openai", "deepseek-r1:8b"),
        ("deepseek:latest", "openai", "deepseek:latest"),
        ("cohere:35b-q4_K_M", "openai", "cohere:35b-q4_K_M"),
        ("anthropic/claude-x:beta", "openai", "anthropic/claude-x:beta"),
        ("ft:gpt-4o:acme::1", "openai", "ft:gpt-4o:acme::1"),
        ("deepseek:deepseek-chat", "deepseek", "deepseek-chat"),
        ("ollama:llama3:8b", "ollama", "llama3:8b"),
        ("ollama:qwen3", "ollama", "qwen3"),
        ("openai:anthropic:claude-x", "openai", "anthropic:claude-x"),
    ],
)
def test_a_prefix_names_a_provider_unless_the_name_is_plainly_an_ollama_tag(name, provider, bare):
    assert split_name(name) == (PROVIDERS[provider], bare)


def test_every_provider_that_langchain_knows_can_be_named():
    assert set(PROVIDERS) == set(_BUILTIN_PROVIDERS)


def test_a_turn_has_native_tools_its_price_its_reasoning_and_only_its_own_key(way):
    run, requests = play(way)

    assert outcomes() == [(tool, "ok") for tool in PROCEDURE]
    assert {(each.protocol, "tools" in each.shown) for each in requests} == {(way.protocol, True)}
    assert (run.model.input_tokens, run.model.output_tokens) == (5 * TOKENS_IN, 5 * TOKENS_OUT)
    assert run.model.cost_usd == (way.dollars and pytest.approx(5 * way.dollars))
    assert (run.model.attempts, run.model.fallbacks, run.warnings) == (5, [], [])
    thoughts = {read_reply(reply).reasoning for reply in column("run", "select reply from model_calls")}
    assert thoughts == {"" if way.protocol == "Chat" else THOUGHT}
    assert OTHERS_KEY not in json.dumps([each.headers for each in requests])
    assert tickgraph.verify("run").problems == []


@pytest.mark.parametrize("mode", ["json", "decide"])
def test_the_other_modes_send_their_schema_in_the_providers_form(way, mode):
    run, requests = play(way, scenario=unpriced(model={"mode": mode}))
    assert all("response_format" in each.shown and "tools" not in each.shown for each in requests)
    assert (run.model.failed_turns, run.model.fallbacks, len(orders_of())) == (0, [], 1)


def test_a_reply_with_nothing_but_reasoning_or_with_prose_is_repaired(way):
    play(way, at_first(Reply(), Reply(text="Hm."), DONE))
    assert [outcome for _, outcome in outcomes()] == ["invalid", "invalid", "ok"]


def test_each_request_is_one_attempt_in_the_journal_and_a_wait_is_kept(way):
    setbacks = Reply(status=500), Reply(status=429, headers={"Retry-After": "0.05"}), Reply(raw=b"<html>")
    _, requests = play(way, at_first(*setbacks, DONE))
    assert (len(requests), attempts()) == (4, ["error", "error", "error", "reply"])
    assert column("run", "select waited from model_calls")[1] == 0.05


def test_a_model_made_in_python_does_not_retry_behind_the_journal_either(way):
    with Providers(at_first(Reply(status=503), LOOK, DONE)) as server:
        model = init_chat_model(way.model, base_url=server.url + way.path)
        tickgraph.run(unpriced(), out="run", model=model)
    assert (len(server.requests), attempts()) == (3, ["error", "reply", "reply"])


@pytest.mark.parametrize(
    ("script", "key", "advice"),
    [
        (stand_in, "another", "does not accept the API key. Put the right one in {way.variable}"),
        (lambda _: Reply(status=404), KEY, "has no model"),
        (lambda _: Reply(raw=b'{"welcome": true}'), KEY, "is not an"),
    ],
    ids=["key", "name", "address"],
)
def test_what_would_fail_every_turn_stops_the_run_and_no_key_is_kept(way, script, key, advice):
    with Providers(script, key=key) as server, pytest.raises(tickgraph.RunError) as stopped:
        tickgraph.run(unpriced(), out="run", **way.options(server))
    assert advice.format(way=way) in str(stopped.value)
    assert (committed("run"), KEY in str(stopped.value), places_holding(KEY)) == (0, False, [])
    with pytest.raises(tickgraph.RunError, match="nothing is listening"):
        tickgraph.resume("run", base_url=_closed_address())


def _closed_address():
    with Providers() as server:
        return server.url


def test_a_tracer_is_not_shown_a_key_that_the_server_quotes(way):
    seen = []

    class Tracer(BaseCallbackHandler):
        def on_llm_error(self, error, **more):
            seen.append(f"{error} {error!r} {error.__cause__} {more}")

    with Providers(key="another") as server:
        settings = ModelSettings(name=way.model, base_url=server.url + way.path, api_key_env=way.variable)
        with pytest.raises(Exception, match=r"Incorrect API key: \[key\]"):
            clients.connect(settings).invoke([HumanMessage("Hi")], {"callbacks": [Tracer()]})
    assert [KEY in each for each in seen] == [False]


def test_a_reply_past_the_limit_is_an_invalid_step(way):
    play(way, at_first(Reply(text="x" * 5_000_000), DONE))
    assert [outcome for _, outcome in outcomes()] == ["invalid", "ok"]


def test_a_budget_holds(way):
    run, requests = play(way, scenario=unpriced(budget={"tokens": 2 * (TOKENS_IN + TOKENS_OUT)}))
    assert (run.status, len(requests)) == ("waiting", 2)


@pytest.mark.parametrize(
    ("name", "extra", "find", "expected"),
    [
        ("anthropic", {"top_k": 5}, lambda body: (body["top_k"], body["max_tokens"], body["temperature"]), 5),
        (
            "google",
            {"generationConfig": {"topK": 5}},
            lambda body: tuple(map(body["generationConfig"].get, ["topK", "maxOutputTokens", "temperature"])),
            5,
        ),
        (
            "ollama",
            {"options": {"num_ctx": 9_000}, "keep_alive": "1h"},
            lambda body: (body["keep_alive"], *map(body["options"].get, ["num_ctx", "num_predict", "temperature"])),
            "1h, 9000",
        ),
    ],
)
def test_the_settings_reach_the_provider_under_its_own_names(name, extra, find, expected):
    settings = {"extra_body": extra, "max_tokens": 77, "temperature": 0.5}
    with Providers(each_turn(DONE)) as server:
        tickgraph.run(unpriced(model=settings), model=WAYS[name].model, base_url=f"{server.url}/v1")
    assert ", ".join(map(str, find(server.requests[0].body))) == f"{expected}, 77, 0.5"


@pytest.mark.parametrize("field", ["maxOutputTokens", "candidateCount"])
def test_extra_body_cannot_lift_a_limit_under_geminis_names(field):
    with pytest.raises(tickgraph.InputError, match=field):
        tickgraph.run(desk(model={"extra_body": {"generationConfig": {field: 9}}}), base_url=_closed_address())


@pytest.mark.parametrize("name", ["gpt-5.6-terra", "gpt-6-astra", "o3-pro", "gpt-5.3-codex"])
@pytest.mark.parametrize(("prefix", "refused"), [("openai:", 0), ("", 1)])
def test_a_model_that_takes_tools_only_through_responses_gets_them_there(name, prefix, refused):
    with Providers(each_turn(LOOK, DONE)) as server:
        run = tickgraph.run(unpriced(), out="run", model=prefix + name, base_url=f"{server.url}/v1")
    assert [each.protocol for each in server.requests] == ["Chat"] * refused + ["Responses"] * 2
    assert (server.requests[-1].body["store"], "tools" in server.requests[-1].body) == (False, True)
    assert (run.model.failed_turns, run.model.fallbacks) == (0, [])


def test_an_effort_that_needs_the_responses_api_goes_there_in_its_form():
    scenario = unpriced(model={"extra_body": {"reasoning_effort": "low"}})
    with Providers(each_turn(DONE)) as server:
        tickgraph.run(scenario, model="gpt-5.4", base_url=f"{server.url}/v1")
    assert server.requests[-1].body["reasoning"] == {"effort": "low"}


def test_azure_gets_its_own_key_and_a_deployment(monkeypatch):
    for name, value in {"AZURE_OPENAI_API_KEY": KEY, "OPENAI_API_KEY": OTHERS_KEY, "OPENAI_API_VERSION": "1"}.items():
        monkeypatch.setenv(name, value)
    with Providers(key=KEY) as server:
        run = tickgraph.run(unpriced(), model="azure_openai:mine", base_url=server.url)
    assert (run.model.calls, server.refusals, OTHERS_KEY in str(server.requests)) == (5, [], False)


@pytest.mark.parametrize(
    ("model", "module", "advice"),
    [
        ("anthropic:x", "langchain_anthropic", r"pip install .*\[anthropic\]"),
        ("google_genai:x", "langchain_google_genai", r"pip install .*\[google\]"),
        ("ollama:x", "langchain_ollama", r"pip install .*\[ollama\]"),
        ("groq:x", "langchain_groq", "pip install langchain-groq"),
        ("bedrock_converse:x", "langchain_aws", "pip install langchain-aws"),
        ("anthropic:x", "nothing", "Set ANTHROPIC_API_KEY"),
        ("google_genai:x", "nothing", "Set GOOGLE_API_KEY"),
        ("azure_openai:x", "nothing", "AZURE_OPENAI_ENDPOINT"),
        ("gemini:gemini-3", "nothing", "--model google_genai:NAME"),
        ("anthropic:", "nothing", "No model is named"),
    ],
)
def test_what_is_missing_is_named_before_there_is_a_run(model, module, advice, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(tickgraph.InputError, match=advice):
        tickgraph.run(unpriced(), model=model)
    assert not Path("runs").exists()


def test_ollama_is_asked_for_a_context_that_holds_the_prompt_and_refuses_what_cannot_fit(monkeypatch):
    def asked(words):
        Path(f"{words}.yaml").write_text(json.dumps(unpriced({"count": 1, "prompt": "Hold still. " * words})))
        return tickgraph.run(f"{words}.yaml", model="ollama:llama3", base_url=server.url)

    with Providers(each_turn(DONE)) as server:
        asked(1_500)
        assert server.requests[0].shown["messages"][0]["content"].count("Hold still.") == 1_500
        monkeypatch.setattr(Ollama, "trained_context", 2_048)
        with pytest.raises(tickgraph.RunError, match="context length"):
            asked(1_501)


@pytest.mark.ci
def test_each_protocol_plays_a_run_a_sweep_and_an_exam_and_resumes_after_a_kill(way):
    scenario, doomed = saved(unpriced(ticks=2)), []

    def script(request):
        if doomed and len(server.requests) == 8:  # in the second turn, with this call in flight
            doomed.pop().kill()
            time.sleep(0.1)
        return stand_in(request)

    with Providers(script, key=KEY) as server:
        with started("run", scenario, "--out", "killed", *way.flags(server)) as process:
            doomed.append(process)
            assert ended(process).code == KILLED
        resumed = cli_here("resume", "killed", "--json").json
        times_asked = Counter(json.dumps(each.shown) for each in server.requests)
        sweep = cli("sweep", scenario, "--seeds", 1, "--set", "seed=7", "--workers", 1, "--json", *way.flags(server))
        exam = cli("exam", "--task", "read-news", "--seeds", 1, "--workers", 1, "--json", *way.flags(server))

    assert (sweep.code, exam.code, server.refusals) == (0, 0, []), sweep.err + exam.err
    assert (resumed["status"], resumed["digest"]) == ("completed", sweep.json["runs"][0]["digest"])
    assert list(times_asked.values()) == [1] * 7 + [2] + [1] * 2
    assert (resumed["model"]["calls"], resumed["model"]["unanswered"]) == (10, 1)
    assert (exam.json["failed_turns"], exam.json["fallbacks"], exam.json["model_calls"] > 0) == (0, [], True)
    assert exam.json["cost_usd"] == (way.dollars and pytest.approx(way.dollars * exam.json["model_calls"]))
    assert {each.protocol for each in server.requests} == {way.protocol}
    assert not re.search(KEY, sweep.out + exam.out)
