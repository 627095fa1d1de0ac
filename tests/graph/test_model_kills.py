"""SIGKILLs of the real command while models are being asked."""

import gzip
import json
import threading
from collections import Counter
from pathlib import Path

import pytest

import tickgraph
from support.models import PROCEDURE, attempts, desk, orders_of, outcomes, play, shown
from support.runs import KILLED, cli, column, ended, history, kill, query, saved, shock, started
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import ScriptedServer

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_agent" / "scenario.yaml"


def journalled():
    """The requests that have a stored reply, each as the texts that it showed."""
    prompts = column("faulted", "select prompt from model_calls where outcome = 'reply'")
    return {tuple(message["text"] for message in json.loads(gzip.decompress(p))["messages"]) for p in prompts}


def texts(request):
    return tuple(message["content"] or "" for message in request["messages"])


@pytest.mark.ci
def test_no_request_is_sent_again_once_its_reply_is_in_the_journal():
    roles = {"news": {"model": "default"}, "narrative": {"model": "default"}}
    scenario = desk({"count": 3}, ticks=4, events=[shock(2, approval=False)], **roles)
    faults = [kill("reply", 2), kill("submit_order_or_hold", 3) | {"agent": "llm-2"}, kill("artifacts", 4)]
    doomed, lock = [], threading.Lock()

    def script(request):
        with lock:
            if doomed and len(server.requests) >= 8:  # from outside, with this call in flight
                doomed.pop().kill()
        return stand_in(request)

    clean, needed = play(stand_in, scenario, out="clean")
    with ScriptedServer(script) as server:
        command = ["run", saved(scenario | {"faults": faults}), "--out", "faulted", "--base-url", server.url]
        with started(*command) as process:
            doomed.append(process)
            assert ended(process).code == KILLED
        marks = [(journalled(), len(server.requests))]
        for _ in faults:
            assert cli("resume", "faulted").code == KILLED
            marks.append((journalled(), len(server.requests)))
        resumed = tickgraph.resume("faulted")

    for stored, seen in marks:
        assert stored
        assert stored <= set(map(texts, server.requests[:seen]))
        assert stored.isdisjoint(map(texts, server.requests[seen:]))
    assert 1 <= len(server.requests) - len(needed) <= attempts("faulted").count("sent")
    assert set(map(shown, server.requests)) == set(map(shown, needed))
    assert (resumed.digest, resumed.model.replies_cost_usd) == (clean.digest, clean.model.cost_usd)
    assert resumed.model.cost_usd is None, "the calls that were in flight may be billed too"
    assert orders_of("llm-2", "clean")
    assert history("faulted") == history("clean")
    assert tickgraph.verify("faulted").problems == []


@pytest.mark.ci
def test_the_example_agent_killed_in_mid_turn_places_its_order_once_and_pays_for_nothing_twice():
    clean, needed = play(stand_in, EXAMPLE, out="clean", model="scripted", ticks=4)
    tick = orders_of("mine", "clean")[0][0]
    # Its order is staged, and the turn not yet closed.
    fault = json.dumps([kill("write_event", tick) | {"agent": "mine"}])

    with ScriptedServer(stand_in) as server:
        options = ["--ticks", 4, "--set", f"faults={fault}", "--model", "scripted", "--base-url", server.url]
        assert cli("run", EXAMPLE, "--out", "faulted", *options).code == KILLED
        assert len(server.requests) == 5 * tick
        assert query("faulted", "select 1 from trace where (tick, actor) = (?, 'mine')", tick) == []
        resumed = tickgraph.resume("faulted")

    assert Counter(map(shown, server.requests)) == Counter(map(shown, needed))
    assert outcomes(tick, "mine", "faulted") == [(tool, "ok") for tool in PROCEDURE]
    assert resumed.digest == clean.digest
    assert history("faulted") == history("clean")
    assert tickgraph.verify("faulted").problems == []
