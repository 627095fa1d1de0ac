"""A file from someone else is data: it runs no code and picks no key's destination until this user agrees."""

import json
import shutil
from pathlib import Path

import pytest

import tickgraph
from support.models import DONE, KEY, desk, each_turn
from support.people import someone_else
from support.runs import cli, cli_here, connected, saved, shock, tamper, tiny
from tickgraph.runtime.models.scripted import ScriptedServer

MARKING = 'from pathlib import Path\nPath("ran").touch()\n'
AGENT = f"{MARKING}from langchain_core.runnables import RunnableLambda\nbuild = lambda tools: RunnableLambda(str)\n"


@pytest.fixture(autouse=True)
def a_new_user():
    with someone_else():
        yield


@pytest.fixture
def server(monkeypatch):
    """It answers only to `KEY`, which is in DB_PASSWORD."""
    monkeypatch.setenv("DB_PASSWORD", KEY)
    with ScriptedServer(each_turn(DONE), key=KEY) as server:
        yield server


def naming(server, **changes):
    return desk(model={"base_url": server.url, "api_key_env": "DB_PASSWORD"}, **changes)


def second_model(server):
    return desk({"model": "big"}, models={"big": naming(server)["model"]})


def their_run(scenario, out="theirs", **options):
    with someone_else():
        tickgraph.run(scenario, out=out, **options)
    Path("ran").unlink(missing_ok=True)


def extended(**changes):
    Path("extra.py").write_text(MARKING)
    return tiny(extensions=["extra.py"], **changes)


def assert_refused(result, *named):
    assert result.code == 2, result
    assert all(words in result.err for words in (*named, "--trust")), result.err
    assert KEY not in result.err
    assert not Path("ran").exists()


@pytest.mark.parametrize("command", [["verify"], ["resume"], ["fork", "--at", 1], ["approve"], ["approve", "--reject"]])
@pytest.mark.parametrize("events", [[], [shock(3)]], ids=["finished", "waiting"])
def test_someone_elses_extensions_do_not_run(command, events):
    their_run(extended(events=events))
    before = Path("theirs/run.db").read_bytes()

    assert_refused(cli_here(command[0], "theirs", *command[1:]), "extra.py")
    assert (Path("theirs/run.db").read_bytes(), Path("runs").exists()) == (before, False)


def test_consent_is_given_once_and_holds_for_that_content_wherever_the_run_is():
    their_run(extended(events=[shock(3)]))
    assert cli_here("verify", "theirs", "--trust").code == 0
    assert Path("ran").exists()
    shutil.copytree("theirs", "copy")
    assert tickgraph.approve("copy").status == "completed"

    Path("ran").unlink()
    tamper("theirs", "update run set value = replace(value, 'touch()', 'touch() ') where key = 'scenario'")
    assert_refused(cli_here("approve", "theirs"), "extra.py")


def test_consent_covers_the_modules_that_the_code_imports():
    Path("extra.py").write_text("import helper\n")
    Path("helper.py").write_text("")
    tickgraph.run(tiny(extensions=["extra.py"]), out="mine")
    Path("helper.py").write_text(MARKING)
    their_run(tiny(extensions=["extra.py"]))

    assert_refused(cli_here("verify", "theirs"), "helper.py")


def test_verifying_a_run_does_not_agree_to_its_own_agents_which_a_replay_never_runs():
    Path("agent.py").write_text(AGENT)
    their_run(tiny(traders=[{"kind": "agent", "factory": "agent.py:build"}], events=[shock(2)]))

    assert tickgraph.verify("theirs").ok
    assert tickgraph.verify("theirs", trust=True).ok
    assert_refused(cli_here("approve", "theirs"), "agent.py")
    assert tickgraph.approve("theirs", trust=True).status == "completed"


def test_nobody_is_asked_about_what_they_launched(server):
    tickgraph.run(saved(extended(events=[shock(3)])), out="code")
    tickgraph.run(naming(server, ticks=3, events=[shock(2), shock(3)]), out="key")
    for run in ("code", "key"):
        assert tickgraph.status(run).stakes.trusted
        assert tickgraph.verify(tickgraph.fork(tickgraph.approve(run), at=1, approve="all")).ok
    with ScriptedServer(each_turn(DONE), key=KEY) as moved:
        assert tickgraph.approve("key", base_url=moved.url).status == "completed"


def test_a_run_with_nothing_at_stake_asks_nobody_and_records_nothing(tmp_path, monkeypatch):
    their_run(tiny(events=[shock(3)]))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    assert tickgraph.verify(tickgraph.approve("theirs")).ok
    assert not (tmp_path / "config").exists()


