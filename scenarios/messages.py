"""Whether agents may write to each other, and how much."""

from typing import Annotated

from pydantic import Field

from ..runtime.settings.fields import MAX_TEXT, Settings, Whole, switch


class MessageLimits(Settings):
    max_chars: Whole = Field(200, ge=1, le=MAX_TEXT, description="The longest text of a message.")
    per_turn: Whole = Field(4, ge=1, le=20, description="Messages that one agent may send in a turn.")


Messages = Annotated[MessageLimits | None, switch("limits such as {max_chars: 200, per_turn: 4}")]
