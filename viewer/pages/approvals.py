"""The open question with its context, the answer to it, and the answers so far."""

from collections.abc import Mapping

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...checkpoints.errors import InputError
from ...runtime.approvals import BUDGET, EFFECT, NEW_EFFECT, Approvals, Decision, Question
from ..answering import AnswerForm, as_typed, fingerprint, store_answer
from ..consent import resume_terms
from ..guard import authorised_form
from ..links import Links
from ..open_run import OpenRun, opened
from ..query import ONCE, paged, whole
from ..rendering import run_page

_EDIT = "edit."
_REASONS = {
    BUDGET: "The scenario sets a budget for its models.",
    EFFECT: "This call to the outside world may already have been made, and only a person can find out.",
    NEW_EFFECT: "A fork calls the outside world only where that is approved.",
}


def show(request: Request, form: Mapping[str, str] | None = None, problem: str | None = None) -> Response:
    """Return the page of a run's approvals.

    `form` is an answer that was refused for a `problem`. What was typed in it is shown again.
    The outcome of an answer is news only `during` the question that was the latest when the page was first shown.
    """
    with opened(request) as run:
        question, form = run.summary.pending, form or {}
        proposed = {name: as_typed(value) for name, value in question.editable.items()} if question else {}
        mark = question and fingerprint(run.file, question)
        meant = (form.get("tick"), form.get("key"), form.get("fingerprint", mark))
        stale: Mapping[str, str] = {}
        if not question or meant != (str(question.tick), question.key, mark):
            form, stale = {}, form
        decided = Approvals(run.file).decided()
        asked = len(decided) + bool(question)
        news = {name: request.query_params.get(name) for name in ONCE}
        news["during"] = news["said"] and (news["during"] or str(asked))
        return run_page(
            request,
            "approvals.html",
            run,
            run.sections(lambda part: part.question(run, question)) if question else [],
            status=422 if problem else 200,
            watch=run.watch(request, **news),
            question=question,
            fingerprint=mark,
            is_stale=bool(stale),
            unsent={name: text for name, text in stale.items() if text and name.startswith((_EDIT, "note"))},
            is_final=question and any(part.rejection_stops_run(question) for part in run.pages),
            answered=_answered(decided, news["about"]),
            is_news=news["during"] == str(asked),
            why=question and _reason(run, question),
            asker=question and _asker(run, question),
            fields={name: form.get(_EDIT + name, value) for name, value in proposed.items()},
            note=form.get("note", ""),
            problem=problem,
            terms=question and resume_terms(run.file),
            decided=paged(request, decided[::-1]),
        )


async def answer(request: Request) -> Response:
    """Store the answer that a form sends, have the run resumed, and redirect to the outcome."""
    return await run_in_threadpool(_answer, request, await authorised_form(request))


def _answer(request: Request, form: dict[str, str]) -> Response:
    name = request.path_params["run"]
    folder, tick = request.app.state.library.run(name), whole(form.get("tick", ""), "tick")
    fields = {key.removeprefix(_EDIT): value for key, value in form.items() if key.startswith(_EDIT)}
    try:
        if form.get("answer") not in ("approve", "reject"):
            raise InputError("Choose Approve or Reject.")
        key, approved, note = form.get("key", ""), form["answer"] == "approve", form.get("note", "")
        given = AnswerForm(tick, key, approved, fields, note, form.get("fingerprint"), form.get("trust"))
        outcome = store_answer(folder, given)
    except InputError as error:
        return show(request, form, str(error))
    if outcome.is_new:
        request.app.state.resumer.resume(folder, tick)
    said = "recorded" if outcome.agrees else "overruled"
    return RedirectResponse(Links(name)("approvals", about=f"{tick}/{form.get('key')}", said=said), 303)


def _answered(decided: list[tuple[Question, Decision]], about: str | None) -> tuple[Question, Decision] | None:
    """Return the question that this browser has just answered, with the answer that stands."""
    return next(((asked, answer) for asked, answer in decided if f"{asked.tick}/{asked.key}" == about), None)


def _reason(run: OpenRun, question: Question) -> str:
    reasons = _REASONS | {kind: reason for part in run.pages for kind, reason in part.reasons.items()}
    return reasons.get(question.kind, "A node of this run's workflow asks for it.")


def _asker(run: OpenRun, question: Question) -> str | None:
    """Return the agent whose turn led to the question, if its details name one."""
    agent = question.details.get("agent")
    return agent if isinstance(agent, str) and run.turns.is_agent(agent) else None
