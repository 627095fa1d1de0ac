"""Questions for a person, and their answers, each stored under the key (tick, kind, subject)."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from pydantic import ConfigDict, Field, JsonValue, TypeAdapter, ValidationError

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile
from .reports.result import Part, Result

BUDGET = "budget"
"""The kind of question that only a person can approve."""
EFFECT = "effect"
"""The kind of question that only a person can answer: whether to send an outside call that may have been made."""
NEW_EFFECT = "new_effect"
"""The kind of question that a fork asks before an outside call that its parent did not make."""
STOPS_THE_RUN = "The run stops here for good, and its artifacts are written."

_EDITS = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class Question(Result):
    """What a person is asked. `kind` and `subject` tell it from the tick's other questions."""

    model_config = ConfigDict(frozen=True)

    tick: int
    kind: str
    subject: str
    summary: str
    if_rejected: str
    details: dict[str, JsonValue] = {}
    editable: dict[str, JsonValue] = {}
    """What an answer may change, with the values as proposed."""

    @property
    def key(self) -> str:
        """What tells it from the other questions of its tick."""
        return f"{self.kind}/{self.subject}"

    def in_words(self) -> str:
        return f"tick {self.tick:,} ({self.kind.replace('_', ' ')}): {self.summary.strip()}"

    def in_detail(self) -> Sequence[Part]:
        return [f"If rejected: {self.if_rejected}", f"You can edit: {', '.join(self.editable)}" * bool(self.editable)]


class Decision(Result):
    """An answer to a question. `edits` holds new values for what the question made editable."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    approved: bool
    edits: dict[str, JsonValue] = {}
    note: str = Field("", max_length=10_000)
    by: Literal["person", "policy", "simulation"] = "person"


Approver = Callable[[Question], Decision | None]
"""Answers a question, or returns None to leave the run waiting."""
Approve = Literal["pause", "all", "none"] | Approver
"""Who answers: a policy by its name, or a function."""


def approver_for(policy: str | Approver) -> Approver:
    """Return the approver for a policy's name or a function. Where only a person may answer, the run waits."""
    if not callable(policy) and policy not in ("pause", "all", "none"):
        raise InputError(f"approve is {policy!r}. Use 'pause', 'all', 'none', or a function that answers a question.")

    def answer(question: Question) -> Decision | None:
        if policy == "pause":
            return None
        given = policy(question) if callable(policy) else Decision(approved=policy == "all", by="policy")
        if isinstance(given, Decision) and (question.kind == EFFECT or (question.kind == BUDGET and given.approved)):
            # A function is a policy unless it says in so many words that it has asked a person.
            return given if given.model_dump(exclude_unset=True).get("by") == "person" else None
        return given

    return answer


def personal_decision(approved: bool, edits: Mapping[str, object], note: str) -> Decision:
    """Return a person's answer, or raise `InputError` if the edits or the note cannot be stored."""
    try:
        return Decision.model_validate({"approved": approved, "edits": dict(edits), "note": note, "by": "person"})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None


def with_plain_edits(question: Question, decision: Decision) -> Decision:
    """An edit must name something editable, and give it a value of the type that was proposed."""
    if decision.edits and not decision.approved:
        raise InputError("A rejection cannot carry edits. Either reject, or approve with edits.")
    edits = {}
    for key, value in decision.edits.items():
        if key not in question.editable:
            choices = f"Choose from: {', '.join(question.editable)}." if question.editable else "Approve or reject it."
            raise InputError(f"{key!r} cannot be edited in this {question.kind} approval. {choices}")
        try:
            kind: Any = JsonValue if question.editable[key] is None else type(question.editable[key])
            edits[key] = TypeAdapter(kind, config=_EDITS).validate_python(value)
        except ValidationError as error:
            raise InputError(f"the edit: {key}: {error.errors()[0]['msg']}.") from None
    return decision.model_copy(update={"edits": edits})


