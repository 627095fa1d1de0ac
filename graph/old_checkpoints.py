"""Reads the checkpoints of a tick that was begun before a `Submission` had `attachments`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .state import Submission


@dataclass
class Outbox:
    """What a turn had written, as those checkpoints hold it. Iterating over it gives the attachments."""

    messages: list[object]
    headlines: list[object]

    def __iter__(self) -> Iterator[object]:
        return iter([*self.messages, *self.headlines])


def with_attachments(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a `Submission`'s fields with its `outbox` or its `case` as `attachments`. No turn had both."""
    earlier = fields.get("outbox") or ([fields["case"]] if fields.get("case") else [])
    return {"attachments": earlier} | {name: value for name, value in fields.items() if name in Submission._fields}
