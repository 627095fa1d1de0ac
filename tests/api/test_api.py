import asyncio
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

import tickgraph
from support.runs import shock, tiny

SCENARIO = tiny(events=[shock(3)])


@pytest.fixture(scope="module")
def digest(tmp_path_factory):
    return tickgraph.run(SCENARIO, out=tmp_path_factory.mktemp("run"), approve="all").digest


def paused_then_approved():
    waiting = tickgraph.run(SCENARIO)
    assert (waiting.status, waiting.pending.tick) == ("waiting", 3)
    return tickgraph.approve(waiting).digest


def test_it_runs_inside_an_event_loop_as_in_a_notebook(digest):
    async def cell():
        return paused_then_approved()

    assert asyncio.run(cell()) == digest


def test_runs_in_several_threads_do_not_disturb_each_other(digest):
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(paused_then_approved) for _ in range(3)]
    assert [run.result() for run in runs] == [digest] * 3
    assert len(tickgraph.list_runs()) == 3


def test_it_runs_inside_a_node_of_a_users_own_graph(digest):
    class State(TypedDict):
        digest: str

    graph = StateGraph(State).add_node("market", lambda state: {"digest": paused_then_approved()})
    graph = graph.add_edge(START, "market").compile(checkpointer=InMemorySaver())
    assert graph.invoke({"digest": ""}, {"configurable": {"thread_id": "mine"}}) == {"digest": digest}


def test_progress_is_told_the_start_and_every_tick():
    told = []
    tickgraph.run(tiny(ticks=3), out="run", progress=lambda *report: told.append(report))
    assert told == [(Path("run"), tick, 3) for tick in (0, 1, 2, 3)]


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, "interrupted"), (ZeroDivisionError, "failed")])
def test_an_exception_reaches_the_caller_and_leaves_a_run_that_resumes(digest, error, status):
    def progress(folder, committed, planned):
        if committed == 4:
            raise error

    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(error):
        tickgraph.run(SCENARIO, approve="all", progress=progress)

    assert signal.getsignal(signal.SIGINT) is handler
    assert (tickgraph.status().status, tickgraph.status().ticks) == (status, 4)
    resumed = tickgraph.resume("latest")
    assert (resumed.digest, resumed.error) == (digest, None)


def test_an_unknown_policy_is_refused_before_a_run_is_made():
    with pytest.raises(tickgraph.InputError, match="'pause', 'all', 'none'"):
        tickgraph.run(SCENARIO, approve="yes")
    assert not Path("runs").exists()


def test_importing_it_does_not_load_langgraph():
    code = "import sys, tickgraph.cli.main; print('langgraph' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