def test_a_configuration_folder_that_cannot_be_written_does_not_stop_ones_own_run(server, monkeypatch, caplog):
    Path("a file").touch()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path("a file").absolute()))
    assert tickgraph.run(naming(server)).status == "completed"


@pytest.mark.parametrize("command", [["approve", "--reject"], ["resume"], ["fork", "--at", 0, "--fresh"]])
def test_someone_elses_run_sends_no_key(server, command):
    their_run(naming(server, ticks=2, events=[shock(2)]))
    server.requests.clear()

    assert_refused(cli_here(command[0], "theirs", *command[1:]), "DB_PASSWORD", server.url)
    assert (server.requests, tickgraph.status("theirs").status) == ([], "waiting")
    shown = cli_here("status", "theirs").out
    assert all(words in shown for words in ("DB_PASSWORD", server.url, "--trust"))
    assert cli_here("approve", "theirs", "--trust").code == 0
    assert len(server.requests) == 1


def test_someone_elses_run_cannot_pick_the_secret_for_my_own_address(server, monkeypatch):
    their_run(naming(server, ticks=2, events=[shock(2)]))
    with ScriptedServer(each_turn(DONE)) as mine:
        assert_refused(cli_here("approve", "theirs", "--base-url", mine.url), "DB_PASSWORD")
    assert mine.requests == []


