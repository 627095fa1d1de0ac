"""Tool calling for a model that has none: the tools go into the prompt, and a schema asks for a call as JSON.

It sits below the journal, so the code above sees ordinary tool calls in either mode.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage, merge_message_runs

ToolSpec = dict[str, Any]
"""A tool in OpenAI's format. It may also have `forms`: stricter schemas, one of which its arguments should fit.
Native tool calling has no place for those."""

_INSTRUCTION = """\
Reply with one JSON object and nothing else: {"call": {"tool": NAME, "arguments": {...}}}
The tools:
"""
_FINAL_ANSWER = "When no call is left to make, reply instead with your answer, in this JSON schema: "


def closed(properties: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object that has all these properties, and no other."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def compact_json(value: object) -> str:
    """Return a value as JSON in few tokens. Any outside text in it is quoted."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def schema(tools: Sequence[ToolSpec]) -> dict[str, Any]:
    """Return the `response_format` that allows exactly one call of one of these tools."""
    choices = [
        closed(
            {
                "tool": {"type": "string", "enum": [tool["function"]["name"]]},
                "arguments": form | {"additionalProperties": False},
            }
        )
        for tool in tools
        for form in tool.get("forms") or [tool["function"].get("parameters", {})]
    ]
    return {"type": "json_schema", "json_schema": {"name": "tool_call", "schema": closed({"call": {"anyOf": choices}})}}


def prompt(
    messages: Sequence[BaseMessage], tools: Sequence[ToolSpec], answer: Mapping[str, Any] | None = None
) -> list[BaseMessage]:
    """Return the messages with the tools described in the system prompt, and calls and results as plain text.

    `answer` is the `response_format` of a final answer, which the model may give in place of a call.
    """
    lines = [compact_json(tool["function"]) for tool in tools]
    if answer:
        lines.append(_FINAL_ANSWER + compact_json(answer.get("json_schema", {}).get("schema", {"type": "object"})))
    catalogue = [SystemMessage(_INSTRUCTION + "\n".join(lines))] if tools else []
    leading = next((i for i, message in enumerate(messages) if not isinstance(message, SystemMessage)), len(messages))
    # Many chat templates insist that the speakers alternate.
    merged: list[BaseMessage] = merge_message_runs([*messages[:leading], *catalogue, *map(_plain, messages[leading:])])
    return merged


def _plain(message: BaseMessage) -> BaseMessage:
    if isinstance(message, ToolMessage):
        return HumanMessage(f"Result: {message.text}")
    if isinstance(message, AIMessage) and message.tool_calls:
        calls = ({"call": {"tool": call["name"], "arguments": call["args"]}} for call in message.tool_calls)
        reasoning = [part for part in message.additional_kwargs.get("echo", [])[:1] if part and "content" not in part]
        text, fields = "\n".join(map(json.dumps, calls)), {"echo": reasoning} if reasoning else {}
        return AIMessage(text, additional_kwargs=fields)
    return message
