"""Puts a question to the person at the terminal."""

from tickgraph import Decision, InputError, Question

from ..evals.analysis import Analysis
from ..runtime.answers import checked_answer
from ..runtime.approvals import personal_decision
from ..runtime.settings.overrides import parse_assignments
from ..runtime.workflow import Workflow
from .summary import print_question
from .terminal import err, plain, typed


def ask(analysis: Analysis, question: Question) -> Decision | None:
    """Print a question and return the answer that is typed. At a pause or the end of input, return None."""
    print_question(question, analysis, err)
    choices = ["approve", "reject", *(["edit"] if question.editable else []), "pause"]
    try:
        while True:
            word = _read(", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices) + "? ").lower()
            choice = {"y": "approve", "yes": "approve", "n": "reject", "no": "reject"}.get(word)
            choice = choice or next((choice for choice in choices if word and choice.startswith(word)), None)
            if choice == "pause":
                return None
            if choice is None:
                continue
            try:
                edits = _read_edits(analysis.workflow, question) if choice == "edit" else {}
                return personal_decision(choice != "reject", edits, _read("Note (optional): "))
            except InputError as error:
                err.print(plain(error, "red"))
    except EOFError:
        return None


def _read_edits(workflow: Workflow, question: Question) -> dict[str, object]:
    for key, value in question.editable.items():
        err.print(plain(f"  {key}={'' if value is None else value}", "dim"))
    edits: dict[str, object] = {}
    while line := _read("KEY=VALUE, or nothing to finish: "):
        try:
            edit = parse_assignments([line])
            edits |= checked_answer(workflow, question, personal_decision(True, edit, "")).edits
        except InputError as error:
            err.print(plain(error, "red"))
    if not edits:
        raise InputError("Nothing was edited.")
    return edits


def _read(prompt: str) -> str:
    return typed(err.input(plain(prompt, "bold"))).strip()
