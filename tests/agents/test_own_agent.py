"""A user's own agent: what it may do, what it cannot reach, and when its code runs."""

import json
import sys
import textwrap
from pathlib import Path

import pytest

import tickgraph
from support.models import (
    BUY,
    KEY,
    PROCEDURE,
    WHOLE_TURN,
    each_turn,
    events,
    orders_of,
    outcomes,
    places_holding,
    play,
    turn,
)
from support.runs import cli, cli_here, saved, shock, tiny
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

RUNNABLE = """\
import json, os, time
from pathlib import Path
from langchain_core.runnables import RunnableLambda

def build(tools):
    tools = {{tool.name: tool for tool in tools}}
    def act(given):
        tick = json.loads(tools["read_market_state"].invoke({{}}))["tick"]
        tools["calculate_risk"].invoke({order})
        tools["submit_order_or_hold"].invoke({order})
{body}
    return RunnableLambda(act)
"""
CREATE_AGENT = "from langchain.agents import create_agent\nbuild = lambda tools, model: create_agent(model, tools)"


def seated(source, ticks=2, **seat):
    Path("mine.py").write_text(textwrap.dedent(source), encoding="utf-8")
    mine = {"kind": "agent", "name": "llm", "factory": "mine.py:build", **seat}
    return tiny(ticks=ticks, traders=[*tiny()["traders"], mine])


def buys_and_then(body, **seat):
    return seated(RUNNABLE.format(order=BUY, body=textwrap.indent(body, " " * 8)), **seat)


def test_its_calls_get_the_same_permissions_and_trace_in_the_replys_order():
    stray = [("mutate_price_directly", {"price": 1}), ("calculate_risk", BUY | {"quantity": -5}), ("guess", {})]
    run, _ = play(each_turn(Reply([*stray, *WHOLE_TURN.calls])), seated(CREATE_AGENT, ticks=1), model="scripted")

    refused = [("mutate_price_directly", "forbidden"), ("calculate_risk", "invalid"), ("guess", "invalid")]
    assert outcomes() == refused + [(tool, "ok") for tool in PROCEDURE]
    assert (turn()["decider"], run.model.calls, orders_of()) == ("model", 1, [(1, "buy", 10, 102.0)])


def test_its_model_has_the_same_limit_on_calls():
    scenario = seated(CREATE_AGENT, ticks=1, max_calls=3)
    _, requests = play(each_turn(Reply([("read_news", {})])), scenario, model="scripted")
    assert len(requests) == 3
    assert "limit of 3 model calls" in turn()["failure"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("if tick == 1: 1 / 0", "crashed with ZeroDivisionError: division by zero (mine.py, line 11)"),
        ("if tick == 1: raise SystemExit(3)", "crashed with SystemExit"),
        ("if tick == 1: time.sleep(600)", "took longer than 1.5 s"),
        ('while tick == 1 and "SPIN" in os.environ: pass', "took longer than 1.5 s"),
    ],
)
def test_a_crash_or_a_hang_costs_that_turn_and_its_order(body, cause, monkeypatch):
    monkeypatch.setenv("SPIN", "until this test ends")
    run = tickgraph.run(buys_and_then(body, timeout=1.5), out="run")

    (failure,) = events("turn_failed")
    assert (failure["tick"], run.status, run.model.failed_turns) == (1, "completed", 1)
    assert cause in failure["cause"]
    assert orders_of() == [(2, "buy", 10, 102.0)]
    assert tickgraph.verify("run").problems == []


def test_an_abandoned_turn_that_wakes_up_cannot_act():
    body = """\
if tick == 1:
    while not Path("wake").exists(): time.sleep(0.01)
    try: tools["write_event"].invoke({"text": "late"})
    except Exception as error: Path("refusal").write_text(str(error))
    finally: Path("tried").touch()
else:
    Path("wake").touch()
    while not Path("tried").exists(): time.sleep(0.01)"""
    run = tickgraph.run(buys_and_then(body, timeout=1.5), out="run")

    assert Path("refusal").read_text() == "the turn has ended"
    assert (run.status, events("note"), orders_of()) == ("completed", [], [(2, "buy", 10, 102.0)])


@pytest.mark.ci
def test_a_process_exits_although_its_agent_still_spins():
    assert cli("run", saved(buys_and_then("while True: pass", timeout=0.5))).code == 0


def test_a_tool_kept_from_an_earlier_turn_does_nothing():
    body = 'build.__dict__.setdefault("kept", tools)["write_event"].invoke({"text": "hello"})'
    tickgraph.run(buys_and_then(body), out="run")
    assert [event["tick"] for event in events("note")] == [1]
    assert "the turn has ended" in turn(2)["failure"]


