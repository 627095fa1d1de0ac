"""A reply past the limit is a failed step, and is not read to its end."""

import gc
import gzip

import pytest
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

import tickgraph
from support.models import DONE, at_first, attempts, desk, each_turn, outcomes, play, steps, turn
from support.providers import Canned, choice, native, stored_replies
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

HUGE = Reply(text="x" * 20_000_000)
# Each breaks off halfway, so a client that read on would report a dropped connection.
UNENDING = Reply(raw=b" " * 20_000_000, cut=True)
BOMB = Reply(raw=gzip.compress(b" " * 10_000_000) * 200, headers={"Content-Encoding": "gzip"}, cut=True)


@pytest.mark.parametrize("reply", [HUGE, UNENDING, BOMB], ids=["huge", "unending", "bomb"])
def test_a_reply_past_the_limit_is_an_invalid_step_of_unknown_cost(reply):
    run, _ = play(each_turn(reply, DONE))
    assert outcomes() == [("(no call)", "invalid"), ("write_event", "ok")]
    assert "larger than the limit of 4 MB" in steps()[0].error
    assert (run.model.cost_usd, len(str(stored_replies())) < 5_000, tickgraph.verify("run").ok) == (None, True, True)


def test_an_error_with_a_huge_body_is_still_that_error():
    play(at_first(Reply(status=503, raw=b"x" * 20_000_000), DONE))
    assert (attempts(), outcomes()) == (["error", "reply"], [("write_event", "ok")])


def test_a_long_reply_within_the_limit_is_read():
    play(each_turn(Reply(DONE.calls, text="word " * 600_000)))
    assert outcomes() == [("write_event", "ok")]


def test_a_huge_reply_of_a_model_made_in_python_is_not_stored():
    tickgraph.run(desk(), out="run", model=Canned(replies=[AIMessage("x" * 5_000_000)]))
    assert ("larger than the limit" in turn()["failure"], len(str(stored_replies())) < 5_000) == (True, True)


def test_a_chat_openai_made_in_python_stops_reading_too_and_is_itself_unchanged():
    with ScriptedServer(at_first(BOMB, DONE, Reply(text="x" * 5_000_000))) as server:
        model = ChatOpenAI(model="m", base_url=server.url, api_key="none")
        tickgraph.run(desk(model={"attempts": 1}), out="run", model=model)
        assert "larger than the limit" in steps()[0].error
        assert len(model.invoke("hello").text) == 5_000_000


@pytest.mark.parametrize(
    "long",
    [
        {"content": "word " * 100_000},
        {"content": "word " * 700_000},
        {"content": [{"type": "text", "text": "word " * 700_000}]},
        {"content": f"<think>{'word ' * 700_000}</think>"},
        {"reasoning_content": "word " * 700_000},
    ],
    ids=["read", "unread", "block", "tagged", "field"],
)
def test_a_long_text_beside_a_call_is_shortened_before_it_is_stored_or_sent_back(long):
    _, requests = play(each_turn(choice(long | {"tool_calls": [native("query_position", {})]}), DONE))
    assert outcomes() == [("query_position", "ok"), ("write_event", "ok")]
    assert (len(str(requests[1])) < 50_000, len(str(stored_replies())) < 50_000) == (True, True)
    assert tickgraph.verify("run").ok


@pytest.mark.parametrize("calls", [[], [("query_position", {})]])
def test_a_text_too_long_to_search_for_its_call_is_an_invalid_step_of_known_cost(calls):
    run, _ = play(each_turn(Reply(calls, text=f"{'word ' * 70_000}read_news(){' word' * 70_000}"), DONE))
    assert ("longer than the limit" in steps()[0].error, run.model.cost_usd > 0) == (True, True)


def test_collecting_one_runs_client_does_not_cut_another_runs_call():
    def after_collecting(request):
        gc.collect()
        return DONE

    with ScriptedServer(after_collecting) as server:
        for out in ("earlier", "run"):
            tickgraph.run(desk(), out=out, base_url=server.url)
    assert len(server.requests) == 2
