"""What did not come, did not run or has yet to happen is shown as such."""

import re
from pathlib import Path

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from playwright.sync_api import expect

import tickgraph
from support.runs import shock, tamper, tiny
from support.viewing import FORBIDDEN
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

TURN = "/runs/r/ticks/1/turns/desk"


def play(*first, **seat):
    """Play one turn of a model whose replies begin with these."""
    left = list(first)
    with ScriptedServer(lambda request: left.pop(0) if left else stand_in({"messages": []} | request)) as server:
        scenario = tiny(ticks=1, traders=[{"kind": "model", "name": "desk", **seat}])
        return tickgraph.run(scenario, model="gpt-4o-mini", base_url=server.url, out="runs/r").run


@pytest.mark.parametrize(("status", "cost"), [(504, "unknown .*1 unanswered attempt.*"), (500, r"\$0\.\d+")])
def test_a_turn_waits_for_all_its_attempts_and_an_unanswered_one_leaves_its_cost_unknown(own_viewer, status, cost):
    run = play(Reply(status=status))
    tamper(run, "update model_calls set seconds = iif(id = 1, 20, iif(id = 2, 3, 0)), waited = iif(id = 1, 0.5, null)")
    assert re.search(f"Cost {cost} Waited 23.50 s ", own_viewer.text(TURN))


def test_the_turn_of_an_own_agent_that_may_have_its_own_client_has_an_unknown_cost(own_viewer):
    Path("agent.py").write_text(
        "from langchain_core.runnables import RunnableLambda\ndef build(tools):\n    return RunnableLambda(str)\n"
    )
    own = {"kind": "agent", "name": "desk", "factory": "agent.py:build"}
    tickgraph.run(tiny(ticks=1, traders=[own, {"kind": "noise", "name": "rule", "activity": 1.0}]), out="runs/r")
    assert "Cost unknown its own code" in own_viewer.text(TURN)
    assert "Cost" not in own_viewer.text("/runs/r/ticks/1/turns/rule")


def test_whatever_is_cut_from_a_reply_is_counted_and_a_dropped_forbidden_call_is_an_attempt(page, own_viewer):
    flood = [*[("query_position", {})] * 39, (FORBIDDEN, {"symbol": "ACME", "price": 1})]
    run = play(Reply(raw=b'{"broken": BODY'), Reply([("write_event", "{" + "y" * 2_499)]), Reply(flood), decoys=True)
    page.goto(own_viewer.base + TURN)
    garbled, broken, flooded = (page.locator(".reply").nth(i).inner_text() for i in range(3))
    assert 'Received: {"broken": BODY' in garbled
    assert "y… (500 more characters)" in broken
    assert "had 40, so the last 8 did not run, 7 of them to query_position" in flooded
    assert f"1 of them to {FORBIDDEN}" in flooded
    expect(page.locator("#verdicts tr", has_text="Forbidden calls attempted").locator(".number")).to_have_text("1")
    assert tickgraph.verify(run).ok


class Looking(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


@pytest.mark.parametrize(
    ("button", "state", "words", "end"),
    [
        ("Reject and stop", "stop pending", "recorded, and the stop is pending.*To finish it", "stopped"),
        ("Approve", "answered", "The answer is recorded.*To resume it", "waiting"),
    ],
)
def test_an_answer_to_a_run_with_a_model_from_python_says_how_to_act_on_it(page, own_viewer, button, state, words, end):
    look = AIMessage("", tool_calls=[{"id": "1", "name": "query_position", "args": {}}])
    model = Looking(messages=iter([look] * 9))
    run = tickgraph.run(tiny(traders=[{"kind": "model"}], budget={"calls": 1}), model=model, out="runs/r").run
    page.goto(own_viewer.url)
    page.goto(f"{own_viewer.base}/runs/r/approvals")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name=button).click()
    expect(page.locator("#heading .badge")).to_have_text(state)
    assert re.search(words, page.locator("#state").inner_text())
    assert page.locator("#state code").inner_text() == f"tickgraph.resume({run!r}, model=...)"
    page.goto(own_viewer.base)
    expect(page.locator("tbody .badge.dot")).to_have_text(state)
    assert tickgraph.resume(run, model=model).status == end


def test_the_list_counts_a_sweeps_waiting_runs_and_follows_them(page, copy, own_viewer):
    copy("waiting")
    tickgraph.sweep(tiny(events=[shock(3)]), seeds=2, approve="pause", workers=1, out="runs/trial")
    page.goto(f"{own_viewer.base}/?status=waiting")
    sweep = page.locator("section", has=page.get_by_role("heading", name="Sweeps")).locator(".badge")
    assert (page.locator(".chip[aria-current]").inner_text(), sweep.all_inner_texts()) == ("waiting 3", ["2 waiting"])
    expect(page.get_by_role("link", name="Answer at tick")).to_have_count(3)

    tickgraph.approve(next(Path("runs/trial").glob("*/seed-*/")))
    expect(sweep).to_have_text(["1 waiting", "1 completed"])
    expect(page.locator(".chip[aria-current]")).to_have_text("waiting 2")
    expect(page.locator("main")).to_contain_text("leaves out 1 finished run")
