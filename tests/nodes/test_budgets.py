from pathlib import Path

import pytest

import tickgraph
from support.models import completion, desk, each_turn, play
from support.runs import column
from tickgraph.runtime.models.scripted import ScriptedServer

# One call in each tick, of 1,100 tokens and $0.002.
SCRIPT = each_turn(completion(usage={"prompt_tokens": 1_000, "completion_tokens": 100, "total_tokens": 1_100}))


@pytest.mark.parametrize(
    ("measure", "limit", "spent"), [("calls", 2, 2), ("tokens", 2_000, 2_200), ("usd", 0.003, 0.004)]
)
def test_a_spent_budget_pauses_the_run_and_an_approval_allows_as_much_again(measure, limit, spent):
    with ScriptedServer(SCRIPT) as server:
        run = tickgraph.run(desk(ticks=5, budget={measure: limit}), out="run", base_url=server.url)
        assert (run.status, run.ticks, len(server.requests)) == ("waiting", 2, 2)
        assert (run.pending.kind, run.pending.details) == ("budget", {"spent": spent, "limit": limit})
        assert (tickgraph.approve("run").ticks, len(server.requests)) == (4, 4)
        assert tickgraph.approve("run").status == "completed"
    assert tickgraph.verify("run").problems == []


def test_an_approval_can_set_the_new_limit():
    with ScriptedServer(SCRIPT) as server:
        tickgraph.run(desk(ticks=6, budget={"calls": 1}), out="run", base_url=server.url)
        assert tickgraph.approve("run", edits={"limit": 4}).ticks == 4


def test_after_a_rejection_nothing_more_is_spent_even_on_the_narrative():
    run, requests = play(SCRIPT, desk(ticks=5, budget={"calls": 2}, narrative={"model": "default"}), approve="none")
    assert (run.status, run.ticks, len(requests)) == ("stopped", 2, 2)
    assert "budget" in Path("run/narrative.md").read_text(encoding="utf-8").splitlines()[2]
    assert tickgraph.verify("run").problems == []


def test_a_budget_that_cannot_be_measured_asks_once():
    run, _ = play(SCRIPT, desk(model={"price": None}, ticks=4, budget={"usd": 100}), approve="all")
    (question,) = column("run", "select question from approvals")
    assert "no known price" in question
    assert run.status == "completed"
