"""The faults that a crash test can find, each with its kind and its usual fix."""

from enum import Enum
from typing import Literal, NamedTuple

from .events import Stack, Task

Kind = Literal["repeated", "lost", "diverged", "stuck"]

_STABLE_KEY = "an idempotency key that is made from the state, such as the order's id"
_IN_STATE = "Keep what later steps need in the graph's state or its store, and not in the process's memory."


class Fault(Enum):
    """Each value is a kind and a fix."""

    BEFORE_INTERRUPT = (
        "repeated",
        f"A node starts again from its top after an interrupt. Move the call after it, and send {_STABLE_KEY}.",
    )
    RETRIED = "repeated", f"A retry repeats what may have worked. Send {_STABLE_KEY}."
    NO_KEY = "repeated", f"A node whose result is not yet saved runs again. Send {_STABLE_KEY}."
    CHANGING_KEY = "repeated", "Make the key from the state, or in an earlier node or task, so that it stays the same."
    UNKEYED_PROGRAM = "repeated", "Make it safe to do twice, or hand it to a service that takes an idempotency key."
    LOCAL_WRITE = (
        "repeated",
        "Write the same thing each time: replace a file whole, or upsert a row under a unique key.",
    )
    LOST_EFFECT = (
        "lost",
        "Make the call within the node, and wait for it. Mark it as done only afterwards, in the graph's state.",
    )
    ASKED_AGAIN = "lost", 'Keep the answer in the graph\'s state, and use a `durability` other than "exit".'
    NOT_ASKED = "lost", "Reach each `interrupt` in the same order on every run of the node, whatever ran before."
    OTHER_REQUEST = "diverged", _IN_STATE
    OTHER_STATE = "diverged", f"{_IN_STATE} Use types that a checkpoint gives back as they were."
    OTHER_DATA = "diverged", "Make each write safe to do twice, and keep what it depends on in the graph's state."
    RAISES = "stuck", f"{_IN_STATE} Expect to find what the killed run left behind, such as a lock or a row."
    HANGS = "stuck", "Wait for nothing that only the killed process could release, such as its lock or its queue."

    @property
    def kind(self) -> Kind:
        """Which of the four kinds it is."""
        return self.value[0]

    @property
    def fix(self) -> str:
        """What usually mends it."""
        return self.value[1]


class Problem(NamedTuple):
    """One thing that went wrong in one run."""

    fault: Fault
    task: Task
    stack: Stack
    effect: str
    detail: str

    @property
    def cause(self) -> tuple[object, ...]:
        """What is equal for problems that are one finding."""
        return self.fault.kind, self.task.path, () if self.fault.kind in ("diverged", "stuck") else self.stack
