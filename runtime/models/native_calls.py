"""The calls that a provider sent as data: in `tool_calls`, in an older field, or as content blocks."""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage

from .reasoning import is_reasoning_block
from .replies import MAX_CALLS_PER_REPLY, SENT_CALLS, UNREAD, SentCall, read_arguments
from .shortening import MAX_READ_CHARS

_CALL_BLOCKS = {"tool_use": ("id", "input"), "tool_call": ("id", "args"), "function_call": ("call_id", "arguments")}
"""The content blocks in which providers send a call, with their keys for its id and its arguments."""


def native_calls(reply: AIMessage) -> list[SentCall]:
    """Return the reply's calls. One that is both in a field and in a content block is returned once."""
    calls = _calls_in_fields(reply)[: MAX_CALLS_PER_REPLY + 1]
    ids, made = [call.id for call in calls], [(call.name, read_arguments(call.arguments)) for call in calls]
    blocks = [block for block in reply.content if is_call_block(block)] if isinstance(reply.content, list) else []
    for call in map(sent_call, blocks[: MAX_CALLS_PER_REPLY + 1]):
        if not (call.id and call.id in ids) and (call.name, read_arguments(call.arguments)) not in made:
            calls.append(call)
    return calls


def sent_call(call: Any) -> SentCall:
    """Return the call in an item of `tool_calls` or in a content block, whichever keys its provider uses."""
    function = next((call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call)
    given = (function[key] for key in ("arguments", "parameters", "args", "input") if function.get(key) is not None)
    return SentCall(call.get("call_id") or call.get("id"), function.get("name"), next(given, None))


def unread_parts(reply: AIMessage) -> str:
    """Return, as JSON, the parts of a reply that are neither text nor reasoning. A call may be hidden in them."""
    blocks = [block for block in reply.content if isinstance(block, dict)] if isinstance(reply.content, list) else []
    parts = [block for block in blocks if block.get("type") != "text" and not is_reasoning_block(block)]
    parts += reply.response_metadata.get(UNREAD, [])
    return json.dumps(parts, ensure_ascii=False, default=str)[:MAX_READ_CHARS] if parts else ""


def with_call_blocks(reply: AIMessage, sent: Sequence[SentCall]) -> AIMessage:
    """Return the reply with the content blocks that repeat its calls in step with them, since those are sent back."""
    if isinstance(reply.content, str):
        return reply
    left, blocks = list(zip(sent, reply.tool_calls, strict=False)), []
    for block in reply.content:
        if not isinstance(block, dict) or not is_call_block(block):
            blocks.append(block)
            continue
        id_key, arguments_key = _CALL_BLOCKS[block["type"]]
        if pair := next((pair for pair in left if pair[0].id == block.get(id_key)), None):
            left.remove(pair)
            arguments = json.dumps(pair[1]["args"]) if arguments_key == "arguments" else pair[1]["args"]
            blocks.append(block | {id_key: pair[1]["id"], arguments_key: arguments})
    return reply.model_copy(update={"content": blocks})


def is_call_block(block: object) -> bool:
    """Return whether a content block holds a call."""
    return isinstance(block, dict) and str(block.get("type")) in _CALL_BLOCKS


def _calls_in_fields(reply: AIMessage) -> list[SentCall]:
    if SENT_CALLS in reply.response_metadata:
        return [SentCall(*call) for call in reply.response_metadata[SENT_CALLS]]
    calls = [
        SentCall(call["id"], call["name"], call["args"]) for call in (*reply.tool_calls, *reply.invalid_tool_calls)
    ]
    legacy = reply.additional_kwargs.get("function_call")
    return [sent_call(legacy)] if not calls and isinstance(legacy, dict) else calls
