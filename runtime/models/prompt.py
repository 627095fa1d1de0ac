"""One request to a model, in the shape of OpenAI's Chat Completions whichever provider is to get it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage

from .json_mode import ToolSpec


@dataclass(frozen=True)
class Prompt:
    """The messages of one request to a model, and the tools that it may call."""

    messages: Sequence[BaseMessage]
    tools: Sequence[ToolSpec] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further parameters of the request, such as `tool_choice`, as OpenAI's Chat Completions names and shapes them."""

    @property
    def chosen_tool(self) -> str | None:
        """Return the name of the one tool that `tool_choice` demands, if it does."""
        choice = self.options.get("tool_choice")
        return choice.get("function", {}).get("name") if isinstance(choice, dict) else None

    @property
    def allowed_tools(self) -> Sequence[ToolSpec]:
        """Return the tools that `tool_choice` leaves the model, for a provider that has no such parameter."""
        if self.options.get("tool_choice") == "none":
            return ()
        return [tool for tool in self.tools if self.chosen_tool in (None, tool["function"]["name"])]


class Structured(Prompt):
    """A prompt with a `response_format` that it can do without, since its messages describe the answer too."""
