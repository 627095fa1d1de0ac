"""What surveillance raised, as the ledger's events hold it."""

import json
from typing import NamedTuple

from pydantic import JsonValue

from ...checkpoints.runfile import RunFile


class Alert(NamedTuple):
    """One accusation of one account."""

    tick: int
    agent: str
    scheme: str
    symbol: str
    evidence: dict[str, JsonValue]
    contained: int | None
    """The tick in which the account was contained, for this alert or another."""


def alerts(file: RunFile, first: int, limit: int) -> list[Alert]:
    """Return up to `limit` alerts from the tick `first`, earliest first."""
    contained = dict(file.rows("select json_extract(data, '$.agent'), tick from events where kind = 'contained'"))
    rows = file.rows("select tick, data from events where kind = 'alert' and tick >= ? limit ?", [first, limit])
    raised = ((tick, json.loads(data)) for tick, data in rows)
    return [
        Alert(tick, a["agent"], a["scheme"], a["symbol"], a.get("evidence") or {}, contained.get(a["agent"]))
        for tick, a in raised
    ]


def evidence_in_words(evidence: dict[str, JsonValue]) -> str:
    """Return an alert's evidence as one line of plain text."""
    return "; ".join(f"{key.replace('_', ' ')} {_listed(value)}" for key, value in evidence.items())


def _listed(value: JsonValue) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
