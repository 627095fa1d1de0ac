"""One agent's use of one model for one turn. The journal is asked first, and the endpoint only if it has no answer."""

import contextlib
import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from langchain_core.messages import AIMessage

from ...checkpoints.errors import InputError, RunError
from ...checkpoints.journal import Answer, Journal, Request, Usage
from ..audit import watched_by
from ..gateway import TurnFailedError
from ..trace import decide_route
from . import replies
from .endpoint import Endpoint, Prompt
from .pool import Models
from .retrying import as_recorded, ask_endpoint
from .wording import equal_except_for, has_same_data


class Chat:
    """Asks the model `alias` on behalf of one agent in one tick, at most `max_calls` times."""

    def __init__(self, models: Models, alias: str, tick: int, agent: str, role: str, max_calls: int) -> None:
        self.models = models
        self.wording = models.wording
        self.verbatim: list[str] = []
        """The user's own words within the messages. No recorded reply is reused for a prompt without them."""
        self.only_ours: list[str] | None = None
        """In an own agent's turn, the texts of the only messages that tickgraph wrote. The rest count word for word."""
        self.is_verbatim = False
        """Whether every word of every prompt counts, as in a workflow whose prompts tickgraph did not write."""
        self.repeats_a_turn = False
        """Whether this turn is known to be shown the same facts as the recorded one, even if not as JSON."""
        self._has_paid = False
        self.alias = alias
        self._turn = (tick, agent, role)
        self._max_calls = max_calls
        self._asked: Counter[str] = Counter()
        self._last: int | None = None
        self._waiters, self._waiting_since, self._waited = 0, 0.0, 0.0
        self._closed = False
        self._dropped: Exception | None = None
        self._lock = threading.RLock()

    @property
    def decides(self) -> bool:
        """Return whether the model is in `decide` mode, and so is to be asked once for a whole turn."""
        return self.models.settings[self.alias].mode == "decide"

    @property
    def model_name(self) -> str | None:
        """Return the name of the model, if the run has named one."""
        return self.models.settings[self.alias].name

    @property
    def route(self) -> str:
        """Return the route of a turn that this model takes in its own mode."""
        return decide_route(self.alias) if self.decides else self.alias

    def ask(self, prompt: Prompt) -> AIMessage:
        """Return the model's reply. Raise `TurnFailedError` at the turn's limit, or if the endpoint gave none."""
        return replies.load(self.answer(prompt).reply or "")

    def answer(self, prompt: Prompt) -> Answer:
        """Like `ask`, but return the journal's entry."""
        prompt = replace(prompt, tools=self.wording.of_tools(prompt.tools))
        request = self._request(prompt)
        try:
            with self._journal() as journal:
                answer = journal.answer(request) or self._answer_in_other_words(journal, request, prompt)
            if answer is None:
                self._has_paid = True
                with watched_by(None), self._waiting():
                    answer = ask_endpoint(self.models, self._endpoint(), request, prompt, self._journal)
        except TurnFailedError:
            raise
        except Exception as error:
            self._dropped = error
            self.models.halt(error)  # the other turns would only meet the same
            raise
        if answer.reply is None:
            raise TurnFailedError(f"the model gave no reply ({answer.cause})")
        self._last = answer.id
        return answer

    def usage_of(self, answer: Answer) -> Usage:
        """Return the tokens and the cost of an answer."""
        with self._journal() as journal:
            return journal.usage("id = ?", (answer.id,))

    def wasted(self, why: str) -> None:
        """Note that the last reply was paid for and brought nothing."""
        with self._journal() as journal:
            journal.record_waste(self._last or 0, why)

    def watch(self) -> None:
        """Raise if the run has been halted for a while, which drops the turn. Whoever waits on the turn calls this."""
        try:
            self.models.raise_if_grace_is_over()
        except Exception as reason:
            self._dropped = reason
            raise

    def clock(self) -> float:
        """Return the seconds by which a turn is timed. They stand still while the budget holds calls back.

        In an exam they stand still for the whole of each call, so that a slow or failing server costs no score.
        """
        if self.models.is_examined:
            return (self._waiting_since if self._waiters else time.monotonic()) - self._waited
        return time.monotonic() - self.models.budget.seconds_held

    def raise_if_dropped(self) -> None:
        """Raise what stopped the run during this turn. It is not the agent's failure, even if its code caught it."""
        if self._dropped:
            raise self._dropped

    def close(self) -> None:
        """Shut the turn out of the run file, since an abandoned turn may still be running."""
        with self._lock:
            self._closed = True

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[None]:
        """Count the time during which any call of the turn waits for the endpoint."""
        with self._lock:
            self._waiting_since = self._waiting_since if self._waiters else time.monotonic()
            self._waiters += 1
        try:
            yield
        finally:
            with self._lock:
                self._waited += 0 if self._waiters > 1 else time.monotonic() - self._waiting_since
                self._waiters -= 1

    @contextlib.contextmanager
    def _journal(self) -> Iterator[Journal]:
        with self._lock:
            if self._closed:
                raise TurnFailedError("the turn has ended")
            yield self.models.journal

    def _answer_in_other_words(self, journal: Journal, request: Request, prompt: Prompt) -> Answer | None:
        """Return the answer that this step of the turn got when another version worded its prompt."""
        if self.is_verbatim or self._has_paid:
            return None
        if not all(isinstance(m.content, str) for m in prompt.messages if m.type != "ai"):
            return None
        if self.only_ours is not None and (self.wording.is_complete or prompt.options):
            return None  # what differs is the agent's own doing, or is not in the record
        for key, recorded in journal.prompts_at(request):
            asked = as_recorded(prompt, self.models.redact)
            messages = [(message["role"], message["text"]) for message in asked["messages"]]
            same = self.only_ours is None or equal_except_for(self.only_ours, recorded, asked)
            if self.repeats_a_turn or (same and has_same_data(recorded, messages, self.verbatim)):
                return journal.answer(request._replace(key=key))
        return None

    def _endpoint(self) -> Endpoint:
        """Return the endpoint. An own agent may never ask a model, so the lack of one is found only during the run."""
        try:
            return self.models.endpoint(self.alias)
        except InputError as error:
            raise RunError(str(error)) from error

    def _request(self, prompt: Prompt) -> Request:
        """Count a call against the limit and return its request. Ids are random, so the hash leaves them out."""
        settings = self.models.settings[self.alias]
        messages = [
            [
                message.type,
                message.content,
                [[call["name"], call["args"]] for call in getattr(message, "tool_calls", ())],
            ]
            for message in prompt.messages
        ]
        shown = json.dumps([settings.identity(), messages, prompt.tools, prompt.options], sort_keys=True, default=repr)
        digest = hashlib.sha256(shown.encode()).hexdigest()[:32]
        with self._lock:
            if self._asked.total() >= self._max_calls:
                raise TurnFailedError(f"it reached the limit of {self._max_calls} model calls")
            self._asked[digest] += 1
            return Request(*self._turn, self._asked.total(), f"{digest}/{self._asked[digest]}", settings.name or "")
