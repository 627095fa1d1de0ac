"""Committees' cases as the ledger's events hold them, each with its outcome once that is known."""

import json
import sys

from pydantic import BaseModel

from ...checkpoints.runfile import RunFile, damaged
from .case import Action, Case


class Hindsight(BaseModel):
    """What the price did after a case, and so which action was right."""

    change: float
    """In percent, over the horizon."""
    label: Action
    failure_modes: list[str]


class RecordedCase(Case):
    """A case with its tick, who reviewed it, and its outcome once that is known."""

    tick: int
    answered_by: str | None
    outcome: Hindsight | None


def has_committee(file: RunFile) -> bool:
    """Return whether a run has any committee."""
    return "oversee" in (file.fact("tools") or {})


def case_count(file: RunFile, first: int = 1) -> int:
    """Return how many cases were decided, from the tick `first`."""
    return int(file.rows("select count(*) from events where tick >= ? and kind = 'committee'", [first])[0][0])


def cases_of(file: RunFile, first: int = 1, limit: int = sys.maxsize, skip: int = 0) -> list[RecordedCase]:
    """Return up to `limit` cases from the tick `first`, leaving out the first `skip`."""
    query = "select tick, data from events where tick >= ? and kind = ? order by tick, number limit ? offset ?"
    try:
        cases = {
            (tick, (case := json.loads(data))["agent"]): case
            for tick, data in file.rows(query, [first, "committee", limit, skip])
        }
        outcomes = {}
        for _, data in file.stream(query, [first, "outcome", -1, 0]):
            outcome = json.loads(data)
            if (key := (outcome["decided_in"], outcome["agent"])) in cases:
                outcomes[key] = outcome
            if len(outcomes) == len(cases):
                break
        return [RecordedCase(tick=key[0], outcome=outcomes.get(key), **case) for key, case in cases.items()]
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(file.path, "its record of a committee cannot be read") from error
