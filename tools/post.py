"""What agents write to each other and to the public, and where it waits between ticks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..checkpoints.memory import Slot
from ..scenarios.messages import MessageLimits
from ..scenarios.traders import MAX_DELAY

MESSAGE_LIFE = 10
"""Ticks for which an agent is shown a message, from when it reaches that agent."""

MessageType = Literal["inform", "propose", "accept", "decline"]


@dataclass(frozen=True)
class Message:
    tick: int
    """In which it was sent."""
    sender: str
    to: str
    """An agent, or a group for all its members."""
    type: MessageType
    text: str
    symbol: str | None = None
    side: Literal["buy", "sell"] | None = None


@dataclass(frozen=True)
class Headline:
    author: str
    text: str


@dataclass
class Outbox:
    """What one turn has written. It goes out only if its tick is committed."""

    messages: list[Message] = field(default_factory=list)
    headlines: list[Headline] = field(default_factory=list)


PUBLISHED = Slot("published", list[Headline])
"""The headlines that agents published in the last committed tick, which are the next one's news."""

_SENT = Slot("messages", list[Message])


@dataclass(frozen=True)
class Post:
    limits: MessageLimits
    addresses: frozenset[str]
    memory: Mapping[str, str]

    def sent_in(self, tick: int) -> list[Message]:
        """For a committed tick that some agent can still be shown."""
        return _SENT.read(self.memory, _pigeonhole(tick)) if tick > 0 else []


def filed(tick: int, messages: list[Message]) -> dict[str, str]:
    """The change to memory that keeps a tick's messages, in place of those that nobody can be shown any more."""
    return _SENT.write(messages, _pigeonhole(tick))


def _pigeonhole(tick: int) -> str:
    # The ledger stores each key that a tick changes. One key for all would store a message again in every tick.
    return str(tick % (MAX_DELAY + MESSAGE_LIFE))
