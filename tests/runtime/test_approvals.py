from pathlib import Path

import pytest

import tickgraph
from support.runs import shock, tiny
from tickgraph.checkpoints.errors import InputError
from tickgraph.checkpoints.runfile import writing
from tickgraph.runtime.approvals import Approvals, Decision, Question, approver_for, personal_decision
from tickgraph.viewer.library import annotating

YES, NO = Decision(approved=True), Decision(approved=False)


def question(tick=1, subject="buns"):
    return Question(tick=tick, kind="menu", subject=subject, summary="Bake them?", if_rejected="None are baked.")


@pytest.fixture
def approvals(tmp_path):
    with writing(tmp_path / "run", create=lambda file: None) as file:
        yield Approvals(file)


def test_the_first_answer_stands(approvals):
    approvals.decide(question(), NO)
    assert approvals.decide(question(), YES) == NO
    assert approvals.decided() == [(question(), NO)]


@pytest.mark.parametrize("other", [question(tick=2), question(subject="pies")])
def test_an_answer_is_to_one_question_only(approvals, other):
    approvals.decide(question(), YES)
    assert approvals.pending() is None
    approvals.post(other)
    assert (approvals.decision(other), approvals.pending()) == (None, other)


def test_an_unknown_policy_is_refused():
    with pytest.raises(InputError, match="'pause', 'all', 'none'"):
        approver_for("yes")


def test_an_overlong_note_is_refused():
    with pytest.raises(InputError, match=r"^note: "):
        personal_decision(True, {}, "x" * 10_001)


def test_a_terminal_that_loses_the_race_for_an_answer_is_told_once(caplog):
    def slow_person(question):
        if question.tick == 2:
            with annotating(Path("run")) as file:
                Approvals(file).decide(question, Decision(approved=False))
        return Decision(approved=True)

    tickgraph.run(tiny(events=[shock(2), shock(3)]), out="run", approve=slow_person)
    assert [record.getMessage() for record in caplog.records] == [
        "Your answer came second and was not used. The question was already rejected elsewhere."
    ]
