import pytest

from tickgraph.checkpoints.errors import InputError
from tickgraph.checkpoints.runfile import writing
from tickgraph.runtime.approvals import Approvals, Decision, Question, approver_for, personal_decision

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
