"""A run's cap on model spending. Every attempt is admitted here before it is sent.

At the cap the tick is suspended, and no turn is cut off: once a person has raised it, the turns go on from the journal.
So thread timing decides which calls come first, and never what the run gives.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping

from ..checkpoints.errors import InputError, RunError
from ..checkpoints.journal import UNANSWERED, Journal, Spending
from ..checkpoints.runfile import RunFile
from .approvals import BUDGET, STOPS_THE_RUN, Approvals, Decision, Question

_POLL_SECONDS = 0.1
_SHARE_SPENT = "The budget of this run's sweep is spent, or cannot be kept. Repeat the sweep with a larger --budget."


class BudgetSpentError(RunError):
    """An attempt was not sent, because the run's budget is used up or cannot be kept. The driver asks a person."""


class ShareSpentError(RunError):
    """An attempt was not sent, because the run has used its share of a budget that many runs have together."""


class BudgetGate:
    """Admits a run's model calls while they fit its limits, and words the question that asks to raise one."""

    def __init__(self, file: RunFile) -> None:
        self.share: Mapping[str, float] = {}
        """Further limits on the run's whole spending, set by whoever plays many runs. Nobody is asked about them."""
        self.seconds_held = 0.0
        """The total time for which some attempt has waited for others. No turn's time limit counts it."""
        self._held_until = 0.0
        self._file = file
        self._journal = Journal(file)
        self._approvals = Approvals(file)
        self._allowance: Mapping[str, float] = {}
        self._since = 1
        self._earlier = 1, Spending()
        """A tick, and what was spent before it."""
        self._in_flight = 0
        self._changed = threading.Condition()

    def allow(self, allowance: Mapping[str, float], since: int) -> None:
        """Set the limits, by `usd`, `tokens` and `calls`. Raises that were approved before tick `since` lapse."""
        self._allowance, self._since = allowance, since

    @contextlib.contextmanager
    def admitting(self, tick: int, record: Callable[[], int], check_halted: Callable[[], None]) -> Iterator[int]:
        """Hold one attempt in flight, and yield the id that `record` gives it in the journal.

        Attempts in flight count at the most that they can cost, so near a limit they go one at a time. Only the last
        one, whose price is not known until it is answered, can take the spending past a limit in dollars or tokens.
        """
        with self._changed:
            while refusal := self._refusal(tick):
                if not self._in_flight:
                    raise refusal
                began = time.monotonic()
                self._changed.wait(_POLL_SECONDS)
                since, self._held_until = max(began, self._held_until), time.monotonic()
                self.seconds_held += self._held_until - since
                check_halted()
            attempt = record()
            self._in_flight += 1
        try:
            yield attempt
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def question(self, tick: int, *, before_a_call: bool) -> Question | None:
        """Return what a person must approve before the run goes on, if anything.

        A limit that is reached matters only `before_a_call`. Spending that cannot be counted is asked about at once.
        """
        if not self._allowance:
            return None
        spending, answers = self._spending(tick), self._approvals.decided(BUDGET)
        for measure, allowance in self._allowance.items():
            own = [(q, answer) for q, answer in answers if _measure(q) == measure and q.tick >= self._since]
            approved = [q.editable | answer.edits for q, answer in own if answer.approved]
            limit = next((float(str(terms["limit"])) for terms in reversed(approved) if terms), allowance)
            repeats = sum(q.tick == tick for q, _ in own)
            subject = f"{measure}#{repeats + 1}" if repeats else measure
            accepts_unknown = any(q.details["spent"] is None and answer.approved for q, answer in own)
            if measure in spending.unknown and not accepts_unknown:
                return _question_about_unknown(tick, subject, measure, limit)
            if before_a_call and (spent := spending.known[measure]) >= limit:
                question = _question_about_spent(tick, subject, measure, spent, limit, allowance)
                return _with_estimate(question) if measure != "calls" and self._has_unanswered() else question
        return None

    def was_refused(self) -> bool:
        """Return whether a question about the budget has been rejected, which ends the run."""
        answers = self._approvals.decided(BUDGET) if self._allowance else []
        return any(not answer.approved and question.tick >= self._since for question, answer in answers)

    def check_share(self, tick: int) -> None:
        """Raise `ShareSpentError` if the run has spent what its share cannot count, as through a client of its own."""
        if self.share and self._spending(tick).unknown & self.share.keys():
            raise ShareSpentError(_SHARE_SPENT)

    def _refusal(self, tick: int) -> Exception | None:
        if self.question(tick, before_a_call=True):
            return BudgetSpentError("The model budget is spent. Resume the run, and it asks whether to raise it.")
        if self.share:
            spending = self._spending(tick)
            if any(key in spending.unknown or spending.known[key] >= most for key, most in self.share.items()):
                return ShareSpentError(_SHARE_SPENT)
        return None

    def _has_unanswered(self) -> bool:
        return bool(self._file.rows(f"select 1 from model_calls where {UNANSWERED} limit 1"))

    def _spending(self, tick: int) -> Spending:
        first, earlier = self._earlier
        if first < tick:
            first, earlier = self._earlier = tick, earlier + self._journal.spending(first, tick - 1)
        return earlier + self._journal.spending(first)


def check_new_limit(question: Question, decision: Decision) -> None:
    """Raise `InputError` if the answer to a question about a budget sets a limit that is already used up."""
    spent, limit = question.details.get("spent"), decision.edits.get("limit")
    measure = _measure(question)
    if isinstance(limit, float) and measure != "usd" and not limit.is_integer():
        raise InputError(f"the edit: limit is {limit:g}. Give a whole number of {measure}.")
    if isinstance(limit, float) and limit <= 0:
        raise InputError(f"the edit: limit is {limit:g}. Give more than 0.")
    if isinstance(spent, int | float) and isinstance(limit, int | float) and limit <= spent:
        raise InputError(
            f"the edit: limit is the new total, and {_amount(measure, spent)} is used already. "
            f"Give more than {spent:.10g}, or reject to stop the run."
        )


def _question_about_spent(
    tick: int, subject: str, measure: str, spent: float, limit: float, allowance: float
) -> Question:
    used, allowed, more = (_amount(measure, number) for number in (spent, limit, allowance))
    return Question(
        tick=tick,
        kind=BUDGET,
        subject=subject,
        summary=f"Models have used {used} of a budget of {allowed}. Allow {more} more?",
        if_rejected=STOPS_THE_RUN,
        details={"spent": spent, "limit": limit},
        editable={"limit": round(spent + allowance, 10)},
    )


def _with_estimate(question: Question) -> Question:
    estimate = "Attempts that got no answer count at the most that they can have cost."
    return question.model_copy(update={"summary": f"{estimate} {question.summary}"})


def _question_about_unknown(tick: int, subject: str, measure: str, limit: float) -> Question:
    return Question(
        tick=tick,
        kind=BUDGET,
        subject=subject,
        summary="A call had no usage or no known price, or your own code made it, so the budget of "
        f"{_amount(measure, limit)} cannot be kept. Go on, counting only what is known?",
        if_rejected=STOPS_THE_RUN,
        details={"spent": None, "limit": limit},
    )


def _measure(question: Question) -> str:
    return question.subject.partition("#")[0]


def _amount(measure: str, number: float) -> str:
    return f"${number:,.4g}" if measure == "usd" else f"{number:,.0f} {measure}"
