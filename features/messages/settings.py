"""Whether agents may write to each other, and how much."""

from typing import Annotated, cast

from pydantic import Field

from ...runtime.settings.fields import MAX_TEXT, Settings, Whole, switch
from ...runtime.settings.limits import Limit

MESSAGE_CHARS = Limit(
    2_000_000,
    "characters that model traders and own agents may send in a tick",
    "Lower messages.max_chars or messages.per_turn.",
)


class MessageLimits(Settings):
    """How much one agent may send."""

    max_chars: Whole = Field(200, ge=1, le=MAX_TEXT, description="The longest text of a message.")
    per_turn: Whole = Field(4, ge=1, le=20, description="Messages that one agent may send in a turn.")


class MessageKeys(Settings):
    """The key that this feature adds to a scenario."""

    messages: Annotated[MessageLimits | None, switch("limits such as {max_chars: 200, per_turn: 4}")] = Field(
        None, description="`true`, or limits, to let agents write to each other."
    )


def limits_of(scenario: Settings) -> MessageLimits:
    """Return the limits of a scenario that has messages."""
    limits = cast(MessageKeys, scenario).messages
    assert limits is not None
    return limits
