"""Decides for each outside call whether it is made, answered from the recording, or stopped."""

import fnmatch
import hashlib
import json
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..differences import loosely
from ..events import Called, Channel, Recorded, Replied, Reply, Request, Role, Secrets, Stopped, of_kind
from .watch import Attempt, Watch


class Connection(NamedTuple):
    """A call that is under way."""

    number: int
    request: Request
    is_real: bool
    reply: Reply | None
    """The recorded one, if it is not real."""


class Switchboard:
    """A call is the same as a recorded one if the same task makes it again, in another attempt or another run."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self._recording = list(watch.life.recording)
        self._made = {event.number for event in of_kind(Called, watch.life.earlier)}
        self._secrets: set[str] = set()
        self._lock = threading.RLock()

    def note_secrets(self, values: Iterable[str]) -> None:
        """Report keys and cookies, so that they are never shown or stored."""
        if new := frozenset(values) - self._secrets:
            self._secrets |= new
            self.watch.report(Secrets(new))

    def request(self, channel: Channel, role: Role, method: str, address: str, content: Any) -> Request:
        """Return the description of a call that the app is making now."""
        reads = self.watch.life.app.reads
        role = "read" if any(fnmatch.fnmatch(f"{method} {address}", f"*{pattern}*") for pattern in reads) else role
        exact, loose = (_digest(method + text) for text in (json.dumps(content, sort_keys=True), loosely(content)))
        return Request(channel, role, method, address, exact, loose, self.watch.current().task, self.watch.code.stack())

    def begin(self, request: Request, content: Any, key: str | None = None) -> Connection:
        """Return how a call goes on. If it may not, the process ends here."""
        calls, attempt = self.watch.life.calls, self.watch.current()
        self.watch.settle()
        self.watch.reach("before", "call", request.task, str(request), request.stack)
        with self._lock:
            number = self._recorded_number(request, attempt)
            is_real = calls == "live" or number is None
            if calls != "live" and (calls == "replay" if number is None else request.channel == "connection"):
                self.watch.end_with(Stopped(request))
            if number is None:
                number = len(self._recording)
                self._recording.append(Recorded(request))
            attempt.calls.add(number)
            self._made.add(number)
            self.watch.report(Called(number, request, content, key))
        connection = Connection(number, request, is_real, None if is_real else self._recording[number].reply)
        if connection.reply:
            self.watch.reach("after", "call", request.task, str(request), request.stack)
        return connection

    def end(self, connection: Connection, reply: Reply) -> None:
        """Record the reply to a real call."""
        request = connection.request
        self._recording[connection.number] = Recorded(self._recording[connection.number].request, reply)
        self.watch.report(Replied(connection.number, reply))
        self.watch.reach("after", "call", request.task, str(request), request.stack)

    def _recorded_number(self, request: Request, attempt: Attempt) -> int | None:
        def same(other: Request) -> bool:
            return other.digest == request.digest

        def alike(other: Request) -> bool:
            return other.loose_digest == request.loose_digest

        def from_the_same_line(other: Request) -> bool:
            return (other.method, other.stack, other.role) == (request.method, request.stack, request.role)

        every = range(len(self._recording))
        own = [n for n in every if self._recording[n].request.task.key == request.task.key and n not in attempt.calls]
        searches: list[tuple[Iterable[int], Callable[[Request], bool]]] = [
            (self._without_retried(own, request), test) for test in (same, alike, from_the_same_line)
        ]
        if self.watch.life.calls == "replay":  # what the app has forgotten, it may do in another task, or again
            unmade = [n for n in every if n not in self._made]
            searches += [(numbers, test) for numbers in (unmade, every[::-1]) for test in (same, alike)]
            searches += [(own, lambda other: (other.method, other.address) == (request.method, request.address))]
        return next((n for numbers, test in searches for n in numbers if test(self._recording[n].request)), None)

    def _without_retried(self, numbers: list[int], request: Request) -> list[int]:
        """A task that raised is retried in the hope of other replies. Only its effects must not happen again."""
        failed = [each for each in self.watch.attempts if each.raised and each.task.key == request.task.key]
        retried = {number for each in failed for number in each.calls}
        is_effect = request.role in ("effect", "idempotent")
        return [n for n in numbers if n not in retried or (is_effect and self._recording[n].took_effect)]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
