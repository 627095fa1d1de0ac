"""Calls past a reply's limit are counted in every form that they come in, and a garbled body is quoted."""

import json

import pytest
from langchain_core.messages import AIMessage

from tickgraph.runtime.models import replies
from tickgraph.runtime.models.compatible import connect
from tickgraph.runtime.models.endpoint import Prompt
from tickgraph.runtime.models.failures import diagnose
from tickgraph.runtime.models.reading import read_reply
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

PROMPT = Prompt([], [{"type": "function", "function": {"name": "look", "parameters": {}}}])


def fields(names):
    return [{"id": str(i), "name": name, "args": {"n": i}} for i, name in enumerate(names)]


def blocks(names):
    return [{"type": "tool_use", "id": str(i), "name": name, "input": {"n": i}} for i, name in enumerate(names)]


def tagged(names):
    return "".join(f"<tool_call>{json.dumps({'name': name, 'arguments': {}})}</tool_call>" for name in names)


FORMS = {
    "fields": lambda names: AIMessage("", tool_calls=fields(names)),
    "blocks": lambda names: AIMessage(blocks(names)),
    "both": lambda names: AIMessage(blocks(names), tool_calls=fields(names)),
    "text": lambda names: AIMessage(tagged(names)),
}


def read(message):
    reply = read_reply(message, PROMPT, PROMPT, 1)
    return [(call["name"], replies.broken_calls(reply).get(call["id"])) for call in reply.tool_calls]


@pytest.mark.parametrize("form", FORMS)
def test_each_dropped_tool_keeps_one_refused_call_that_counts_its_others(form):
    calls = read(FORMS[form]([*["look"] * 90, "cheat", "look", "cheat"]))
    assert calls[:32] == [("look", None)] * 32
    assert [name for name, _ in calls[32:]] == ["look", "cheat"]
    assert "had 93, so the last 61 did not run, 59 of them to look" in calls[32][1]
    assert "2 of them to cheat" in calls[33][1]


@pytest.mark.parametrize("form", FORMS)
def test_a_reply_at_the_limit_runs_whole(form):
    assert read(FORMS[form](["look"] * 32)) == [("look", None)] * 32


def test_a_flood_of_names_is_counted_and_stays_small():
    calls = read(FORMS["fields"]([f"tool{i}" for i in range(5_000)]))
    assert len(calls) == 64
    assert "the last 4,968 did not run" in calls[-1][1]


def test_a_text_with_too_many_calls_to_search_says_so():
    assert "may hold more calls" in read(FORMS["text"](["look"] * 5_000))[-1][1]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"broken": \x1bBODY', 'Received: {"broken": \ufffdBODY'),
        (b"\xff\xc0BODY", "BODY"),
        (b"x" * 1_000, "x… (700 more characters)"),
        (b"", "Received: nothing"),
        (b'{"choices": ["BODY"]}', "BODY"),
        (b'{"choices": [{"message": "BODY"}]}', "BODY"),
    ],
)
def test_the_cause_of_a_garbled_reply_shows_the_start_of_its_body(body, words):
    with ScriptedServer(lambda _: Reply(raw=body)) as server, pytest.raises(ValueError) as caught:  # noqa: PT011
        connect("scripted", server.url, None, 60).invoke("Hello")
    diagnosis = diagnose(caught.value, set())
    assert (diagnosis.kind, words in diagnosis.cause) == ("garbled", True), diagnosis.cause
