"""A key goes to an address that only a scenario's file names if that is loopback, and otherwise not.

A server on loopback plays the distant one, so nothing here can reach another host.
"""

from pathlib import Path

import pytest

import tickgraph
from support.models import DONE, KEY, desk, each_turn
from support.runs import cli_here, saved, shock
from tickgraph.checkpoints.runfile import reading
from tickgraph.runtime.models import endpoint
from tickgraph.runtime.models.scripted import ScriptedServer

REFUSAL = "would send your OTHER_KEY to"


@pytest.fixture
def near(monkeypatch):
    monkeypatch.setenv("OTHER_KEY", KEY)
    with ScriptedServer(each_turn(DONE), key=KEY) as server:
        yield server


@pytest.fixture
def far(near, monkeypatch):
    monkeypatch.setattr(endpoint, "_is_loopback", lambda url: False)
    return near


def naming(server, **changes):
    return desk(model={"base_url": server.url, "api_key_env": "OTHER_KEY"}, **changes)


def second_model(server):
    return desk({"model": "big"}, models={"big": naming(server)["model"]})


def test_a_files_address_on_loopback_gets_the_key(near):
    assert tickgraph.run(saved(naming(near))).model.calls == 1


@pytest.mark.parametrize(
    "scenario",
    [
        naming,
        second_model,
        lambda server: desk({"model": "big"}, naming(server)["model"], models={"big": {}}),
        lambda server: desk(model=naming(server)["model"] | {"unconfirmed_url": "elsewhere"}),
    ],
    ids=["the default model", "another", "one that shares its address", "a file that vouches for itself"],
)
@pytest.mark.parametrize("command", [["run"], ["sweep", "--seeds", 1]], ids=lambda command: command[0])
def test_a_files_distant_address_is_refused_before_there_is_a_run_or_a_request(far, scenario, command):
    result = cli_here(*command, saved(scenario(far)), "--set", "model.timeout=5")

    said = " ".join(result.err.split())
    assert (result.code, Path("runs").exists(), far.requests) == (2, False, [])
    assert REFUSAL in said
    assert "--base-url" in said
    assert KEY not in said


def test_naming_another_address_confirms_nothing(far, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{far.url}/other")
    with pytest.raises(tickgraph.InputError, match=REFUSAL):
        tickgraph.run(saved(second_model(far)), base_url=f"{far.url}/other")
    assert far.requests == []


def test_the_user_confirms_an_address_by_naming_it(far, monkeypatch):
    tickgraph.run(naming(far))
    tickgraph.run(saved(second_model(far)), base_url=far.url)
    tickgraph.run(saved(second_model(far)), overrides={"models.big.base_url": far.url})
    tickgraph.run(saved(naming(far, ticks=2, events=[shock(2)])), out="run", base_url=far.url)
    assert tickgraph.approve("run").status == "completed"  # the run remembers
    monkeypatch.setenv("OPENAI_BASE_URL", f"{far.url}/")
    tickgraph.run(saved(naming(far)))

    assert len(far.requests) == 6


def test_a_key_that_is_set_only_later_is_kept_from_a_resume_and_a_fork(far, monkeypatch):
    monkeypatch.delenv("OTHER_KEY")
    with ScriptedServer(each_turn(DONE)) as keyless:
        tickgraph.run(saved(naming(keyless, ticks=2, events=[shock(2)])), out="run")
        monkeypatch.setenv("OTHER_KEY", KEY)

        with pytest.raises(tickgraph.InputError, match=REFUSAL):
            tickgraph.approve("run")
        with pytest.raises(tickgraph.InputError, match=REFUSAL):
            tickgraph.fork("run", at=1)
        with reading(Path("run")) as file:
            assert file.fact("last_url") is None  # on which a fork that unsets the address falls back
        assert len(keyless.requests) == 1
        tickgraph.fork("run", at=1, overrides={"model.base_url": keyless.url}, approve="all")
        assert len(keyless.requests) == 2
