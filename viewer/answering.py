"""A person's answer to the one question that the page showed."""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile
from ..runtime.answers import checked_answer
from ..runtime.approvals import Approvals, Question, personal_decision
from ..runtime.installed import workflow_of
from .consent import take_consent
from .library import annotating


class AnswerOutcome(NamedTuple):
    """What became of an answer. It `is_new` unless the question had been answered before."""

    is_new: bool
    agrees: bool
    """Whether the answer that stands is the one that was given."""


class AnswerForm(NamedTuple):
    """What a form sends."""

    tick: int
    key: str
    approved: bool
    fields: Mapping[str, str]
    """The editable values, as typed. Only those that were changed are edits."""
    note: str
    fingerprint: str | None
    """That of the question which the form showed. A script may leave it out."""
    trust: str | None


def fingerprint(file: RunFile, question: Question) -> str:
    """Return a value that is the same only for the same question, in all its content, of the same run."""
    return hashlib.sha256(ascii([file.fact("created"), question.model_dump()]).encode()).hexdigest()


def store_answer(folder: Path, answer: AnswerForm) -> AnswerOutcome:
    """Store an answer and its consent. Raise `InputError` if it is not valid for the question that the run asked."""
    with annotating(folder) as file:
        approvals = Approvals(file)
        asked = [approvals.pending(), *(question for question, _ in approvals.decided())]
        question = next((q for q in asked if q and (q.tick, q.key) == (answer.tick, answer.key)), None)
        if question is None:
            raise InputError("This run has asked no such question. Nothing was changed.")
        if answer.fingerprint not in (None, fingerprint(file, question)):
            raise InputError("The run or its question has changed since that page was made. Nothing was changed.")
        workflow = workflow_of(file)
        take_consent(file, answer.trust)
        edits = _edits(question, answer.fields) if answer.approved else {}
        before = approvals.decision(question)
        try:
            given = checked_answer(workflow, question, personal_decision(answer.approved, edits, answer.note))
        except InputError:
            if before is None:
                raise
            return AnswerOutcome(is_new=False, agrees=False)
        stands = approvals.decide(question, given)
        return AnswerOutcome(is_new=before is None, agrees=stands == given)


def as_typed(value: JsonValue) -> str:
    """Return a proposed value as its field shows it."""
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _edits(question: Question, fields: Mapping[str, str]) -> dict[str, object]:
    """A text field drops line breaks, which is not the person's doing."""
    return {
        name: _value(text.strip(), question.editable.get(name))
        for name, text in fields.items()
        if _one_line(text) != _one_line(as_typed(question.editable.get(name)))
    }


def _value(text: str, proposed: JsonValue) -> object:
    """A list or a mapping is typed as JSON. Other text is converted, or refused, when the edit is checked."""
    if isinstance(proposed, list | dict):
        with contextlib.suppress(ValueError):
            return json.loads(text)
    return text or None


def _one_line(text: str) -> str:
    return text.replace("\n", "").replace("\r", "").strip()
