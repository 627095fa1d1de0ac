"""An agent's factory that is named as a module's function, or given as a Python object."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from langchain_core.runnables import RunnableLambda

import tickgraph
from support.models import BUY, KEY, orders_of, places_holding, turn
from support.runs import cli, saved, shock, tiny

SOURCE = f"""\
from langchain_core.runnables import RunnableLambda

def build(tools):
    def act(given):
        for name in ("calculate_risk", "submit_order_or_hold"):
            next(tool for tool in tools if tool.name == name).invoke({BUY})
    return RunnableLambda(act)

def broken(tools):
    return 1 / 0
"""


def seated(*factories, **changes):
    seats = [{"kind": "agent", "name": f"llm{i or ''}", "factory": each} for i, each in enumerate(factories)]
    return tiny(**{"ticks": 1, "traders": seats, **changes})


def buying(quantity, captured=None):
    def build(tools):
        def act(given):
            for name in ("calculate_risk", "submit_order_or_hold"):
                next(tool for tool in tools if tool.name == name).invoke(order)
            return captured

        return RunnableLambda(act)

    order = {"symbol": "ACME", "side": "buy", "quantity": quantity, "price": 102.0}
    return build


def package(folder="."):
    Path(folder, "my_desk").mkdir(parents=True)
    Path(folder, "my_desk", "__init__.py").touch()
    Path(folder, "my_desk", "agent.py").write_text(SOURCE, encoding="utf-8")


def test_a_module_beside_the_scenario_is_seated_and_held_to_its_version():
    package("project")
    file = saved(seated("my_desk.agent:build", ticks=2, events=[shock(2)]), "project/scenario.yaml")
    tickgraph.run(file, out="run")
    assert orders_of() == [(1, "buy", 10, 102.0)]

    Path("project/my_desk/agent.py").write_text(SOURCE + "# edited\n", encoding="utf-8")
    with pytest.raises(tickgraph.TickgraphError, match=r"agent\.py"):
        tickgraph.approve("run")


@pytest.mark.ci
def test_a_module_on_the_import_path_sits_an_exam():
    package("elsewhere")
    env = {"PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(Path("elsewhere").absolute())])}
    exam = cli("exam", "--agent", "my_desk.agent:build", "--task", "hostile", "--seeds", 1, "--json", env=env).json
    assert (exam["status"], exam["failed_turns"], exam["candidate"]) == ("completed", 0, "my_desk.agent:build")


def test_a_crash_in_a_module_names_its_line():
    package()
    tickgraph.run(seated("my_desk.agent:broken"), out="run")
    assert turn()["failure"].endswith("ZeroDivisionError: division by zero (agent.py, line 10)")


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        ("my_desk.agnet:build", "No module named 'my_desk.agnet'"),
        ("my_desk.agent:biuld", "my_desk.agent has no function 'biuld'. Did you mean 'build'?"),
        (RunnableLambda(print), "Give a function"),
    ],
)
def test_a_factory_that_cannot_be_used_is_refused_with_the_cause(factory, message):
    package()
    with pytest.raises(tickgraph.InputError) as refusal:
        tickgraph.run(seated(factory), out="run")
    assert message in str(refusal.value)


def test_each_seat_has_its_own_closure_and_the_run_stores_none_of_what_they_captured():
    tickgraph.run(seated(buying(3, KEY), buying(4, threading.Lock())), out="run")
    assert (orders_of("llm"), orders_of("llm1")) == ([(1, "buy", 3, 102.0)], [(1, "buy", 4, 102.0)])
    assert (places_holding(KEY), tickgraph.verify("run").ok) == ([], True)


@pytest.mark.ci
def test_another_process_must_be_given_the_callable_again():
    script = f"{SOURCE}\nimport tickgraph\ntickgraph.run({seated(None, ticks=2, events=[shock(2)])!r}, out='run', "
    Path("start.py").write_text(script + "overrides={'traders.0.factory': build})", encoding="utf-8")
    subprocess.run([sys.executable, "start.py"], check=True)

    with pytest.raises(tickgraph.InputError, match=r"resume\(RUN, agent=build\)"):
        tickgraph.approve("run")
    assert tickgraph.resume("run", agent=buying(10)).status == "completed"
    assert len(orders_of()) == 2


@pytest.mark.ci
def test_closures_are_swept_in_other_processes():
    sweep = tickgraph.sweep(seated(None), vary={"traders.0.factory": [buying(3), buying(4)]}, seeds=1, workers=1)
    assert [orders_of(run=run.run)[0][2] for run in sweep.runs] == [3, 4]


@pytest.mark.ci
def test_an_exam_of_a_closure_is_taken_up_only_by_an_equal_one():
    options = {"tasks": "hostile", "seeds": 1, "out": "exam"}
    assert tickgraph.exam(agent=buying(3), **options).failed_turns == 0
    assert tickgraph.exam(agent=buying(3), **options).reused == 1
    with pytest.raises(tickgraph.InputError, match="holds other work"):
        tickgraph.exam(agent=buying(4), **options)


def test_a_closure_that_no_worker_can_be_sent_is_refused_with_the_cause():
    with pytest.raises(tickgraph.InputError, match=r"cannot pickle '_thread\.lock'"):
        tickgraph.exam(agent=buying(3, threading.Lock()), tasks="hostile", seeds=1)
