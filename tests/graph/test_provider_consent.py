"""Each provider's key goes to that provider, or where the user says, and no file chooses otherwise."""

from pathlib import Path

import pytest

import tickgraph
from support.models import DONE, KEY, desk, each_turn
from support.people import someone_else
from support.protocols import WAYS, Providers
from support.runs import cli_here, saved, shock, tamper
from tickgraph.runtime.models.addresses import route_of, with_addresses
from tickgraph.runtime.models.settings import ModelSettings

CLAUDE = WAYS["anthropic"].model
NATIVE = {"anthropic": "ANTHROPIC_BASE_URL", "google": "GOOGLE_GEMINI_BASE_URL", "ollama": "OLLAMA_HOST"}


@pytest.fixture(autouse=True)
def a_new_user():
    with someone_else():
        yield


@pytest.fixture
def server():
    with Providers(each_turn(DONE)) as server:
        yield server


def waiting(**model):
    return desk(model=model, ticks=2, events=[shock(2)])


def assert_refused(result, *named):
    assert result.code == 2, result
    assert all(words in result.err for words in (*named, "--trust")), result.err


def routes(**models):
    addressed = with_addresses({alias: ModelSettings(**keys) for alias, keys in models.items()}, None)
    return [(route.variable, route.address) for route in map(route_of, addressed.values())]


@pytest.mark.parametrize("name", NATIVE)
def test_someone_elses_run_does_not_choose_where_a_providers_key_goes(server, name, monkeypatch):
    way = WAYS[name]
    with someone_else():
        tickgraph.run(waiting(), out="theirs", **way.options(server))
    monkeypatch.setenv(way.variable, KEY)

    assert_refused(cli_here("approve", "theirs"), way.variable, server.url)
    (stake,) = tickgraph.status("theirs").stakes.keys
    assert (stake.variable, stake.address, len(server.requests)) == (way.variable, server.url, 1)
    assert cli_here("approve", "theirs", "--trust").code == 0
    assert KEY in str(server.requests[1].headers)


@pytest.mark.parametrize("name", NATIVE)
def test_the_providers_own_variable_names_its_address_but_not_from_dotenv_for_a_key_in_the_shell(
    server, name, monkeypatch
):
    way = WAYS[name]
    monkeypatch.setenv(way.variable, KEY)
    Path(".env").write_text(f"{NATIVE[name]}={server.url}\n")
    assert_refused(cli_here("run", saved(desk()), "--model", way.model), way.variable, server.url)
    monkeypatch.setenv(NATIVE[name], server.url)
    assert tickgraph.run(saved(desk()), model=way.model).model.calls == 1


@pytest.mark.parametrize("name", NATIVE)
def test_openais_key_goes_to_no_other_provider_even_when_that_has_none(server, name, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    tickgraph.run(desk(model={"api_key_env": "OPENAI_API_KEY"}), **WAYS[name].options(server))
    assert [KEY in str(each.headers) for each in server.requests] == [False]


def test_a_model_of_another_provider_shares_neither_address_nor_key(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    monkeypatch.setenv("OLLAMA_HOST", "0.0.0.0:5")
    default = {"name": "m", "base_url": "http://127.0.0.1:1/v1", "api_key_env": "MINE"}
    others = {name: {"name": WAYS[name].model} for name in (*NATIVE, "chat")}
    assert routes(default=default, **others) == [
        ("MINE", "http://127.0.0.1:1/v1"),
        ("ANTHROPIC_API_KEY", "https://api.anthropic.com"),
        ("GEMINI_API_KEY", "https://generativelanguage.googleapis.com"),
        ("OLLAMA_API_KEY", "http://127.0.0.1:5"),
        ("MINE", "http://127.0.0.1:1/v1"),
    ]


@pytest.mark.parametrize("by_flag", [True, False])
def test_a_file_cannot_send_one_providers_key_to_my_address_for_another(server, by_flag, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    if not by_flag:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    scenario = saved(desk({"model": "big"}, models={"big": {"name": CLAUDE, "base_url": server.url}}))
    assert_refused(cli_here("run", scenario, *["--base-url", server.url] * by_flag), "ANTHROPIC_API_KEY")
    assert server.requests == []


def test_anthropics_custom_headers_count_as_a_key(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    scenario = saved(desk(model={"name": CLAUDE, "base_url": server.url}))
    assert_refused(cli_here("run", scenario), "ANTHROPIC_CUSTOM_HEADERS")


def test_a_file_needs_consent_to_name_a_provider_whose_package_finds_its_own_credentials(server):
    with someone_else():
        tickgraph.run(waiting(), out="theirs", **WAYS["chat"].options(server))
    change = "json_set(value, '$.model.name', 'litellm:x', '$.model.base_url', null)"
    tamper("theirs", f"update run set value = {change} where key = 'scenario'")
    assert_refused(cli_here("approve", "theirs"), "the environment", "litellm:x")


@pytest.mark.parametrize("how", [{"model": CLAUDE}, {"overrides": {"model.name": CLAUDE}}], ids=["flag", "key"])
def test_a_fork_to_another_provider_leaves_the_old_address_and_key_behind(server, how, monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    tickgraph.run(desk(model={"api_key_env": "MINE"}, ticks=2), out="run", **WAYS["chat"].options(server))
    with Providers(each_turn(DONE), key="sk-ant-0123456789") as anthropic:
        monkeypatch.setenv("ANTHROPIC_API_KEY", anthropic.key)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", anthropic.url)
        fork = tickgraph.fork("run", at=1, **how)
    assert (len(server.requests), len(anthropic.requests), fork.status) == (2, 1, "completed")
    assert tickgraph.verify(fork).problems == []
