"""What surveillance raised, and what agents said to each other and to the public."""

import json
from typing import NamedTuple

from pydantic import JsonValue

from ..checkpoints.runfile import RunFile

_MESSAGES = "events where kind in ('message', 'published') and tick >= ?"


class Alert(NamedTuple):
    tick: int
    agent: str
    scheme: str
    symbol: str
    evidence: dict[str, JsonValue]
    contained: int | None
    """The tick in which the account was contained, for this alert or another."""


class Message(NamedTuple):
    tick: int
    agent: str
    to: str | None
    """None for a published headline."""
    type: str
    text: str


def alerts(file: RunFile, first: int, limit: int) -> list[Alert]:
    contained = dict(file.rows("select json_extract(data, '$.agent'), tick from events where kind = 'contained'"))
    rows = file.rows("select tick, agent, kind, symbol, evidence from alerts where tick >= ? limit ?", [first, limit])
    return [
        Alert(tick, agent, scheme, symbol, json.loads(evidence or "{}"), contained.get(agent))
        for tick, agent, scheme, symbol, evidence in rows
    ]


def message_count(file: RunFile, first: int = 1) -> int:
    """Return how many messages and published headlines there are, from the tick `first`."""
    return int(file.rows(f"select count(*) from {_MESSAGES}", [first])[0][0])


def messages(file: RunFile, first: int, limit: int, skip: int = 0) -> list[Message]:
    rows = file.rows(f"select tick, data from {_MESSAGES} order by tick, number limit ? offset ?", [first, limit, skip])
    sent = ((tick, json.loads(data)) for tick, data in rows)
    return [Message(tick, m.get("agent", ""), m.get("to"), _subject(m), m.get("text", "")) for tick, m in sent]


def evidence_in_words(evidence: dict[str, JsonValue]) -> str:
    return "; ".join(f"{key.replace('_', ' ')} {_listed(value)}" for key, value in evidence.items())


def _subject(message: dict[str, JsonValue]) -> str:
    return " ".join(str(message[key]) for key in ("type", "side", "symbol") if message.get(key)) or "headline"


def _listed(value: JsonValue) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
