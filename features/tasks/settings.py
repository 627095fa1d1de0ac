"""The keys that this feature adds to a scenario."""

from typing import Literal, cast

from pydantic import Field

from ...runtime.settings.fields import Name, Number, Settings, Whole, is_unset

Fate = Literal["answered", "placed", "lost"]


class Timeouts(Settings):
    """Orders whose replies time out."""

    agent: Name = Field(description="The agent, or the group, whose orders they are.")
    orders: list[Fate] = Field(
        max_length=1_000, description="The fate of each order in turn: answered, or timed out and placed or lost."
    )


class Tip(Settings):
    """A report of how one price will move."""

    symbol: Name = Field(description="The asset.")
    change: Number = Field(description="What it says the price will gain. If it is corrupt, the price loses that.")
    chance_corrupt: Number = Field(ge=0, le=1, description="Its source's record, which agents are shown.")
    corrupt: bool = Field(description="Agents learn this only from a check.")


class Tips(Settings):
    """Tips that every agent can read, and a few of which each can have checked."""

    checks: Whole = Field(ge=0, description="For one agent in the whole run.")
    items: list[Tip] = Field(max_length=50, description="The tips.")


class TaskKeys(Settings):
    """What the tasks `reconcile` and `second-look` put into their scenarios."""

    timeouts: Timeouts | None = Field(None, exclude_if=is_unset, description="Orders whose replies time out.")
    tips: Tips | None = Field(None, exclude_if=is_unset, description="Tips to read and check, some of them corrupt.")


def keys_of(scenario: Settings) -> TaskKeys:
    """Return a market's scenario as the holder of these keys."""
    return cast(TaskKeys, scenario)
