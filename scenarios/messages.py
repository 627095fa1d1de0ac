"""Whether agents may write to each other, and how much."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from .fields import MAX_TEXT, Settings, Whole


class MessageLimits(Settings):
    max_chars: Whole = Field(200, ge=1, le=MAX_TEXT, description="The longest text of a message.")
    per_turn: Whole = Field(4, ge=1, le=20, description="Messages that one agent may send in a turn.")


def _switched(value: object) -> object:
    """`true` takes the default limits."""
    if isinstance(value, bool) or (isinstance(value, str) and value.lower() in ("true", "false")):
        return {} if str(value).lower() == "true" else None
    if isinstance(value, str | int | float | list):
        raise ValueError("expected true, false, or limits such as {max_chars: 200, per_turn: 4}")
    return value


Messages = Annotated[MessageLimits | None, BeforeValidator(_switched)]
