"""Runs that format 1's release left finished, waiting or killed. `store_states.py` made them, and they never change."""

import contextlib
import json
import tarfile
from pathlib import Path

import pytest

import tickgraph
from support.features import needs
from support.rewording import reworded
from support.runs import cli_here, column, query, tamper
from support.stored import STATES, stateless
from tickgraph.checkpoints.formats import FORMAT_VERSION
from tickgraph.checkpoints.journal import Journal
from tickgraph.checkpoints.runfile import reading
from tickgraph.runtime.models.scripted import ScriptedServer

UNTOUCHED = [
    pytest.param(name, marks=needs("surveillance" if name.startswith("rules") else "committee"))
    for name in STATES
    if name != "halted"
]


@pytest.fixture
def expected():
    with tarfile.open(Path(__file__).with_name("format-1-states.tar.xz")) as archive:
        archive.extractall(filter="data")
    return json.loads(Path("expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("version", [contextlib.nullcontext, reworded], ids=["as worded", "reworded"])
@pytest.mark.parametrize("name", UNTOUCHED)
def test_it_scores_verifies_forks_and_resumes_and_pays_for_no_recorded_reply(expected, name, version):
    before = tickgraph.status(name)
    unpaid = expected[name]["calls"] - before.model.calls
    with version(), ScriptedServer(stateless) as server:
        options = {"approve": lambda question: tickgraph.Decision(approved=True, by="person"), "base_url": server.url}
        assert tickgraph.evaluate(name).rule.turns > 0
        assert tickgraph.verify(name).problems == []
        fork = tickgraph.fork(name, at=1, **options)
        assert (fork.digest, len(server.requests)) == (expected[name]["digest"], unpaid)
        assert column(name, "pragma user_version") == [1], "reading a run does not migrate it"

        run = tickgraph.resume(name, **options)
        assert (run.status, run.digest, len(server.requests)) == ("completed", expected[name]["digest"], 2 * unpaid)
        assert (tickgraph.verify(run).problems, tickgraph.verify(fork).problems) == ([], [])
    assert column(name, "pragma user_version") == [1 if before.status == "completed" else FORMAT_VERSION]


@needs("surveillance")
def test_damage_to_such_a_run_is_still_found(expected):
    tamper("rules-finished", "update order_rows set price = price + 100 where tick = 3")
    assert tickgraph.verify("rules-finished").first_different_tick == 3


@needs("committee", "messages", "surveillance")  # a sweep's folder is named after all its keys
def test_the_same_command_carries_on_a_sweep_that_the_release_began(expected):
    (folder,) = Path("runs").iterdir()
    paid = tickgraph.status(folder / "base/seed-1").model.calls
    with ScriptedServer(stateless) as server:
        yes = tickgraph.Decision(approved=True, by="person")
        found = tickgraph.sweep(STATES["model-waiting"][0], seeds=1, approve=lambda question: yes, base_url=server.url)
    assert (found.status, Path(found.sweep).name) == ("completed", folder.name)
    assert 0 < len(server.requests) == tickgraph.status(folder / "base/seed-1").model.calls - paid


def test_a_run_with_a_halt_scores_and_resumes_and_verify_says_that_the_rules_changed(expected):
    assert tickgraph.evaluate("halted").rule.turns > 0
    assert tickgraph.approve("halted").status == "completed"
    result = cli_here("verify", "halted")
    assert (result.code, "the rules have changed" in result.out, "damaged" in result.out) == (1, True, False)
    assert tickgraph.verify("halted").rules_changed

    tamper("halted", "update order_rows set price = price + 100 where tick = 58")
    assert "damaged" in cli_here("verify", "halted").err


def test_an_attempt_that_it_left_unanswered_counts_as_its_dearest_reply(expected):
    ((dearest, total),) = query("model-killed", "select max(cost_usd), total(cost_usd) from model_calls where id > 1")
    tamper("model-killed", "update model_calls set outcome = 'sent', cost_usd = null where id = 1")
    with reading(Path("model-killed")) as file:
        spending = Journal(file).spending()
    assert (spending.known["usd"], spending.unknown) == (pytest.approx(total + dearest), frozenset())
