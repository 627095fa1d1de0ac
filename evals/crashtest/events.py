"""What the app's process reports as it goes. Each event is sent at once, so a kill loses none."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, TypeVar

T = TypeVar("T")

Channel = Literal["http", "mail", "program", "connection"]
Role = Literal["read", "model", "idempotent", "effect"]
When = Literal["before", "after", "during"]
What = Literal["node", "call", "write", "result", "checkpoint", "interrupt"]


class Line(NamedTuple):
    """A line of the user's code."""

    file: str
    number: int
    function: str = ""


Stack = tuple[Line, ...]
"""The user's lines that led to something, from the outermost in."""


class Task(NamedTuple):
    """One piece of work of a node or a `@task`."""

    key: str
    """The same in every run, unlike LangGraph's id of it: its name and step, after those of the tasks around it."""
    node: str
    path: str
    """The node's name after those of the nodes around it."""


IMPORT, OBSERVE, BACKGROUND = (Task(name, name, name) for name in ("(import)", "(observe)", "(background)"))


@dataclass(frozen=True)
class Point:
    """The process has come to a place where it could be killed."""

    name: str
    when: When
    what: What
    task: Task
    subject: str = ""
    stack: Stack = ()


@dataclass(frozen=True)
class Request:
    """What identifies an outside call. It holds no header and no body."""

    channel: Channel
    role: Role
    method: str
    address: str
    """As it may be shown, without secrets."""
    digest: str
    loose_digest: str
    """Without what looks like a time or a random id."""
    task: Task
    stack: Stack
    words_digest: str = ""
    """Without any long number or code at all."""

    def __str__(self) -> str:
        return f"{self.method} {self.address}"


@dataclass(frozen=True)
class Reply:
    """A response, or a program's exit code with its output."""

    status: int
    body: bytes = b""
    headers: dict[str, list[str]] = field(default_factory=dict)
    reason: str = ""
    error: str = ""
    """The class that the client raised, as `module:name`, if a request was sent and no response came."""


@dataclass(frozen=True)
class Recorded:
    """A call of the first run. It has no reply if it could not be sent."""

    request: Request
    reply: Reply | None = None

    @property
    def took_effect(self) -> bool:
        """Whether the other side accepted it, or may have."""
        return self.reply is not None and (self.request.channel != "http" or self.reply.status < 400)


@dataclass(frozen=True)
class Called:
    """The app made an outside call, which is the recording's call of this `number`."""

    number: int
    request: Request
    content: Any
    """Its whole address and its body, for comparing. It is never stored."""
    key: str | None
    """Its idempotency key."""


@dataclass(frozen=True)
class Replied:
    """A call that was really made got its reply."""

    number: int
    reply: Reply


@dataclass(frozen=True)
class Stopped:
    """The app tried something that was never recorded, and its process was ended instead."""

    request: Request


@dataclass(frozen=True)
class Wrote:
    """The app changed its scratch copy of a file, or of a table in one."""

    task: Task
    file: str
    table: str | None
    stack: Stack

    def __str__(self) -> str:
        return f"a write to {f'{self.table} in ' if self.table else ''}{PurePath(self.file).name}"


@dataclass(frozen=True)
class Returned:
    """A task ended with this result."""

    task: Task
    value: Any


@dataclass(frozen=True)
class Asked:
    """An interrupt was given the answer of this `number`. With None, there was none for it."""

    task: Task
    id: str
    value: Any
    number: int | None
    stack: Stack


@dataclass(frozen=True)
class Failed:
    """The app raised an exception, or did not end."""

    task: Task
    error: str
    stack: Stack = ()
    hung: bool = False


@dataclass(frozen=True)
class Secrets:
    """Keys and cookies that were seen, so that they can be kept out of all that is shown or stored."""

    values: frozenset[str]


@dataclass(frozen=True)
class Described:
    """What the first run has learnt of the app."""

    graph: dict[str, Any]
    definitions: dict[str, Line]
    libraries: tuple[str, ...]
    is_async: bool
    has_store_in_memory: bool = False


@dataclass(frozen=True)
class Observed:
    """What `--observe` read, at the start of a live run or at the end of any."""

    value: Any


@dataclass(frozen=True)
class Finished:
    """The graph came to its end with this state, and left these files."""

    state: Any
    files: dict[str, Any]


@dataclass(frozen=True)
class Killed:
    """The process ended by SIGKILL, at its last point."""


Event = (
    Point | Called | Replied | Stopped | Wrote | Returned | Asked | Failed | Secrets | Described | Observed | Finished
) | Killed


def of_kind(kind: type[T], events: Iterable[Event]) -> list[T]:
    """Return the events of one kind."""
    return [event for event in events if isinstance(event, kind)]


def recording_after(recording: Iterable[Recorded], events: Iterable[Event]) -> list[Recorded]:
    """Return a recording with the calls that were really made in these events."""
    calls = list(recording)
    for event in events:
        if isinstance(event, Called) and event.number == len(calls):
            calls.append(Recorded(event.request))
        elif isinstance(event, Replied):
            calls[event.number] = Recorded(calls[event.number].request, event.reply)
    return calls