class Approvals:
    """A run's questions and answers."""

    def __init__(self, file: RunFile) -> None:
        self._file = file

    def distinct(self, question: Question) -> Question:
        """Return the question under a subject that no other of its tick has, so that it gets its own answer."""
        query = "select question from approvals where (tick, kind, subject) = (?, ?, ?)"
        asked, number = question, 1
        while (rows := self._file.rows(query, _key(asked))) and Question.model_validate_json(rows[0][0]) != asked:
            number += 1
            asked = question.model_copy(update={"subject": f"{question.subject} ({number})"})
        return asked

    def post(self, question: Question) -> None:
        """Store a question, so that it can be answered from another process."""
        with self._file.transaction() as db:
            row = [*_key(question), question.model_dump_json()]
            db.execute("insert or ignore into approvals values (?, ?, ?, ?, null, 0)", row)

    def reuse(self, question: Question) -> None:
        """In a fork, store the parent's answer if it was asked exactly this."""
        with self._file.transaction() as db:
            same = "select * from spare_approvals where (tick, question) = (?, ?) order by rowid limit 1"
            db.execute(f"insert or ignore into approvals {same}", [question.tick, question.model_dump_json()])

    def inherit(self, parent: RunFile, at: int, *, reuse_later: bool, flip: Question | None) -> None:
        """Take over the parent's answers up to tick `at`, and the opposite of its answer to `flip`.

        With `reuse_later`, its later answers are kept aside in case the fork asks the same. Those about spending and
        outside calls are left out: the fork's are new, so it asks again.
        """
        raises = f"kind = '{BUDGET}' and json_extract(decision, '$.approved')"
        later = f"tick > {at} and decision is not null and not ({raises}) and kind not in ('{EFFECT}', '{NEW_EFFECT}')"
        self._file.copy_rows(parent, "approvals", f"tick <= {at} order by rowid")
        for table in ("approvals", "spare_approvals") if reuse_later else ():
            self._file.copy_rows(parent, table, later, into="spare_approvals")
        with self._file.transaction() as db:
            db.execute("update approvals set inherited = 1")
            db.execute("update spare_approvals set inherited = 1")
            if flip and (given := Approvals(parent).decision(flip)):
                opposite = Decision(approved=not given.approved, note="The opposite of the parent run's answer.")
                db.execute("delete from spare_approvals where (tick, kind, subject) = (?, ?, ?)", _key(flip))
                row = [*_key(flip), flip.model_dump_json(), opposite.model_dump_json()]
                db.execute("insert into spare_approvals values (?, ?, ?, ?, ?, 0)", row)

    def decide(self, question: Question, decision: Decision) -> Decision:
        """Store an answer and return the one that stands, which is the first that was ever stored."""
        by_hand = self._file.durably() if decision.by == "person" else contextlib.nullcontext()
        with by_hand, self._file.transaction() as db:
            self.post(question)
            db.execute(
                "update approvals set decision = ? where (tick, kind, subject) = (?, ?, ?) and decision is null",
                [decision.model_dump_json(), *_key(question)],
            )
            return self.decision(question) or decision

    def decision(self, question: Question) -> Decision | None:
        """Return the stored answer to a question, or None."""
        query = "select decision from approvals where (tick, kind, subject) = (?, ?, ?) and decision is not null"
        rows = self._file.rows(query, _key(question))
        return Decision.model_validate_json(rows[0][0]) if rows else None

    def pending(self) -> Question | None:
        """Return the question that the run waits at, or None."""
        rows = self._file.rows("select question, decision from approvals order by rowid desc limit 1")
        return Question.model_validate_json(rows[0][0]) if rows and rows[0][1] is None else None

    def decided(self, kind: str | None = None) -> list[tuple[Question, Decision]]:
        """Return the answered questions, all or of one kind, in the order in which they were asked."""
        answered = "decision is not null and kind = coalesce(?, kind)"
        rows = self._file.rows(f"select question, decision from approvals where {answered} order by rowid", [kind])
        return [(Question.model_validate_json(asked), Decision.model_validate_json(answer)) for asked, answer in rows]


def _key(question: Question) -> list[int | str]:
    return [question.tick, question.kind, question.subject]
