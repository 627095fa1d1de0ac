"""Reads a request to OpenAI's Chat Completions as a `Prompt` for the run's model."""

from collections.abc import Mapping
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from pydantic import BaseModel, Field

from ..models.endpoint import Prompt
from ..models.replies import read_arguments

_PASSED_ON = {
    *("tool_choice", "parallel_tool_calls", "response_format", "stop", "max_tokens", "max_completion_tokens"),
    *("temperature", "top_p", "seed", "frequency_penalty", "presence_penalty", "logit_bias"),
    *("reasoning_effort", "verbosity"),
}
_IGNORED = {"model", "user", "safety_identifier", "metadata", "store", "prompt_cache_key", "prompt_cache_retention"}
"""They change no reply, and often hold a fresh id, with which a restarted turn would not find its recorded replies."""
_AS_SENT_ANYWAY: dict[str, object] = {"n": 1, "logprobs": False, "modalities": ["text"], "service_tier": "auto"}


class _CalledFunction(BaseModel):
    name: str
    arguments: str | dict[str, Any] = "{}"


class _Call(BaseModel):
    id: str
    function: _CalledFunction


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


class _Function(BaseModel):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class _Tool(BaseModel):
    type: Literal["function"] = "function"
    function: _Function


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel, extra="allow"):
    """The body of a request. Its further fields are options."""

    messages: list[_Message] = Field(min_length=1)
    tools: list[_Tool] | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None

    def prompt(self, earlier: Mapping[str, AIMessage]) -> Prompt:
        """Return the request as a prompt, or raise `ValueError` for an option that the journal cannot pass on.

        `earlier` has the turn's replies by the id of their first call. They hold the reasoning that some providers
        want back, and that a client of Chat Completions does not keep.
        """
        given = {key: value for key, value in (self.model_extra or {}).items() if value is not None}
        for key, value in given.items():
            if key not in _PASSED_ON | _IGNORED and value != _AS_SENT_ANYWAY.get(key):
                raise ValueError(
                    f"`{key}` cannot be passed on through the run's journal. Leave it out, or if it is a parameter of "
                    "your provider's, set it in the scenario's model.extra_body."
                )
        tools = [{"type": "function", "function": _described(tool.function)} for tool in self.tools or ()]
        options = {key: value for key, value in given.items() if key in _PASSED_ON}
        return Prompt([_message(message, earlier) for message in self.messages], tools, options)


def _described(function: _Function) -> dict[str, Any]:
    whole = {"name": function.name, "description": "", "parameters": {"type": "object", "properties": {}}}
    return whole | function.model_dump(exclude_none=True)


def _message(message: _Message, earlier: Mapping[str, AIMessage]) -> BaseMessage:
    content: Any = message.content or ""
    if isinstance(content, list) and all(part.get("type") == "text" for part in content):
        content = "\n".join(str(part.get("text", "")) for part in content)
    if message.role == "tool":
        return ToolMessage(content, tool_call_id=message.tool_call_id or "")
    if message.role != "assistant":
        return HumanMessage(content) if message.role == "user" else SystemMessage(content)
    calls = [
        ToolCall(type="tool_call", id=call.id, name=call.function.name, args=read_arguments(call.function.arguments)[0])
        for call in message.tool_calls or ()
    ]
    stored = earlier.get(calls[0]["id"] or "") if calls else None
    is_unchanged = stored is not None and stored.tool_calls == calls and content in ("", stored.text)
    return stored if stored and is_unchanged else AIMessage(content, tool_calls=calls)
