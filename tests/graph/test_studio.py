import os
import shutil
import signal
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from langgraph_sdk import get_sync_client

import tickgraph
from support.models import DONE, desk, each_turn
from support.runs import committed, saved, shock, tiny, wait_until
from tickgraph.graph.studio import Studio, StudioSettings
from tickgraph.runtime.models.scripted import ScriptedServer

QUIET = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}


@pytest.fixture
def studio():
    """`langgraph dev` on the project's own langgraph.json."""
    shutil.copy(Path(__file__).parents[2] / "langgraph.json", ".")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload", "--port", str(port)]
    with Path("studio.log").open("w") as log:
        server = subprocess.Popen(command, env=os.environ | QUIET, stdout=log, stderr=log, start_new_session=True)
    try:
        wait_until(listens, server)
        yield get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.mark.ci
def test_studio_advances_ticks_and_takes_an_answer_to_an_interrupt(studio):
    scenario = tiny(ticks=3, events=[shock(2)])
    thread, context = studio.threads.create()["thread_id"], {"scenario": saved(scenario), "folder": "run"}

    def play(**how):
        return studio.runs.wait(thread, "tick", context=context, **how)

    assert play(input={})["tick"] == 1
    (asked,) = play(input={})["__interrupt__"]
    assert (asked["value"]["kind"], committed("run")) == ("shock", 1)
    play(command={"resume": {"approved": True, "edits": {"value_change": -0.02}}})
    assert play(input={})["tick"] == 3

    edited = tickgraph.Decision(approved=True, edits={"value_change": -0.02})
    assert tickgraph.status("run").digest == tickgraph.run(scenario, approve=lambda _: edited).digest
    assert tickgraph.verify("run").ok
    with pytest.raises(Exception, match="has finished"):
        play(input={})


def test_a_spent_budget_is_an_interrupt_there_too(monkeypatch):
    with ScriptedServer(each_turn(DONE)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        graph = (studio := Studio()).compile(InMemorySaver())
        settings = StudioSettings(saved(desk(ticks=3, budget={"calls": 1})), "run")
        with studio:
            submit = partial(graph.invoke, config={"configurable": {"thread_id": "1"}}, context=settings)
            submit({})
            assert (submit({})["__interrupt__"][0].value["kind"], len(server.requests)) == ("budget", 1)
            assert (submit(Command(resume={"approved": True}))["tick"], len(server.requests)) == (2, 2)
