"""How a run finds its model and key, and that the key stays out of its folder."""

import os
from pathlib import Path

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

import tickgraph
from support.models import DONE, KEY, at_first, desk, each_turn, outcomes, places_holding, play
from support.runs import cli, cli_here, column, saved, shock, tamper
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

REAL = {name: os.environ.get(f"TICKGRAPH_TEST_{name}") for name in ("MODEL", "BASE_URL", "API_KEY")}
UNNAMED = desk(model={"name": None})


@pytest.fixture
def server():
    with ScriptedServer(each_turn(DONE), key=KEY) as server:
        yield server


def names_asked(server):
    return [request["model"] for request in server.requests]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_dotenv_file_is_enough(server, encoding, newline):
    text = f'OPENAI_MODEL=from-file\nexport OPENAI_BASE_URL={server.url}/  # mine\nOPENAI_API_KEY = "{KEY}"\n'
    Path(".env").write_text(text, encoding=encoding, newline=newline)
    assert tickgraph.run(UNNAMED).status == "completed"
    assert names_asked(server) == ["from-file"]
    assert "OPENAI_API_KEY" not in os.environ


def test_a_flag_beats_the_scenario_which_beats_the_environment_which_beats_the_file(server, monkeypatch):
    Path(".env").write_text("OPENAI_MODEL=file\nOPENAI_API_KEY=sk-stale-0123456789\n")
    for name, value in {"MODEL": "environment", "BASE_URL": server.url, "API_KEY": KEY}.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    tickgraph.run(UNNAMED)
    tickgraph.run(desk())
    assert cli_here("run", saved(desk()), "--model", "flag").code == 0
    assert names_asked(server) == ["environment", "scripted", "flag"]


def test_a_resume_asks_the_flags_endpoint_else_the_runs_own_and_not_the_environments(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    tickgraph.run(desk(ticks=3, events=[shock(2), shock(3)]), out="run", base_url=server.url)
    with ScriptedServer(each_turn(DONE)) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        tickgraph.approve("run")
        assert (len(server.requests), len(other.requests)) == (2, 0)
        tickgraph.approve("run", base_url=other.url)
        assert (len(server.requests), len(other.requests)) == (2, 1)


def test_a_model_that_has_answered_cannot_be_swapped():
    play(each_turn(DONE), desk(ticks=2, events=[shock(2)]))
    with pytest.raises(tickgraph.InputError, match="cannot change"):
        tickgraph.resume("run", model="another")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["normal", "--model", "m"], "llm-desk"),
        (["llm-desk"], "--model NAME"),
        (["llm-desk", "--model", "m"], "OPENAI_API_KEY"),
        (["llm-desk", "--model", "m", "--base-url", "127.0.0.1/v1"], "expected an address"),
        (["llm-desk", "--model", "m", "--base-url", f"http://me:{KEY}@127.0.0.1/v1"], "no password"),
        (["llm-desk", "--set", f"model.base_url=http://127.0.0.1/v1?key={KEY}"], "no password"),
    ],
)
def test_what_is_missing_is_refused_before_there_is_a_run(arguments, advice):
    result = cli_here("run", *arguments)
    assert (result.code, Path("runs").exists()) == (2, False)
    assert advice in " ".join(result.err.split())


def test_a_chat_model_made_in_python_is_used_and_its_key_not_stored(server):
    model = ChatOpenAI(model="mine", base_url=server.url, api_key=KEY, temperature=0.3)
    assert tickgraph.run(desk(), out="run", model=model).status == "completed"
    assert [(request["model"], request["temperature"]) for request in server.requests] == [("mine", 0.3)]
    assert places_holding(KEY) == []


def test_a_chat_model_made_in_python_does_not_retry_behind_the_journal():
    with ScriptedServer(at_first(Reply(status=500), DONE)) as server:
        tickgraph.run(desk(), out="run", model=ChatOpenAI(model="mine", base_url=server.url, api_key=KEY))
    assert column("run", "select outcome from model_calls") == ["error", "reply"]


