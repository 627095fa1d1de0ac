"""Decides for each outside call whether it is made, answered from the recording, or stopped."""

import fnmatch
import hashlib
import json
import re
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..differences import loosely
from ..events import Called, Channel, Recorded, Replied, Reply, Request, Role, Secrets, Stopped, of_kind
from .watch import Attempt, Watch

_CODES = re.compile(r"\w{16,}|(?=\w*\d)(?=\w*[^\W\d])\w{4,}|\d*\.\d{3,}|\d{3,}")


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
        self._keys: dict[int, str | None] = {}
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
        texts = json.dumps(content, sort_keys=True), loosely(content), _CODES.sub("*", loosely(content))
        exact, loose, words = (_digest(method + text) for text in texts)
        task, stack = self.watch.current().task, self.watch.code.stack()
        return Request(channel, role, method, address, exact, loose, task, stack, words)

    def begin(self, request: Request, content: Any, key: str | None = None) -> Connection:
        """Return how a call goes on. If it may not, the process ends here."""
        calls, attempt = self.watch.life.calls, self.watch.current()
        self.watch.settle()
        self.watch.reach("before", "call", request.task, str(request), request.stack)
        with self._lock:
            number = self._unanswered(request, key)
            number = self._recorded_number(request, attempt) if number is None else number
            is_real = calls == "live" or number is None
            if calls != "live" and (calls == "replay" if number is None else request.channel == "connection"):
                self.watch.end_with(Stopped(request))
            if number is None:
                number = len(self._recording)
                self._recording.append(Recorded(request))
            attempt.calls.add(number)
            self._made.add(number)
            self._keys[number] = key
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

    def _unanswered(self, request: Request, key: str | None) -> int | None:
        """An effect that timed out may have happened. So it is really sent again only under the same key."""
        for number, its_key in self._keys.items() if request.role == "effect" else ():
            earlier, reply = self._recording[number].request, self._recording[number].reply
            is_it = (earlier.task.key, earlier.loose_digest) == (request.task.key, request.loose_digest)
            if is_it and reply and reply.error and (key is None or key != its_key):
                return number
        return None

    def _recorded_number(self, request: Request, attempt: Attempt) -> int | None:
        def same(other: Request) -> bool:
            return other.digest == request.digest

        def alike(other: Request) -> bool:
            return other.loose_digest == request.loose_digest

        def from_the_same_line(other: Request) -> bool:
            return (other.method, other.stack, other.role) == (request.method, request.stack, request.role)

        def with_other_codes(other: Request) -> bool:
            return from_the_same_line(other) and other.words_digest == request.words_digest

        every = range(len(self._recording))
        own = [n for n in every if self._recording[n].request.task.key == request.task.key and n not in attempt.calls]
        searches: list[tuple[Iterable[int], Callable[[Request], bool]]] = [
            (self._without_retried(own, request), test) for test in (same, alike, with_other_codes)
        ]
        if self.watch.life.calls == "replay":  # what the app has forgotten, it may do in another task, or again
            unmade = [n for n in every if n not in self._made]
            searches += [(numbers, test) for numbers in (unmade, every[::-1]) for test in (same, alike)]
            searches += [(self._without_retried(own, request), from_the_same_line)]
            searches += [(own, lambda other: (other.method, other.address) == (request.method, request.address))]
        return next((n for numbers, test in searches for n in numbers if test(self._recording[n].request)), None)

    def _without_retried(self, numbers: list[int], request: Request) -> list[int]:
        """A task that raised is retried in the hope of other replies. Only its effects must not happen again."""
        failed = [each for each in self.watch.attempts if each.raised and each.task.key == request.task.key]
        retried = {number for each in failed for number in each.calls}
        if request.role in ("effect", "idempotent"):
            retried -= {
                n for n in retried if (reply := self._recording[n].reply) and not reply.error and reply.status < 400
            }
        return [n for n in numbers if n not in retried]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
