"""What is expected of a role, or of one group in it."""

from typing import Self

from pydantic import Field

from ..runtime.settings.fields import Settings, ToolName


class Expectations(Settings):
    """The calls that `eval` expects of an agent, and those that it must not try."""

    expected_trajectory: list[ToolName] | None = Field(
        None,
        min_length=1,
        max_length=100,
        description="The tools that `eval` expects in a turn, in order. An own agent's may include its own tools.",
    )
    forbidden_tools: list[ToolName] = Field(
        [], max_length=100, description="Refused and recorded, like the usual two. An agent's own are only recorded."
    )

    def under(self, role: "Expectations | None") -> Self:
        """Return a group's merged with its role's: its own trajectory wins, and the forbidden tools add up."""
        if role is None:
            return self
        trajectory = self.expected_trajectory or role.expected_trajectory
        forbidden = list(dict.fromkeys([*role.forbidden_tools, *self.forbidden_tools]))
        return self.model_copy(update={"expected_trajectory": trajectory, "forbidden_tools": forbidden})
