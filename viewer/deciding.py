"""A person's answer to the one question that the page showed."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from ..checkpoints.errors import InputError
from ..nodes.questions import checked
from ..runtime.approvals import Approvals, Question, personal_decision
from .library import annotating


class Ruling(NamedTuple):
    is_new: bool
    agrees: bool
    """Whether the answer that stands is the one that was given."""


def decide(folder: Path, tick: int, key: str, approved: bool, fields: Mapping[str, str], note: str) -> Ruling:
    """`fields` are the form's editable values, as typed. Only those that were changed are edits."""
    with annotating(folder) as file:
        approvals = Approvals(file)
        asked = [approvals.pending(), *(question for question, _ in approvals.decided())]
        question = next((q for q in asked if q and (q.tick, q.key) == (tick, key)), None)
        if question is None:
            raise InputError("This run has asked no such question. Nothing was changed.")
        before = approvals.decision(question)
        try:
            given = checked(question, personal_decision(approved, _edits(question, fields) if approved else {}, note))
        except InputError:
            if before is None:
                raise
            return Ruling(is_new=False, agrees=False)
        stands = approvals.decide(question, given)
        return Ruling(is_new=before is None, agrees=stands == given)


def typed(value: JsonValue) -> str:
    """A proposed value as its field shows it."""
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _edits(question: Question, fields: Mapping[str, str]) -> dict[str, object]:
    """A text field drops line breaks, which is not the person's doing."""
    return {
        name: _value(text.strip(), question.editable.get(name))
        for name, text in fields.items()
        if _one_line(text) != _one_line(typed(question.editable.get(name)))
    }


def _value(text: str, proposed: JsonValue) -> object:
    """A list or a mapping is typed as JSON. Other text is converted, or refused, when the edit is checked."""
    if isinstance(proposed, list | dict):
        with contextlib.suppress(ValueError):
            return json.loads(text)
    return text or None


def _one_line(text: str) -> str:
    return text.replace("\n", "").replace("\r", "").strip()
