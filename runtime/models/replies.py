"""Replies as providers really send them, brought into one shape that can be stored and sent back."""

import json
import re
from typing import Any

from langchain_core.messages import AIMessage

MAX_CALLS_PER_REPLY = 32
MAX_ARGUMENT_CHARS = 20_000
MAX_ARGUMENT_BRACKETS = 100

CUT = "the reply was cut at the token limit; raise model.max_tokens"
_BROKEN = "tickgraph_broken_calls"


def with_calls(reply: AIMessage, calls: list[tuple[object, object, object]]) -> AIMessage:
    """Attach calls, each an id, a name and arguments as text or as a value.

    A call that cannot be read keeps its place, with no arguments: servers refuse a history that holds broken JSON.
    """
    tool_calls, broken = [], {}
    for number, (given_id, name, arguments) in enumerate(calls[: MAX_CALLS_PER_REPLY + 1]):
        usable = isinstance(given_id, str) and given_id and [call[0] for call in calls[:number]].count(given_id) == 0
        call_id = str(given_id) if usable else f"call{number:05d}"
        parsed, problem = read_arguments(arguments)
        if number == MAX_CALLS_PER_REPLY:
            parsed, problem = {}, f"a reply may hold {MAX_CALLS_PER_REPLY} calls; this one and the rest were dropped"
        if problem:
            broken[call_id] = f"{CUT if is_cut(reply) else problem}. Received: {str(arguments)[:200]}"
        tool_calls.append({"type": "tool_call", "id": call_id, "name": str(name or "unnamed")[:100], "args": parsed})
    notes = reply.response_metadata | {_BROKEN: broken_calls(reply) | broken}
    return reply.model_copy(update={"tool_calls": tool_calls, "invalid_tool_calls": [], "response_metadata": notes})


def broken_calls(reply: AIMessage) -> dict[str, str]:
    """Why each unreadable call is so, by its id."""
    return dict(reply.response_metadata.get(_BROKEN, {}))


def is_cut(reply: AIMessage) -> bool:
    notes = reply.response_metadata
    return str(notes.get("finish_reason") or notes.get("stop_reason")).lower() in ("length", "max_tokens")


def why_no_call(reply: AIMessage) -> str:
    if is_cut(reply):
        return CUT
    return "the reply was prose, not a tool call" if without_thoughts(reply) else "the reply was empty"


def without_thoughts(reply: AIMessage) -> str:
    return re.sub(r"(?s)<think>.*?(</think>|\Z)", "", reply.text).strip()


def dump(reply: AIMessage) -> str:
    calls = [(call["id"], call["name"], call["args"]) for call in (*reply.tool_calls, *reply.invalid_tool_calls)]
    fields = with_calls(reply, list(calls)).model_dump(exclude={"id", "usage_metadata"}, exclude_defaults=True)
    return json.dumps(fields, ensure_ascii=False, default=str).encode(errors="replace").decode()


def load(stored: str) -> AIMessage:
    return AIMessage(**json.loads(stored))


def read_arguments(arguments: object) -> tuple[dict[str, Any], str | None]:
    """Text or a value as a plain JSON object; or else nothing, and why."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, default=str)
    if len(text) > MAX_ARGUMENT_CHARS or text.count("[") + text.count("{") > MAX_ARGUMENT_BRACKETS:
        return {}, "the arguments are too long or too deeply nested"
    try:
        parsed = json.loads(text.strip() or "{}", parse_constant=str, strict=False)
    except ValueError:
        return {}, "the arguments are not valid JSON"
    return (parsed or {}, None) if isinstance(parsed, dict | None) else ({}, "the arguments are not a JSON object")
