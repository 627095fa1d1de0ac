"""What a fork asks of a model, and what it takes from its parent."""

import shutil
from pathlib import Path

import pytest
from langchain_openai import ChatOpenAI

import tickgraph
from support.models import WHOLE_TURN, desk
from support.runs import artifact, cli_here, column, query, shock
from tickgraph import InputError
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import ScriptedServer

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_agent" / "scenario.yaml"


@pytest.fixture
def server():
    """A trader's turn is one call, and so is the narrative."""
    with ScriptedServer(lambda request: WHOLE_TURN if request.get("tools") else stand_in(request)) as server:
        yield server


def yes(question):
    return tickgraph.Decision(approved=True, by="person")


def parent_of(server, **changes):
    parent = tickgraph.run(desk(**{"ticks": 4, **changes}), out="parent", base_url=server.url, approve=yes)
    server.requests.clear()
    return parent


def calls(run):
    return query(run, "select tick, model, inherited from model_calls where agent = 'llm' order by tick")


def test_a_fork_with_no_change_makes_no_call_and_says_whose_spending_it_shows(server):
    parent = parent_of(server, narrative={"model": "default"})
    result = cli_here("fork", "parent", "--at", 2, "--out", "child")
    child = tickgraph.status("child")

    assert (server.requests, child.digest) == ([], parent.digest)
    assert (child.model.calls, child.model.inherited_calls, parent.model.inherited_calls) == (5, 5, 0)
    assert child.model.inherited_cost_usd == parent.model.cost_usd > 0
    assert "5 calls (cost $" in result.out
    assert artifact("parent", "cost.json")["inherited_usd"] == 0


def test_fresh_asks_again_but_never_about_the_shared_past(server):
    parent_of(server)
    tickgraph.fork("parent", at=2, fresh=True, out="child")

    assert len(server.requests) == 2
    assert [inherited for *_, inherited in calls("child")] == [1, 1, 0, 0]


def test_replies_are_reused_until_the_request_differs_and_those_left_over_are_not_counted(server):
    parent_of(server, seat={"memory": 3})
    # Only in tick 4 has it more than two turns to be reminded of.
    child = tickgraph.fork("parent", at=1, overrides={"traders.2.memory": 2}, out="child")

    assert [inherited for *_, inherited in calls("child")] == [1, 1, 1, 0]
    assert (len(server.requests), child.model.calls, child.model.inherited_calls) == (1, 4, 3)
    assert column("child", "select tick from spare_calls") == [4]


def test_another_model_and_prompt_hold_from_the_next_tick_and_verify_replays_both_offline(server):
    parent_of(server)
    child = tickgraph.fork("parent", at=2, model="other", overrides={"traders.2.persona": "Be bold."}, out="child")
    shutil.rmtree("parent")
    asked = [(request["model"], "Be bold." in str(request["messages"])) for request in server.requests]
    grandchild = tickgraph.fork(child, at=1, out="grandchild")

    assert asked == [("other", True)] * 2
    assert [model for _, model, _ in calls("child")] == ["scripted", "scripted", "other", "other"]
    assert (grandchild.digest, grandchild.model.inherited_calls) == (child.digest, 4)
    assert [tickgraph.verify(run).problems for run in (child, grandchild)] == [[], []]
    assert len(server.requests) == 2


def test_a_budget_counts_what_was_inherited_and_so_asks_when_the_parents_did(server):
    parent_of(server, budget={"calls": 3}, narrative={"model": "default"}, ticks=5)
    again = tickgraph.fork("parent", at=2, fresh=True, out="again")
    raised = tickgraph.fork("parent", at=4, overrides={"budget.calls": 5, "ticks": 7}, out="raised")
    longer = tickgraph.fork("parent", at=5, overrides={"ticks": 7}, out="longer")

    assert column("parent", "select tick from approvals") == [again.pending.tick] == [4]
    assert (raised.pending.tick, raised.pending.details) == (6, {"spent": 5, "limit": 5})
    assert (longer.pending.tick, longer.pending.details) == (7, {"spent": 6, "limit": 6})  # not the narrator's call


def test_headlines_read_by_rules_before_the_fork_are_not_scored_as_a_models():
    with ScriptedServer(stand_in) as server:
        parent_of(server, ticks=2, events=[shock(1), shock(2)])
        tickgraph.fork("parent", at=1, overrides={"news.model": "default"}, out="child")
    scores = tickgraph.evaluate("child").by_role["news_interpreter"]

    assert [(own.turns, own.basis) for _, own in scores.parts()] == [(1, "construction"), (1, "script")]


def test_a_model_made_in_python_must_be_passed_again(server):
    model = ChatOpenAI(model="mine", base_url=server.url, api_key="none")
    parent = tickgraph.run(desk(ticks=2), out="parent", model=model)

    with pytest.raises(InputError, match="made in Python"):
        tickgraph.fork(parent, at=1, out="child")
    assert tickgraph.fork(parent, at=1, out="child", model=model).model.inherited_calls == 2


def test_an_own_agent_reuses_its_replies_and_can_be_replaced_from_the_next_tick():
    Path("idle.py").write_text(
        "from langchain_core.runnables import RunnableLambda as R\nbuild = lambda tools: R(dict)"
    )
    with ScriptedServer(stand_in) as server:
        parent = tickgraph.run(EXAMPLE, ticks=2, out="parent", model="scripted", base_url=server.url)
        server.requests.clear()
        same = tickgraph.fork(parent, at=1, out="same")
        tickgraph.fork(parent, at=1, overrides={"traders.2.factory": "idle.py:build"}, out="idle")

    assert (same.digest, same.model.calls, server.requests) == (parent.digest, parent.model.calls, [])
    assert column("idle", "select calls > 0 from trace where actor = 'mine' order by tick") == [1, 0]
    assert tickgraph.verify("idle").problems == []
