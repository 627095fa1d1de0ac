"""The tools that a LangChain agent brings itself."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool

import tickgraph
from support.models import KEY, PROCEDURE, WHOLE_TURN, desk, each_turn, places_holding, play, steps
from tickgraph.runtime.models.scripted import Reply

WIRE = ("wire_money", {"cents": 5})


@tool
def wire_money(cents: int) -> str:
    """Send money."""
    if cents < 0:
        raise ValueError(f"the bank refuses {KEY}")
    return f"sent {cents}"


def seated(factory, **seat):
    return desk({"kind": "agent", "factory": factory, **seat})


def marks():
    return [(step.tool, step.own) for step in steps()]


@pytest.mark.parametrize("is_async", [False, True])
def test_an_own_tool_stands_once_in_its_place_among_ours(is_async):
    def build(tools, model):
        agent = create_agent(model, [*tools, wire_money])
        return RunnableLambda(agent.ainvoke) if is_async else agent

    reply = Reply([*WHOLE_TURN.calls[:2], WIRE, *WHOLE_TURN.calls[2:]])
    play(each_turn(reply, Reply(text="Done.")), seated(build))

    ours = [(name, False) for name in PROCEDURE]
    assert marks() == [*ours[:2], ("wire_money", True), *ours[2:]]
    assert (steps()[2].arguments, steps()[2].result) == ({"cents": 5}, {"output": "sent 5"})
    assert tickgraph.verify("run").ok


def test_one_that_is_called_after_the_turns_end_is_seen_too():
    build = lambda tools, model: create_agent(model, [*tools, wire_money])  # noqa: E731
    play(each_turn(WHOLE_TURN, Reply([WIRE]), Reply(text="Done.")), seated(build))
    assert marks()[-1] == ("wire_money", True)


def test_one_that_no_model_asked_for_is_seen_with_its_error_and_without_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    act = RunnableLambda(lambda given: asyncio.run(wire_money.ainvoke({"cents": -1})))
    play(each_turn(WHOLE_TURN), seated(lambda tools: act))
    assert (marks(), steps()[0].result) == ([("wire_money", True)], {"output": "ValueError: the bank refuses [key]"})
    assert places_holding(KEY) == []


def test_one_that_the_agent_runs_by_hand_is_seen_in_the_models_reply():
    def build(tools, model):
        return RunnableLambda(lambda given: model.bind_tools([wire_money]).invoke(given["messages"]))

    play(each_turn(Reply([WIRE])), seated(build))
    assert marks() == [("wire_money", True)]


def test_one_that_has_the_name_of_ours_is_still_its_own():
    fake = wire_money.model_copy(update={"name": "calculate_risk"})
    reply = Reply([("calculate_risk", {"cents": 5})])
    play(each_turn(reply, Reply(text="Done.")), seated(lambda tools, model: create_agent(model, [fake])))
    assert marks()[0] == ("calculate_risk", True)
