"""What the engine makes of ordinary LangGraph code, and of an author's mistakes."""

import asyncio
import shutil

import pytest

import tickgraph
from support import shops
from support.packages import on_path, register
from support.runs import KILLED, cli, cli_here, column, saved
from tickgraph import Decision, InputError, RunError
from tickgraph.runtime.models.scripted import Reply, ScriptedServer


def test_parallel_async_nodes_each_get_their_own_answer_across_a_kill(shop, bank):
    scenario = saved(shop("async", bank=bank.url, ticks=1))
    assert tickgraph.run(scenario, out="run", faults=["kill:shopper@1"]).pending.subject == "a"
    assert cli("approve", "run").code == KILLED
    assert tickgraph.resume("run").pending.subject == "b"
    assert tickgraph.approve("run", reject=True).pending.subject == "c"
    assert tickgraph.approve("run").measures == {"sales": 2}
    assert (column("run", "select item from sales"), len(bank.payments)) == (["c", "a"], 2)
    assert tickgraph.verify("run").ok


def test_an_async_nodes_model_is_journalled_and_held_to_the_budget(shop, bank):
    with ScriptedServer(lambda request: Reply(text="milk")) as server:
        scenario = shop("async", bank=bank.url, budget={"calls": 2})
        waiting = tickgraph.run(scenario, model="scripted", base_url=server.url, approve="all")
        assert (waiting.pending.kind, len(server.requests)) == ("budget", 2)
        run = tickgraph.approve(waiting, edits={"limit": 100})
    assert (run.status, len(server.requests), [paid["item"] for paid in bank.payments]) == (
        "completed",
        9,
        ["milk"] * 9,
    )
    assert tickgraph.verify(run).ok
    assert tickgraph.evaluate(run).model.strict_match_rate == 1


def test_an_async_workflow_runs_from_within_an_event_loop(shop, bank):
    async def notebook():
        return tickgraph.run(shop("async", bank=bank.url), approve="all")

    assert asyncio.run(notebook()).measures == {"sales": 9}


def test_a_new_question_under_the_same_subject_gets_a_new_answer(shop):
    run = tickgraph.run(shop("haggle", ticks=1), approve=lambda asked: Decision(approved="10" in asked.summary))
    assert column(run.run, "select item from sales") == ["10"]
    assert column(run.run, "select subject from approvals order by rowid") == ["ann", "ann (2)", "ann (3)"]
    assert tickgraph.verify(run).ok


def test_the_tick_that_stops_a_run_keeps_its_rows_and_stays_the_last_after_a_kill(shop):
    assert cli("run", saved(shop("closing")), "--out", "run", "--fault", "kill:artifacts@1").code == KILLED
    run = tickgraph.resume("run")
    assert (run.status, run.ticks, run.measures, tickgraph.verify(run).ok) == ("stopped", 2, {"sales": 2}, True)


def test_a_pydantic_state_is_given_the_tick(shop):
    run = tickgraph.approve(tickgraph.run(shop("modelled")), approve="none")
    assert column(run.run, "select item || receipt from sales") == ["tick 1True", "tick 2False", "tick 3False"]


@pytest.mark.parametrize(
    ("style", "advice"),
    [
        ("interrupt", r"Use run\.ask"),
        ("bad_rows", "must be a list of Sale"),
        ("typo", "query in the node node_0 failed: no such table: sale"),
        ("second_turn", "has had its turn in tick 1"),
        ("unlisted", "Unlisted.*state_types"),
    ],
)
def test_a_mistake_stops_the_run_with_the_fix(shop, style, advice):
    with pytest.raises(RunError, match=advice):
        tickgraph.run(shop(style), out="run", approve="all")
    assert (tickgraph.status("run").status, tickgraph.status("run").ticks) == ("failed", 0)


def test_a_node_that_catches_every_exception_still_waits_for_its_answer(shop):
    assert tickgraph.run(shop("careless")).status == "waiting"


def test_a_run_goes_on_once_the_node_that_gave_bad_rows_is_mended(shop, monkeypatch):
    with pytest.raises(RunError):
        tickgraph.run(shop("bad_rows"), out="run")
    monkeypatch.setitem(shops.NODES, "bad_rows", [lambda state: {"sales": [shops.Sale("x", None)]}])
    assert tickgraph.resume("run").measures == {"sales": 3}


def test_failed_turns_and_a_refused_budget_are_told_in_the_summary(shop, bank):
    with ScriptedServer(lambda request: Reply(text="milk")) as server:
        options = {"model": "scripted", "base_url": server.url, "approve": "none"}
        (warning,) = tickgraph.run(shop("async", bank=bank.url, budget={"calls": 1}), **options).warnings
    assert "its budget" in warning
    bank.statuses = [402]
    (warning,) = tickgraph.run(shop("async", bank=bank.url), approve="all").warnings
    assert "1 turn" in warning
    assert "no funds" in warning


def test_a_run_goes_on_once_its_state_type_is_listed_and_not_under_other_tables(shop, monkeypatch):
    with pytest.raises(RunError):
        tickgraph.run(shop("unlisted"), out="run", approve="all")
    monkeypatch.setattr(shops.Shop, "state_types", [shops.Unlisted])
    with monkeypatch.context() as patch:
        patch.setattr(shops.Sale, "_fields", ("item", "proof"))
        with pytest.raises(RunError, match="tables have changed"):
            tickgraph.resume("run", approve="all")
    assert tickgraph.resume("run", approve="all").measures == {"sales": 3}


def test_a_fork_cannot_change_what_its_workflow_calls_fixed(shop):
    run = tickgraph.run(shop("haggle"), approve="all")
    for key, value, reason in [
        ("style", "plain", "another shop"),
        ("seed", 5, "every draw"),
        ("workflow", "lab", "played"),
    ]:
        with pytest.raises(InputError, match=reason):
            tickgraph.fork(run, at=1, overrides={key: value})


def test_a_model_in_the_environment_takes_no_seat_and_none_joins_in_mid_run(shop, monkeypatch):
    monkeypatch.setenv("OPENAI_MODEL", "dear")
    run = tickgraph.run(shop("async"))
    assert (run.pending.kind, run.model.attempts) == ("sale", 0)
    with ScriptedServer(lambda request: Reply(text="milk")) as server, pytest.raises(InputError, match="Fork it"):
        tickgraph.resume(run, model="scripted", base_url=server.url)


def test_a_run_whose_workflow_is_gone_still_lists_and_names_the_package(shop, tmp_path, monkeypatch):
    run = tickgraph.run(shop("haggle"))
    shutil.rmtree(tmp_path / "site")
    with on_path(tmp_path, monkeypatch):
        (listed,) = tickgraph.list_runs()
        assert (listed.workflow, listed.status, listed.measures) == ("shop", "waiting", {})
        assert "corner-shop" in cli_here("list").out
        assert "corner-shop" in cli_here("status", run.run).out
        for command in (["resume"], ["approve"], ["verify"], ["eval"], ["fork", "--at", 0]):
            refused = cli_here(command[0], run.run, *command[1:])
            assert (refused.code, "Install the package 'corner-shop'" in refused.err) == (2, True)


def test_a_workflow_that_cannot_be_imported_breaks_no_other(tmp_path, monkeypatch):
    register(tmp_path / "site", "broken", broken="no_such_module:Flow")
    with on_path(tmp_path / "site", monkeypatch):
        assert {"demo", "lab"} <= tickgraph.list_scenarios().keys()
        assert cli_here("--help").code == 0
        with pytest.raises(InputError, match="No module named 'no_such_module'"):
            tickgraph.run("broken")