def test_its_graph_inherits_neither_our_context_nor_our_checkpointer():
    source = """
        import json
        from pathlib import Path
        from langgraph.graph import START, MessagesState, StateGraph

        def look(state, config, runtime):
            saver = config["configurable"].get("__pregel_checkpointer")
            Path("seen.json").write_text(json.dumps([repr(runtime.context), repr(saver), repr(config), list(state)]))

        def build(tools):
            return StateGraph(MessagesState).add_node(look).add_edge(START, "look").compile()
    """
    tickgraph.run(seated(source, ticks=1), out="run")
    context, saver, config, state = json.loads(Path("seen.json").read_text())
    assert (context, saver, state) == ("None", "None", ["messages"])
    assert "RunContext" not in config
    assert "tick-1" not in config


def test_an_agent_that_is_only_async_works():
    source = """
        from langchain_core.runnables import RunnableLambda

        def build(tools):
            async def act(given):
                await next(tool for tool in tools if tool.name == "write_event").ainvoke({"text": "hi"})
            return RunnableLambda(act)
    """
    tickgraph.run(seated(source, ticks=1), out="run")
    assert outcomes() == [("write_event", "ok")]


def test_a_broken_endpoint_stops_the_run_even_if_the_agent_swallows_the_error():
    source = """
        from langchain_core.runnables import RunnableLambda

        def build(tools, model):
            return RunnableLambda(lambda given: model.invoke("Hello")).with_fallbacks([RunnableLambda(str)])
    """
    with pytest.raises(tickgraph.RunError, match="API key"):
        play(each_turn(Reply(status=401)), seated(source), model="scripted")
    assert tickgraph.status("run").ticks == 0


def test_looking_at_a_stored_run_never_runs_its_code():
    source = buys_and_then('Path("acted").touch()')
    Path("mine.py").write_text(Path("mine.py").read_text() + '\nPath("loaded").touch()\n')
    tickgraph.run(source, out="runs/mine")
    for mark in ("loaded", "acted"):
        Path(mark).unlink()
    for name in [name for name in sys.modules if name.startswith("tickgraph_user_")]:
        del sys.modules[name]  # as in a new process

    for command in (["list"], ["status", "mine"], ["verify", "mine"], ["eval", "mine"], ["resume", "mine"]):
        assert cli_here(*command).code == 0
        assert not Path("loaded").exists(), command
        assert not Path("acted").exists(), command


def test_a_run_keeps_the_code_that_it_started_with():
    tickgraph.run(buys_and_then("pass") | {"events": [shock(2)]}, out="run")
    Path("mine.py").unlink()
    for name in [name for name in sys.modules if name.startswith("tickgraph_user_")]:
        del sys.modules[name]
    assert (tickgraph.approve("run").status, len(orders_of())) == ("completed", 2)


def test_a_key_that_it_quotes_is_not_stored(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    body = 'key = os.environ["ANTHROPIC_API_KEY"]\ntools["write_event"].invoke({"text": key})\nraise ValueError(key)'
    tickgraph.run(buys_and_then(body, ticks=1), out="run")
    assert "ValueError: [key]" in turn()["failure"]
    assert places_holding(KEY) == []


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("def biuld(tools): ...", "has no function 'build'.*biuld"),
        ("def build(:", "SyntaxError"),
        ("import not_installed", "ModuleNotFoundError.*line 1"),
        (f"KEY = '{KEY}'", "line 1 seems to hold an API key"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_before_there_is_a_run(source, advice):
    with pytest.raises(tickgraph.InputError, match=advice):
        tickgraph.run(seated(source), out="run")
    assert not Path("run").exists()


def test_an_agent_that_asks_a_model_when_none_is_named_stops_the_run_and_says_how_to_go_on():
    result = cli_here("run", saved(seated(CREATE_AGENT, ticks=1)), "--out", "run")
    assert (result.code, "--model NAME" in result.err, "tickgraph resume run" in result.err) == (1, True, True)

    with ScriptedServer(each_turn(WHOLE_TURN)) as server:
        assert tickgraph.resume("run", model="scripted", base_url=server.url).status == "completed"
    assert orders_of() == [(1, "buy", 10, 102.0)]


def test_an_agent_whose_abandoned_turns_never_end_is_not_started_a_fourth_time():
    scenario = buys_and_then("while not Path('done').exists(): time.sleep(0.01)", timeout=0.5) | {"ticks": 5}
    tickgraph.run(scenario, out="run")
    Path("done").touch()
    causes = [event["cause"] for event in events("turn_failed")]
    assert ["still running" in cause for cause in causes] == [False, False, False, True, True]
