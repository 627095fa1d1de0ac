"""Two exams side by side: the gate's verdict, and one episode as each of them played it."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...checkpoints.errors import InputError
from ...evals.compare.two_exams import ExamComparison, compare_exams, metrics_of
from ...runtime.trace import Step
from ..exams import StoredExam, stored_exam
from ..links import address
from ..open_run import opened
from ..query import changed, filters, number
from ..rendering import page
from .episode import EpisodeView, view_of_episode
from .leaderboard import watch_exams
from .turn import TurnView, view_of_turn

USUAL_MARGIN = "0.1"

Call = tuple[int, Step]
"""A call, with its place in its turn."""


class CallPair(NamedTuple):
    """A row of two turns that are set side by side. One of them may have no call in it."""

    a: Call | None
    b: Call | None

    @property
    def is_same(self) -> bool:
        """Whether both made the call, with the same arguments and the same result."""
        return bool(self.a and self.b and self.a[1] == self.b[1])

    @property
    def is_shared(self) -> bool:
        """Whether both called the tool here."""
        return bool(self.a and self.b and _tool_of(self.a) == _tool_of(self.b))


def show(request: Request) -> Response:
    """Return the comparison of the exams `a` and `b` of the query, or the reason why there is none."""
    if len(filters(request, "ab")) < 2:
        return RedirectResponse(address("leaderboard"), 303)
    watch, (a, b) = watch_exams(request), _exams(request)
    margin, result, refusal = request.query_params.get("margin", USUAL_MARGIN).strip(), None, ""
    try:
        result = _compared(a, b, margin, request.query_params.get("metric"))
    except InputError as error:
        refusal = str(error)
    return page(
        request,
        "gate.html",
        watch=watch,
        a=a,
        b=b,
        margin=margin,
        result=result,
        refusal=refusal,
        metrics=metrics_of(a.report) if a.report else [],
        choices=request.app.state.library.exams(),
        asked=_asked(request),
    )


def show_episode(request: Request) -> Response:
    """Return one episode of both exams, with their turns in the `tick` of the query or the one that lost the worse."""
    sides = [view_of_episode(request, exam) for exam in _exams(request)]
    results = [side.result for side in sides if side.result]
    if len({result.instance for result in results}) > 1:
        raise InputError("These are not the same episode: the task was changed between the two exams.")
    worse = min(results, key=lambda result: result.score, default=None)
    ticks = sorted({turn.tick for side in sides for turn in side.turns})
    tick = number(request, "tick", (worse and worse.tick) or min(ticks, default=1))
    turns = [_turn(request, side, tick) for side in sides]
    return page(
        request,
        "gate_episode.html",
        sides=sides,
        ticks=ticks,
        tick=tick,
        turns=turns,
        calls=list(_aligned(*map(_calls, turns))),
        asked=_asked(request),
        changed=lambda **query: changed(request, **query),
    )


def _exams(request: Request) -> list[StoredExam]:
    return [stored_exam(request.app.state.library, request.query_params.get(side, "")) for side in "ab"]


def _asked(request: Request) -> dict[str, str]:
    return filters(request, ["a", "b", "margin", "metric"])


def _compared(a: StoredExam, b: StoredExam, margin: str, metric: str | None) -> ExamComparison:
    if problem := a.problem or b.problem:
        raise InputError(problem)
    if a.folder == b.folder:
        raise InputError("A and B are the same exam. Choose another for one of them.")
    try:
        allowed = float(margin) if margin else None
    except ValueError:
        raise InputError(f"The margin must be a number, such as {USUAL_MARGIN}, and not {margin!r:.40}.") from None
    return compare_exams(a.folder, b.folder, allowed, metric)


def _turn(request: Request, side: EpisodeView, tick: int) -> TurnView | None:
    if side.result is None or all(turn.tick != tick for turn in side.turns):
        return None
    with opened(request, side.to.run) as run:
        return view_of_turn(run, tick, side.result.seat, run.turns.record_of(tick, side.result.seat))


def _calls(turn: TurnView | None) -> list[Call]:
    return [call for part in turn.rounds for call in part.steps] if turn else []


def _tool_of(call: Call) -> tuple[str, bool]:
    return call[1].tool, call[1].own


def _aligned(a: list[Call], b: list[Call]) -> Iterator[CallPair]:
    """Pair the calls of the same tools, as a diff pairs lines."""
    ours, theirs = ([*map(_tool_of, calls)] for calls in (a, b))
    for _, a_start, a_end, b_start, b_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        yield from (CallPair(*pair) for pair in zip_longest(a[a_start:a_end], b[b_start:b_end]))