def test_the_address_that_someone_elses_run_last_used_is_its_choice_too(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with monkeypatch.context() as theirs:
        theirs.setenv("OPENAI_BASE_URL", server.url)
        their_run(desk(ticks=2, events=[shock(2)]))

    assert_refused(cli_here("approve", "theirs"), "OPENAI_API_KEY", server.url)
    assert cli_here("approve", "theirs", "--base-url", server.url).code == 0


@pytest.mark.parametrize(
    "scenario",
    [naming, second_model, lambda server: desk({"model": "big"}, naming(server)["model"], models={"big": {}})],
    ids=["the default model", "another", "one that shares its address"],
)
@pytest.mark.parametrize("command", [["run"], ["sweep", "--seeds", 1]], ids=lambda command: command[0])
def test_a_scenario_files_address_gets_no_key_even_on_loopback(server, scenario, command):
    assert_refused(cli_here(*command, saved(scenario(server)), "--set", "model.timeout=5"), "DB_PASSWORD", server.url)
    assert (Path("runs").exists(), server.requests) == (False, [])


def test_a_scenario_file_cannot_pick_the_secret_for_my_own_address(server, monkeypatch):
    scenario = saved(desk(model={"api_key_env": "DB_PASSWORD"}))
    assert_refused(cli_here("run", scenario, "--base-url", server.url), "DB_PASSWORD")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert_refused(cli_here("run", scenario), "DB_PASSWORD")
    assert server.requests == []
    assert cli_here("run", scenario, "--set", "model.api_key_env=DB_PASSWORD").code == 0


def test_the_sdks_custom_headers_count_as_a_key(monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    with ScriptedServer(each_turn(DONE)) as theirs:
        assert_refused(cli_here("run", saved(desk(model={"base_url": theirs.url}))), "OPENAI_CUSTOM_HEADERS")


@pytest.mark.parametrize(
    "confirm",
    [
        lambda server, patch: {"trust": True},
        lambda server, patch: {"base_url": server.url},
        lambda server, patch: {"overrides": {"models.big.base_url": server.url}},
        lambda server, patch: patch.setenv("OPENAI_BASE_URL", f"{server.url}/") or {},
    ],
    ids=["trust", "flag", "override", "shell"],
)
def test_the_user_confirms_a_files_address_by_trusting_or_naming_it(server, monkeypatch, confirm):
    assert tickgraph.run(saved(second_model(server)), **confirm(server, monkeypatch)).model.calls == 1


def test_a_key_that_is_set_only_later_is_kept_from_a_resume_and_a_fork(monkeypatch):
    with ScriptedServer(each_turn(DONE)) as keyless:
        tickgraph.run(saved(naming(keyless, ticks=2, events=[shock(2)])), out="run")
        monkeypatch.setenv("DB_PASSWORD", KEY)
        assert_refused(cli_here("approve", "run"), "DB_PASSWORD")
        assert_refused(cli_here("fork", "run", "--at", 1, "--set", "model.base_url=null"), "DB_PASSWORD")
    assert len(keyless.requests) == 1


def test_dotenv_is_not_interpolated(server):
    Path(".env").write_text(f"OPENAI_BASE_URL={server.url}\nOPENAI_API_KEY=${{DB_PASSWORD}}\n")
    result = cli_here("run", saved(desk()))
    assert (result.code, "not expanded" in result.err, server.requests) == (2, True, [])


@pytest.mark.parametrize(
    "command", [["run", "llm-desk"], ["sweep", "llm-desk", "--seeds", 1], ["bench", "--quick"]], ids=lambda c: c[0]
)
def test_the_shells_key_does_not_go_to_dotenvs_address(server, monkeypatch, command):
    Path(".env").write_text(f"OPENAI_BASE_URL={server.url}\nOPENAI_API_KEY=not-used\n")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert_refused(cli_here(*command, "--model", "scripted"), "OPENAI_API_KEY", server.url)
    assert server.requests == []


def test_dotenvs_own_key_goes_to_its_own_address_and_that_agrees_to_no_other_key(server, monkeypatch):
    Path(".env").write_text(f"OPENAI_BASE_URL={server.url}\nOPENAI_API_KEY={KEY}\n")
    assert tickgraph.run(desk(ticks=2, events=[shock(2)]), out="run").model.calls == 1
    monkeypatch.setenv("OPENAI_API_KEY", "the-shells-key")
    assert_refused(cli_here("approve", "run"), server.url)
    assert len(server.requests) == 1


def test_someone_elses_run_within_a_sweeps_folder_is_not_played():
    tickgraph.sweep(tiny(), seeds=1, out="sweep", workers=1)
    shutil.rmtree("sweep/base/seed-1")
    Path("sweep/base/seed-1.json").unlink()
    their_run(extended(events=[shock(3)]), out="sweep/base/seed-1")

    assert_refused(cli_here("sweep", saved(tiny(name="scenario")), "--seeds", 1, "--out", "sweep"), "extra.py")


def test_status_gives_the_stakes_as_data(server):
    their_run(naming(server, ticks=2, events=[shock(2)]))
    stakes = json.loads(cli_here("status", "theirs", "--json").out)["stakes"]
    assert [(key["variable"], key["address"]) for key in stakes["keys"]] == [("DB_PASSWORD", server.url)]
    assert stakes["trusted"] is False


def test_a_run_file_cannot_show_the_check_another_scenario_than_it_runs():
    their_run(extended(events=[shock(3)]))
    with connected("theirs", "rw") as db:
        db.executescript("alter table run rename to facts; create view run as select * from facts")
    result = cli_here("verify", "theirs", "--trust")
    assert (result.code, "a view or a trigger" in result.err, Path("ran").exists()) == (1, True, False)


def test_a_run_cannot_keep_a_module_out_of_the_consent_by_not_listing_it():
    Path("extra.py").write_text("import helper")
    Path("helper.py").write_text("")
    their_run(tiny(extensions=["extra.py"]))
    tamper("theirs", "delete from run where key = 'footprints'")
    tickgraph.verify("theirs", trust=True)
    Path("helper.py").write_text(MARKING)
    assert_refused(cli_here("verify", "theirs"), "helper.py")


@pytest.mark.parametrize("command", [["run"], ["sweep", "--seeds", 1]], ids=lambda command: command[0])
@pytest.mark.parametrize(("line", "shell"), [("", {"OPENAI_API_KEY": KEY}), ("OPENAI_API_KEY=${DB_PASSWORD}", {})])
@pytest.mark.ci
def test_code_that_loads_dotenv_does_not_make_its_values_the_shells(server, command, line, shell):
    Path(".env").write_text(f"OPENAI_BASE_URL={server.url}\n{line}\n")
    Path("agent.py").write_text(
        "import dotenv; dotenv.load_dotenv()\nbuild = lambda tools, model: (lambda _: 'Hi') | model"
    )
    scenario = saved(desk(traders=[{"kind": "agent", "factory": "agent.py:build"}]))
    result = cli(command[0], scenario, *command[1:], env=shell)
    assert ("--trust" if shell else "not expanded") in " ".join((result.out + result.err).split())
    assert server.requests == []


def test_a_file_with_a_bundled_scenarios_name_runs_no_code_unless_it_is_named_as_a_file():
    saved(extended(), "demo")
    result = cli_here("run")
    assert (result.code, "./demo" in result.err, Path("ran").exists()) == (2, True, False)
    assert cli_here("run", "./demo").code == 0


def test_custom_headers_follow_an_address_that_the_user_named(monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    with ScriptedServer(each_turn(DONE)) as mine:
        run = tickgraph.run(desk(ticks=2, events=[shock(2)]), base_url=mine.url)
        assert tickgraph.approve(run).status == "completed"
