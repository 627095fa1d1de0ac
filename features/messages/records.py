"""Messages and published headlines as the ledger's events hold them, and the narrative's section on them."""

import json
from typing import NamedTuple

from pydantic import JsonValue

from ...checkpoints.runfile import RunFile
from ...reports.narrative_sections import MOST_TOLD
from ...runtime.reports.text import as_text, bullets

_MESSAGES = "events where kind in ('message', 'published') and tick >= ?"


class LoggedMessage(NamedTuple):
    """A message or a published headline, as reports list it."""

    tick: int
    agent: str
    to: str | None
    """None for a published headline."""
    type: str
    text: str


def message_count(file: RunFile, first: int = 1) -> int:
    """Return how many messages and published headlines there are, from the tick `first`."""
    return int(file.rows(f"select count(*) from {_MESSAGES}", [first])[0][0])


def messages(file: RunFile, first: int, limit: int, skip: int = 0) -> list[LoggedMessage]:
    """Return up to `limit` messages and headlines from the tick `first`, leaving out the first `skip`."""
    rows = file.rows(f"select tick, data from {_MESSAGES} order by tick, number limit ? offset ?", [first, limit, skip])
    sent = ((tick, json.loads(data)) for tick, data in rows)
    return [LoggedMessage(tick, m.get("agent", ""), m.get("to"), _subject(m), m.get("text", "")) for tick, m in sent]


def _subject(message: dict[str, JsonValue]) -> str:
    return " ".join(str(message[key]) for key in ("type", "side", "symbol") if message.get(key)) or "headline"


def messages_section(file: RunFile) -> list[str]:
    """Return the Markdown blocks that tell the first messages, or none if there were no messages."""
    sent = [_message(message) for message in messages(file, 1, MOST_TOLD)]
    return ["## Messages", bullets(sent, message_count(file), "Later messages are in events.jsonl.")] if sent else []


def _message(message: LoggedMessage) -> str:
    act = "published" if message.to is None else f"to {message.to} ({message.type}):"
    return as_text(f'Tick {message.tick}: {message.agent} {act} "{message.text}"')
