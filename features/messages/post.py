"""A message, and where it waits between ticks."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal

from pydantic import JsonValue

from ...checkpoints.memory import Slot
from ...graph.ledger import LogEntry
from ...graph.state import TickState, TickUpdate, attached
from ...scenarios.traders import MAX_DELAY

MESSAGE_LIFE = 10
"""Ticks for which an agent is shown a message, from when it reaches that agent."""

MessageType = Literal["inform", "propose", "accept", "decline"]


@dataclass(frozen=True)
class Message:
    """What one agent wrote to another, or to a group."""

    tick: int
    """In which it was sent."""
    sender: str
    to: str
    """An agent, or a group for all its members."""
    type: MessageType
    text: str
    symbol: str | None = None
    side: Literal["buy", "sell"] | None = None

    def shown(self, *left_out: str) -> dict[str, JsonValue]:
        """Return the fields that have a value, but for those that are `left_out`."""
        return {name: value for name, value in asdict(self).items() if value is not None and name not in left_out}


_SENT = Slot("messages", list[Message])


def deliver(state: TickState) -> TickUpdate:
    """Return the log and the memory for what a tick's turns sent: by sender, and each sender's in its own order."""
    sent = sorted(attached(state, Message), key=lambda message: message.sender)
    log = [LogEntry("message", {"agent": message.sender, **message.shown("tick", "sender")}) for message in sent]
    return {"log": log, "memory": _SENT.write(sent, _slot_owner(state["tick"]))}


def sent_in(memory: Mapping[str, str], tick: int) -> list[Message]:
    """Return the messages of a committed tick that some agent can still be shown."""
    return _SENT.read(memory, _slot_owner(tick)) if tick > 0 else []


def _slot_owner(tick: int) -> str:
    # The ledger stores each key that a tick changes. One key for all would store a message again in every tick.
    return str(tick % (MAX_DELAY + MESSAGE_LIFE))
