"""`events.jsonl`: the ledger's events and the approvals, in order."""

import heapq
import json
from collections.abc import Iterator

from pydantic import JsonValue

from ...checkpoints.runfile import RunFile
from ..approvals import Approvals

Line = dict[str, JsonValue]


def timeline(file: RunFile) -> Iterator[Line]:
    """Yield a run's events and answered questions by tick. Within a tick, the answers come first."""
    answers: list[Line] = [
        {
            "tick": asked.tick,
            "kind": "approval",
            "about": asked.kind,
            "subject": asked.subject,
            "question": asked.summary,
            **decision.model_dump(),
        }
        for asked, decision in Approvals(file).decided()
    ]
    rows = file.stream("select tick, kind, data from events order by tick, number")
    events = ({"tick": tick, "kind": kind, **json.loads(data)} for tick, kind, data in rows)
    return iter(heapq.merge(answers, events, key=lambda line: int(str(line["tick"]))))