def test_a_chat_model_with_no_tool_calling_works_and_must_be_passed_again():
    call = '{"call": {"tool": "write_event", "arguments": {"text": "hi"}}}'
    model = GenericFakeChatModel(messages=iter([AIMessage(call), AIMessage(call)]))
    tickgraph.run(desk(ticks=2, events=[shock(2)]), out="run", model=model)

    with pytest.raises(tickgraph.InputError, match="made in Python"):
        tickgraph.approve("run")
    assert tickgraph.approve("run", model=model).status == "completed"
    assert outcomes(2) == [("write_event", "ok")]
    assert tickgraph.verify("run").ok


def test_verify_needs_no_key_and_no_server_and_notices_a_changed_or_missing_reply(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    roles = {"news": {"model": "default"}, "narrative": {"model": "default"}}
    with ScriptedServer(stand_in, key=KEY) as server:
        run = tickgraph.run(desk(ticks=3, events=[shock(2)], **roles), out="run", base_url=server.url, approve="all")
        asked = len(server.requests)
        monkeypatch.delenv("OPENAI_API_KEY")
        tamper("run", "update model_calls set tick = -3 where tick = 3")
        assert "no reply" in tickgraph.verify("run").problems[0]
        tamper("run", "update model_calls set tick = 3 where tick = -3")
        assert len(server.requests) == asked

    verified = tickgraph.verify("run")
    assert (verified.ok, verified.digest) == (True, run.digest)
    tamper("run", "update model_calls set reply = replace(reply, 'followed', 'ignored') where tick = 2")
    assert tickgraph.verify("run").first_different_tick == 2


def test_no_key_is_anywhere_in_a_runs_folder_even_when_the_server_quotes_it(monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    leaks = at_first(
        Reply(status=500, text=f"Bearer {KEY} broke us"),
        Reply(text=f"Your key is {KEY}"),
        Reply([("calculate_risk", f'{{"side": "{KEY}')]),
        Reply([("write_event", {"text": f"noted {KEY}"})]),
        Reply(status=400, text="x" * 280 + KEY),  # the message is cut short inside the key
        Reply(status=401, text=f"Incorrect API key: {KEY}"),
    )
    with ScriptedServer(leaks, key=KEY) as server:
        with pytest.raises(tickgraph.RunError) as stopped:
            tickgraph.run(desk(ticks=3), out="run", base_url=server.url)
        assert places_holding(KEY[:12]) == []
        assert tickgraph.resume("run").status == "completed"

    assert places_holding(KEY[:12]) == places_holding(KEY[-12:]) == []
    assert KEY[:12] not in caplog.text + str(stopped.value)
    assert {"events.jsonl", "model_calls", "run.db", "trace", "trace.jsonl.gz"} <= set(places_holding("noted [key]"))


@pytest.mark.skipif(not REAL["MODEL"], reason="set TICKGRAPH_TEST_MODEL, and _BASE_URL or _API_KEY")
@pytest.mark.parametrize("mode", ["tools", "json"])
def test_a_real_endpoint(mode):
    """One turn of at most two short calls. Only this process is let past the guard that keeps tests on loopback."""
    scenario = desk({"max_calls": 2}, {"name": None, "price": None, "max_tokens": 64, "mode": mode})
    environment = {f"OPENAI_{name}": value for name, value in REAL.items() if value} | {"PYTHONPATH": ""}
    result = cli("run", saved(scenario), "--out", "run", "--json", env=environment)

    assert result.code == 0, result.err
    assert 1 <= result.json["model"]["calls"] <= 2
    assert not result.json["model"]["scripted"]
    assert outcomes()
    assert tickgraph.verify("run").problems == []
    assert not REAL["API_KEY"] or places_holding(REAL["API_KEY"]) == []


def test_a_wrapped_chat_model_is_refused_with_the_way_to_pass_it():
    wrapped = ChatOpenAI(model="scripted", api_key="none").bind(temperature=0)
    with pytest.raises(tickgraph.InputError, match="Pass the chat model itself"):
        tickgraph.run(desk(), out="run", model=wrapped)
    assert not Path("run").exists()
