"""The open question with its context, the answer to it, and the answers so far."""

from collections.abc import Mapping
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...checkpoints.errors import InputError
from ...nodes.stopping import rejection_stops_run
from ...reports import moments, series
from ...runtime.approvals import Approvals, Decision, Question
from .. import charts
from ..consent import outlook
from ..deciding import Answer, decide, fingerprint, typed
from ..guard import authorised_form
from ..links import Links
from ..query import ONCE, paged, whole
from ..rendering import OpenRun, opened, run_page
from .overview import MAX_MARKS

RECENT_TICKS = 20
_EDIT = "edit."
_WHY = {
    "shock": "The scenario marks this event as needing an approval.",
    "risk_limits": "The event changes the risk limits.",
    "data_file": "The scenario marks this outside file as needing an approval.",
    "large_order": "The order is worth at least the scenario's approvals.large_order.",
    "escalation": "The committee's overseer found this vote unreliable, and spent a review on it.",
    "containment": "Surveillance has raised an alert, and the scenario sets surveillance.approval.",
    "runaway": "The price has moved by at least the scenario's approvals.runaway_move.",
    "budget": "The scenario sets a budget for its models.",
    None: "A node of this run's workflow asks for it.",
}


class Context(NamedTuple):
    quotes: list[series.Quote]
    since: int
    symbol: str
    figure: charts.Figure


def show(request: Request, form: Mapping[str, str] | None = None, problem: str | None = None) -> Response:
    """`form` is an answer that was refused for a `problem`. What was typed in it is shown again.

    The outcome of an answer is news only `during` the question that was the latest when the page was first shown.
    """
    with opened(request) as run:
        question, form = run.summary.pending, form or {}
        proposed = {name: typed(value) for name, value in question.editable.items()} if question else {}
        mark = question and fingerprint(run.file, question)
        meant = (form.get("tick"), form.get("key"), form.get("fingerprint", mark))
        stale: Mapping[str, str] = {}
        if not question or meant != (str(question.tick), question.key, mark):
            form, stale = {}, form
        context = _context(run) if question and run.market and run.summary.ticks else None
        decided = Approvals(run.file).decided()
        asked = len(decided) + bool(question)
        news = {name: request.query_params.get(name) for name in ONCE}
        news["during"] = news["said"] and (news["during"] or str(asked))
        return run_page(
            request,
            "approvals.html",
            run,
            422 if problem else 200,
            run.watch(request, **news),
            question=question,
            fingerprint=mark,
            is_stale=bool(stale),
            unsent={name: text for name, text in stale.items() if text and name.startswith((_EDIT, "note"))},
            is_final=question and run.market and rejection_stops_run(question),
            answered=_answered(decided, news["about"]),
            is_news=news["during"] == str(asked),
            why=question and _WHY.get(question.kind, _WHY[None]),
            fields={name: form.get(_EDIT + name, value) for name, value in proposed.items()},
            note=form.get("note", ""),
            problem=problem,
            outlook=question and outlook(run.file),
            context=context,
            decided=paged(request, decided[::-1]),
        )


async def answer(request: Request) -> Response:
    return await run_in_threadpool(_answer, request, await authorised_form(request))


def _answer(request: Request, form: dict[str, str]) -> Response:
    name = request.path_params["run"]
    folder, tick = request.app.state.library.run(name), whole(form.get("tick", ""), "tick")
    fields = {key.removeprefix(_EDIT): value for key, value in form.items() if key.startswith(_EDIT)}
    try:
        if form.get("answer") not in ("approve", "reject"):
            raise InputError("Choose Approve or Reject.")
        key, approved, note = form.get("key", ""), form["answer"] == "approve", form.get("note", "")
        ruling = decide(folder, Answer(tick, key, approved, fields, note, form.get("fingerprint"), form.get("trust")))
    except InputError as error:
        return show(request, form, str(error))
    if ruling.is_new:
        request.app.state.resumer.carry_on(folder, tick)
    said = "recorded" if ruling.agrees else "overruled"
    return RedirectResponse(Links(name)("approvals", about=f"{tick}/{form.get('key')}", said=said), 303)


def _answered(decided: list[tuple[Question, Decision]], about: str | None) -> tuple[Question, Decision] | None:
    """Return the question that this browser has just answered, with the answer that stands."""
    return next(((asked, answer) for asked, answer in decided if f"{asked.tick}/{asked.key}" == about), None)


def _context(run: OpenRun) -> Context:
    file, now, question = run.file, run.summary.ticks, run.summary.pending
    assert question is not None
    since = max(now - RECENT_TICKS, 0)
    quotes = series.quotes(file, now, since)
    named = (quote for quote in quotes if quote.symbol in question.summary.replace(";", " ").split())
    symbol = next(named, quotes[0]).symbol
    marks = moments.overview(file, now // MAX_MARKS + 1)
    return Context(quotes, since, symbol, charts.market(series.prices(file, symbol), marks, moments.regimes(file)))
