"""A run keeps its prompts and its tools' wording, whatever a later version says."""

import json
from pathlib import Path

import pytest

import tickgraph
from support.features import needs
from support.models import desk
from support.rewording import MARK, reworded
from support.runs import shock, tamper
from support.stored import STATES, stateless
from tickgraph.runtime.models.scripted import ScriptedServer


@pytest.fixture
def server():
    with ScriptedServer(stateless) as server:
        yield server


@needs("committee")
@pytest.mark.parametrize("name", ["model-finished", "json-killed"])
@pytest.mark.ci
def test_after_a_rewording_a_run_goes_on_in_its_own_words_and_pays_for_nothing_twice(server, name):
    scenario, options = STATES[name][0], {"approve": "all", "base_url": server.url}
    whole = tickgraph.run(scenario, out="whole", **options)
    tickgraph.run(scenario, out="run", base_url=server.url)

    with reworded():
        assert tickgraph.verify("whole").problems == []
        assert tickgraph.fork("whole", at=0, **options).digest == whole.digest
        assert tickgraph.resume("run", **options).digest == whole.digest
        assert len(server.requests) == 2 * whole.model.calls
        assert MARK not in json.dumps(server.requests)
        tickgraph.run(scenario, **options)
    assert MARK in json.dumps(server.requests[-1])


@pytest.mark.parametrize(
    "change", [{"traders.2.persona": None}, {"traders.2.decoys": True}, {"model.temperature": 1}], ids=str
)
def test_a_fork_that_changes_what_the_model_is_told_asks_again(server, change):
    run = tickgraph.run(desk({"persona": "Be bold."}), base_url=server.url)
    tickgraph.fork(tickgraph.fork(run, at=1, overrides=change), at=0, overrides=change)
    assert len(server.requests) == 2 * run.model.calls


def test_a_changed_persona_is_no_rewording(server):
    tickgraph.run(desk({"persona": "Be bold."}), out="run", base_url=server.url)
    tamper("run", "update run set value = replace(value, 'bold', 'meek')")
    assert not tickgraph.verify("run").ok


def test_an_own_agents_other_question_does_not_get_the_recorded_answer(server, monkeypatch):
    Path("mine.py").write_text(
        "import os\nfrom langchain_core.runnables import RunnableLambda\n"
        "build = lambda tools, model: RunnableLambda(lambda given: model.invoke(os.environ['QUESTION']))"
    )
    scenario = desk(ticks=1, traders=[{"kind": "agent", "factory": "mine.py:build"}], events=[shock(2)])
    monkeypatch.setenv("QUESTION", "Shall I buy 100")
    run = tickgraph.run(scenario, base_url=server.url)
    tickgraph.fork(run, at=0)
    monkeypatch.setenv("QUESTION", "Shall I buy 10")
    tickgraph.fork(run, at=0)
    assert [request["messages"][0]["content"] for request in server.requests] == ["Shall I buy 100", "Shall I buy 10"]


@pytest.mark.ci
def test_a_sweep_does_not_reuse_results_that_other_words_gave(server, caplog):
    options = {"seeds": 1, "out": "sweep", "base_url": server.url}
    tickgraph.sweep(desk(), **options)
    with reworded():
        assert tickgraph.sweep(desk(), **options).reused == 0
    assert "words a prompt or a tool differently" in caplog.text


def test_an_unchanged_fork_keeps_its_narrative_although_the_report_is_reworded(server, monkeypatch):
    run = tickgraph.run(desk(narrative={"model": "default"}), base_url=server.url)
    monkeypatch.setattr("tickgraph.reports.narrative.events_section", lambda lines: "Nothing much happened.")
    tickgraph.fork(run, at=0)
    assert len(server.requests) == run.model.calls
    tickgraph.fork(run, at=0, overrides={"name": "another"})
    assert len(server.requests) == run.model.calls + 1
