"""The run's model, in the form that LangChain code expects."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from .endpoint import Prompt
from .settings import TOKEN_LIMITS, reserved_fields


class JournalledChatModel(BaseChatModel):
    """The run's model as LangChain code expects one."""

    ask: Callable[[Prompt], AIMessage]

    @property
    def _llm_type(self) -> str:
        return "tickgraph"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        specs = [convert_to_openai_tool(tool) for tool in tools]
        if tool_choice in [spec["function"]["name"] for spec in specs]:
            specs = [spec for spec in specs if spec["function"]["name"] == tool_choice]
        choice = (
            {} if tool_choice in (None, "auto") else {"tool_choice": "none" if tool_choice == "none" else "required"}
        )
        return self.bind(tools=specs, **choice)

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        tools = kwargs.pop("tools", ())
        own = {key: value for key, value in kwargs.items() if key not in TOKEN_LIMITS}
        if reserved := reserved_fields(own):
            raise ValueError(
                f"`{reserved[0]}` cannot be set on the run's model, since the call would not be priced, journalled or "
                "capped as it was made. Choose the model in the scenario."
            )
        reply = self.ask(Prompt(messages, tools, kwargs | ({"stop": stop} if stop else {})))
        return ChatResult(generations=[ChatGeneration(message=reply)])
