"""The run's model, in the form that LangChain code expects."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable, RunnableMap, RunnablePassthrough
from langchain_core.utils.function_calling import convert_to_openai_function, convert_to_openai_tool
from pydantic import BaseModel

from .endpoint import Prompt
from .replies import for_history
from .settings import TOKEN_LIMITS, reserved_fields

_FORMAT_TYPES = ("text", "json_object", "json_schema")


class JournalledChatModel(BaseChatModel):
    """The run's model as LangChain code expects one."""

    ask: Callable[[Prompt], AIMessage]

    @property
    def _llm_type(self) -> str:
        return "tickgraph"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, strict: bool | None = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """Return the model with these tools. `tool_choice` may be in LangChain's, OpenAI's or Anthropic's form."""
        specs, choice = [convert_to_openai_tool(tool, strict=strict) for tool in tools], _plain_choice(tool_choice)
        if chosen := [spec for spec in specs if spec["function"]["name"] == choice]:
            specs, choice = chosen, "required"  # which more servers understand than a tool's name
        if choice not in ("auto", "none", "required"):
            raise ValueError(f"tool_choice names {choice!r}, which is none of the tools that are bound.")
        options = {key: value for key, value in kwargs.items() if value is not None}
        return self.bind(tools=specs, **options, **({"tool_choice": choice} if specs and choice != "auto" else {}))

    def with_structured_output(
        self,
        schema: Any = None,
        *,
        method: str = "function_calling",
        include_raw: bool = False,
        strict: bool | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, Any]:
        """Return the model as one that answers in a schema, by `function_calling`, `json_schema` or `json_mode`."""
        if method == "function_calling":
            tool = schema if strict is None else convert_to_openai_tool(schema, strict=strict)
            asking: Runnable[Any, Any] = self.bind_tools([tool], tool_choice="any", **kwargs)
            parser: Runnable[Any, Any] = super().with_structured_output(schema).last  # type: ignore[attr-defined]
        elif method in ("json_schema", "json_mode"):
            form = _response_format(schema, strict) if method == "json_schema" else {"type": "json_object"}
            asking = self.bind(response_format=form, **kwargs)
            is_class = isinstance(schema, type) and issubclass(schema, BaseModel)
            parser = PydanticOutputParser(pydantic_object=schema) if is_class else JsonOutputParser()
        else:
            raise ValueError(f"The method {method!r} is none of function_calling, json_schema and json_mode.")
        if not include_raw:
            return asking | parser
        parsed = RunnablePassthrough.assign(parsed=itemgetter("raw") | parser, parsing_error=lambda _: None)
        unparsed = RunnablePassthrough.assign(parsed=lambda _: None)
        return RunnableMap(raw=asking) | parsed.with_fallbacks([unparsed], exception_key="parsing_error")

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
        if kwargs.get("response_format"):
            kwargs["response_format"] = _response_format(kwargs["response_format"], None)
        reply = self.ask(Prompt(messages, tools, kwargs | ({"stop": stop} if stop else {})))
        return ChatResult(generations=[ChatGeneration(message=for_history(reply))])


def _plain_choice(choice: Any) -> str:
    """Return `auto`, `none`, `required` or a tool's name."""
    if isinstance(choice, Mapping):
        choice = choice.get("function", choice).get("name") or choice.get("type")
    return "required" if choice in (True, "any") else str(choice or "auto")


def _response_format(schema: Any, strict: bool | None) -> dict[str, Any]:
    """Return a class, a JSON schema or a `response_format` as the last of these."""
    if isinstance(schema, Mapping) and schema.get("type") in _FORMAT_TYPES:
        return dict(schema)
    if isinstance(schema, Mapping) and {"name", "schema"} <= schema.keys():
        return {"type": "json_schema", "json_schema": dict(schema)}
    function = convert_to_openai_function(schema, strict=strict)
    function["schema"] = function.pop("parameters")
    return {"type": "json_schema", "json_schema": function}
