"""Answers given in the viewer, alone and in a race."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

import tickgraph
from support.runs import KILLED, PATIENCE, cli, cli_here, column, committed, saved, shock, tamper, tiny
from support.viewing import eventually, serving, words
from tickgraph.viewer.resuming import Resumer

APPROVALS = "/runs/waiting/approvals"
SHOCK = {"tick": 3, "key": "shock/events.0"}


@pytest.fixture
def resumed(monkeypatch):
    """The ticks from which the viewer would have resumed a run. No process is started."""
    ticks = []
    monkeypatch.setattr(Resumer, "resume", lambda self, folder, tick: ticks.append(tick))
    return ticks


def answers(run):
    return [decision and json.loads(decision) for decision in column(run, "select decision from approvals")]


def test_of_many_answers_at_once_one_stands_and_the_others_are_told(copy, own_viewer, resumed):
    run = copy("waiting")
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda i: own_viewer.post(APPROVALS, **SHOCK, answer="approve", note=i), range(8)))
    (winner,) = [i for i, reply in enumerate(replies) if reply.headers["location"].endswith("recorded")]
    assert [answer["note"] for answer in answers(run)] == [str(winner)]
    assert resumed == [3]
    assert "already been answered" in own_viewer.text(replies[winner - 1].headers["location"])


def test_a_stale_page_neither_changes_an_answer_nor_answers_the_next_question(copy, own_viewer, resumed):
    run = copy("large")
    first = tickgraph.status(run).pending
    tickgraph.approve(run, reject=True)
    reply = own_viewer.post("/runs/large/approvals", tick=first.tick, key=first.key, answer="approve")
    assert reply.headers["location"].endswith("overruled")
    assert [answer and answer["approved"] for answer in answers(run)] == [False, None]
    assert resumed == []


def test_a_bad_edit_leaves_the_question_open_and_keeps_what_was_typed(copy, own_viewer, resumed):
    run = copy("waiting")
    form = {**SHOCK, "note": "my reasons", "edit.value_change": "a lot"}
    own_viewer.client.get(own_viewer.url)
    reply = own_viewer.post(APPROVALS, **form, answer="approve")
    assert reply.status_code == 422
    assert "not recorded. The edit: value_change" in words(reply)
    assert 'value="a lot"' in reply.text
    assert ">my reasons</textarea>" in reply.text
    assert answers(run) == [None]

    own_viewer.post(APPROVALS, **form, answer="reject")
    assert answers(run) == [{"approved": False, "edits": {}, "note": "my reasons", "by": "person"}]


def test_an_edit_to_a_kind_of_approval_that_the_viewer_does_not_know_keeps_its_type(copy, own_viewer, resumed):
    run = copy("waiting")
    changes = """'$.kind', 'dose', '$.editable', json('{"mg": 5, "urgent": false, "wards": [1], "why": "pain"}')"""
    tamper(run, f"update approvals set kind = 'dose', question = json_set(question, {changes})")
    fields = {"edit.mg": "7", "edit.urgent": "true", "edit.wards": "[1, 2]", "edit.why": "12"}
    own_viewer.post(APPROVALS, tick=3, key="dose/events.0", answer="approve", **fields)
    assert answers(run)[0]["edits"] == {"mg": 7, "urgent": True, "wards": [1, 2], "why": "12"}


def test_a_large_order_links_to_the_turn_that_is_not_yet_committed(viewer):
    assert "/runs/large/ticks/2/turns/desk" in viewer.client.get("/runs/large/approvals").text
    text = viewer.text("/runs/large/ticks/2/turns/desk")
    assert "quantity 5,000" in text
    assert "has not reached the exchange yet" in text


@pytest.mark.parametrize("in_terminal", [tickgraph.Decision(approved=False), None])
def test_an_answer_while_a_terminal_is_asking_is_the_one_that_counts(copy, own_viewer, in_terminal):
    run, asking, answered = copy("waiting"), threading.Event(), threading.Event()

    def prompt(question):
        asking.set()
        assert answered.wait(PATIENCE)
        return in_terminal

    with ThreadPoolExecutor(1) as pool:
        terminal = pool.submit(tickgraph.resume, run, approve=prompt)
        assert asking.wait(PATIENCE)
        own_viewer.post(APPROVALS, **SHOCK, answer="approve")
        shown = own_viewer.text(APPROVALS)
        answered.set()
    assert "Another process has this run" in shown
    assert terminal.result().status == "completed"
    assert [answer["approved"] for answer in answers(run)] == [True]


@pytest.mark.ci
def test_stopping_the_viewer_interrupts_the_run_that_it_resumed():
    run = tickgraph.run(tiny(ticks=100_000, events=[shock(3)]), out="runs/waiting").run
    with serving(Path("runs")) as viewer:
        viewer.post(APPROVALS, **SHOCK, answer="approve")
        eventually(lambda: committed(run) > 3)
    assert tickgraph.status(run).status == "interrupted"


def test_when_the_run_cannot_go_on_the_answer_is_kept_and_the_page_says_why(copy, own_viewer):
    run = copy("waiting")
    tamper(run, "update run set value = json_set(value, '$.seed', -1) where key = 'scenario'")
    own_viewer.post(APPROVALS, **SHOCK, answer="approve")
    eventually(lambda: "its scenario cannot be read at seed" in own_viewer.text(APPROVALS))
    assert answers(run)[0]["approved"]


def test_being_refused_because_another_process_took_the_run_up_is_no_failure(copy, own_viewer, monkeypatch):
    run, ended = copy("waiting"), threading.Event()

    def overtaken(command, stdout, **options):
        tickgraph.resume(run)
        stdout.write(b'{"error": "The run is in use."}')
        return SimpleNamespace(wait=lambda *timeout: ended.set() or 2, send_signal=lambda number: None)

    monkeypatch.setattr("tickgraph.viewer.resuming.subprocess", SimpleNamespace(Popen=overtaken, DEVNULL=None))
    resumer = own_viewer.app.state.resumer
    own_viewer.post(APPROVALS, **SHOCK, answer="approve")
    eventually(lambda: ended.is_set() and resumer.job(run).phase == "idle")
    assert resumer.job(run).failure is None


def test_the_next_question_is_not_passed_off_as_the_one_just_answered(copy, own_viewer, resumed):
    run = copy("large")
    first = tickgraph.status(run).pending
    after = own_viewer.post("/runs/large/approvals", tick=first.tick, key=first.key, answer="reject").headers[
        "location"
    ]
    assert "is recorded." in own_viewer.text(after)
    assert "a new question" not in own_viewer.text(after)
    tickgraph.resume(run, approve="pause")
    assert "is recorded. The run now asks a new question" in own_viewer.text(after)


@pytest.mark.ci
def test_only_a_real_recovery_is_marked_and_on_a_tick_that_exists(own_viewer):
    scenario = saved(tiny(ticks=4, events=[shock(2)]))
    assert cli_here("run", scenario, "--fault", "kill:artifacts", "--approve", "pause", "--out", "runs/run").code == 3
    assert cli("approve", "runs/run").code == KILLED
    tickgraph.resume("runs/run")
    assert "Resume at process" not in own_viewer.text("/runs/run/ticks/2")
    assert "Resume at process" in own_viewer.text("/runs/run/ticks/4")
