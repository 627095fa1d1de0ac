"""Messages: agents write to each other, privately and on the record."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from ...checkpoints.runfile import RunFile
from ...scenarios.feature import Feature

if TYPE_CHECKING:
    from ...graph.context import RunContext
    from ...graph.state import TickState, TickUpdate
    from ...runtime.settings.limits import Limit
    from ...runtime.tool import Tool
    from ...scenarios.schema import MarketScenario


class MessagesFeature(Feature):
    """Adds the key `messages` and two tools, and commits what a tick's turns have sent."""

    tool_keys = ("messages",)
    passive_tools = ("read_messages",)
    read_first_tools = {"read_messages": "Set `messages: true`"}
    decide_reads = ("read_messages",)
    decide_calls = ("send_message",)
    names_groups = True
    pages = f"{__name__}.pages:MessagePages"

    def scenario_keys(self) -> type[BaseModel]:
        from .settings import MessageKeys

        return MessageKeys

    def is_used(self, scenario: "MarketScenario") -> bool:
        return getattr(scenario, "messages", None) is not None

    def totals(self, scenario: "MarketScenario", model_turns: int) -> "Iterable[tuple[Limit, int, str]]":
        from .settings import MESSAGE_CHARS, limits_of

        limits = limits_of(scenario)
        return [(MESSAGE_CHARS, model_turns * limits.per_turn * limits.max_chars, "messages")]

    def tools(self, scenario: "MarketScenario") -> "Sequence[Tool[Any, Any]]":
        from .tools import read_messages, send_message

        return send_message, read_messages

    def argument_bounds(self, scenario: "MarketScenario") -> Mapping[str, Mapping[str, Any]]:
        from .settings import limits_of

        return {"send_message": {"text": {"maxLength": limits_of(scenario).max_chars}}}

    def attachment_types(self) -> Sequence[type]:
        from .post import Message

        return [Message]

    def at_commit(self, run: "RunContext", state: "TickState") -> "TickUpdate":
        from .post import deliver

        return deliver(state)

    def narrative(self, file: RunFile) -> Sequence[str]:
        from .records import messages_section

        return messages_section(file)
