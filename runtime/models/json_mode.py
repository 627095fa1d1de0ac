"""Tool calling for a model that has none: the tools go into the prompt, and a reply's JSON is read as a call.

It sits below the journal, so the code above sees ordinary tool calls in either mode.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage, merge_message_runs

from .replies import with_calls, without_thoughts

ToolSpec = dict[str, Any]
"""A tool in OpenAI's format. It may also have `forms`: stricter schemas, one of which its arguments should fit.
Native tool calling has no place for those."""

_INSTRUCTION = """\
Reply with one JSON object and nothing else: {"call": {"tool": NAME, "arguments": {...}}}
The tools:
"""


def schema(tools: Sequence[ToolSpec]) -> dict[str, Any]:
    def closed(properties: dict[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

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


def prompt(messages: Sequence[BaseMessage], tools: Sequence[ToolSpec]) -> list[BaseMessage]:
    catalogue = SystemMessage(_INSTRUCTION + "\n".join(json.dumps(tool["function"]) for tool in tools))
    leading = next((i for i, message in enumerate(messages) if not isinstance(message, SystemMessage)), len(messages))
    # Many chat templates insist that the speakers alternate.
    merged: list[BaseMessage] = merge_message_runs([*messages[:leading], catalogue, *map(_plain, messages[leading:])])
    return merged


def read(reply: AIMessage) -> AIMessage:
    text = without_thoughts(reply)
    if "{" not in text:
        return reply
    text = text[text.index("{") :]
    try:
        found, _ = json.JSONDecoder(strict=False).raw_decode(text)
    except (ValueError, RecursionError):
        named = re.search(r'"(?:tool|name)"\s*:\s*"([^"]*)"', text)
        return with_calls(reply, [(None, named and named[1], text)])
    call = found["call"] if isinstance(found.get("call"), dict) else found
    name = call.get("tool") or call.get("name")
    return with_calls(reply, [(None, name, call.get("arguments", call.get("parameters")))]) if name else reply


def _plain(message: BaseMessage) -> BaseMessage:
    if isinstance(message, ToolMessage):
        return HumanMessage(f"Result: {message.text}")
    if isinstance(message, AIMessage) and message.tool_calls:
        calls = ({"call": {"tool": call["name"], "arguments": call["args"]}} for call in message.tool_calls)
        return AIMessage("\n".join(map(json.dumps, calls)))
    return message
