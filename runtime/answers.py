"""Checks an answer before it is stored, wherever it was given: in the terminal, the viewer, Studio or a function."""

from .approvals import BUDGET, Decision, Question, with_plain_edits
from .budget import check_new_limit
from .workflow import Workflow


def checked_answer(workflow: Workflow, question: Question, decision: Decision) -> Decision:
    """Return the decision as it is to be stored, or raise `InputError` for edits that make no sense."""
    if question.kind != BUDGET:
        return workflow.check_answer(question, decision)
    any_number = dict.fromkeys(question.editable, 0.0)  # so that a fraction of a call is refused in plain words
    decision = with_plain_edits(question.model_copy(update={"editable": any_number}), decision)
    check_new_limit(question, decision)
    return decision
