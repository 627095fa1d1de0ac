"""A reply as the journal stores it: one shape for every provider, which can be acted on and sent back."""

import itertools
import json
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

MAX_REPLY_BYTES = 4 * 2**20
"""The largest reply, after decompression. It is several times what 128,000 tokens take."""
MAX_CALLS_PER_REPLY = 32
MAX_ARGUMENT_CHARS = 20_000
MAX_ARGUMENT_BRACKETS = 100
MAX_RAW_ARGUMENT_CHARS = 2_000

CUT = "the reply was cut at the token limit; raise model.max_tokens"
TOO_LARGE = f"the reply was larger than the limit of {MAX_REPLY_BYTES // 2**20} MB"

# Keys of `response_metadata`.
FAILURE = "tickgraph_failure"
"""Why the reply was refused, filtered, cut or otherwise not what the model meant."""
ANSWER = "tickgraph_answer"
"""The lists that were read in a reply to a `Decision`."""
BROKEN_CALLS = "tickgraph_broken_calls"
RAW_ARGUMENTS = "tickgraph_raw_arguments"
"""The arguments of each broken call as they were sent, by its id. Long ones end in a count of what is left out."""
RAW_TEXT = "tickgraph_raw_text"
"""The text as it was sent, if calls were taken out of it."""
REASONING_ITEM = "tickgraph_reasoning_item"
"""What LangChain itself had in `additional_kwargs["reasoning"]`, if that was not text."""
SENT_CALLS = "tickgraph_sent_calls"
"""The calls before any parsing, from a client that has them. It is not stored."""
UNREAD = "tickgraph_unread"
"""The further choices and unknown fields of a response, from a client that has them. It is not stored."""


class SentCall(NamedTuple):
    """A call as it came. Its arguments are text or a value."""

    id: object
    name: object
    arguments: object
    problem: str | None = None
    """Why it must not run, whatever its arguments are."""

    @property
    def tool(self) -> str:
        """Return the tool's name as it is stored."""
        return str(self.name or "unnamed")[:100]


def with_calls(
    reply: AIMessage, calls: Sequence[SentCall], taken: Collection[str | None] = (), step: int = 0
) -> AIMessage:
    """Return the reply with these calls. An id that is missing, repeated or `taken` is replaced by one for this `step`.

    A call that cannot be read keeps its place, with no arguments: servers refuse a history that holds broken JSON.
    """
    tool_calls, broken, raw = [], {}, {}
    used = set(taken)
    fresh = (f"call{number:05d}" for number in itertools.count(100 * step))  # Mistral takes only nine characters
    for call in calls:
        given = [call.id] if isinstance(call.id, str) and 0 < len(call.id.strip()) <= MAX_ARGUMENT_CHARS else []
        call_id = next(each for each in itertools.chain(given, fresh) if each not in used)
        used.add(call_id)
        parsed, problem = ({}, call.problem) if call.problem else read_arguments(call.arguments)
        if problem:
            raw[call_id] = start_of(_as_text(call.arguments), MAX_RAW_ARGUMENT_CHARS)
            broken[call_id] = f"{problem}. Received: {raw[call_id][:200]}"
        tool_calls.append({"type": "tool_call", "id": call_id, "name": call.tool, "args": parsed})
    notes = reply.response_metadata | {BROKEN_CALLS: broken} | ({RAW_ARGUMENTS: raw} if raw else {})
    return reply.model_copy(update={"tool_calls": tool_calls, "invalid_tool_calls": [], "response_metadata": notes})


def start_of(text: str, most: int) -> str:
    """Return the text; or its first `most` characters, and a count of the others."""
    rest = len(text) - most
    return text if rest <= 0 else f"{text[:most]}… ({rest:,} more character{'s' * (rest > 1)})"


def broken_calls(reply: AIMessage) -> dict[str, str]:
    """Return why each call that must not run is so, by its id."""
    return dict(reply.response_metadata.get(BROKEN_CALLS, {}))


def failure(reply: AIMessage) -> str | None:
    """Return why a stored reply is not all that the model meant to say, or None if it is."""
    notes = reply.response_metadata
    cut = str(notes.get("finish_reason") or notes.get("stop_reason")).lower() in ("length", "max_tokens")
    return notes.get(FAILURE) or (CUT if cut else None)


def why_no_call(reply: AIMessage) -> str:
    """Return why a reply holds no call, in words for the model and for the trace."""
    return failure(reply) or (
        "the reply was prose, not a tool call" if without_thoughts(reply) else "the reply was empty"
    )


def without_thoughts(reply: AIMessage) -> str:
    """Return a stored reply's answer. Journals of version 0.1.0 hold `<think>` blocks in the text."""
    return re.sub(r"(?s)<think>.*?(</think>|\Z)", "", reply.text).strip()


def for_history(reply: AIMessage) -> AIMessage:
    """Return a stored reply as it can be sent back to its model.

    Beside content blocks, LangChain takes `reasoning` and `refusal` for items of the Responses API, not for text.
    """
    if isinstance(reply.content, str):
        return reply
    fields = {
        key: value
        for key, value in reply.additional_kwargs.items()
        if not (key in ("reasoning", "refusal") and isinstance(value, str))
    }
    if item := reply.response_metadata.get(REASONING_ITEM):
        fields["reasoning"] = item
    return reply.model_copy(update={"additional_kwargs": fields})


def dump(reply: AIMessage) -> str:
    """Return a reply as the JSON that the journal stores, without its id and usage."""
    fields = reply.model_dump(exclude={"id", "usage_metadata"}, exclude_defaults=True)
    return json.dumps(fields, ensure_ascii=False, default=str).encode(errors="replace").decode()


def load(stored: str) -> AIMessage:
    """Return the reply that `dump` turned into this JSON."""
    return AIMessage(**json.loads(stored))


def read_arguments(arguments: object) -> tuple[dict[str, Any], str | None]:
    """Return text or a value as a plain JSON object, however often it was encoded; or else nothing, and why."""
    parsed: object = _as_text(arguments or {})
    while isinstance(text := parsed, str):
        if len(text) > MAX_ARGUMENT_CHARS or text.count("[") + text.count("{") > MAX_ARGUMENT_BRACKETS:
            return {}, "the arguments are too long or too deeply nested"
        unfenced = text.strip().removeprefix("```json").strip("`").strip()
        try:
            parsed = json.loads(unfenced or "{}", parse_constant=str, strict=False, object_pairs_hook=unambiguous)
        except ValueError:
            return {}, "the arguments are not valid JSON"
        if parsed == unfenced:  # NaN or Infinity
            break
    return (parsed or {}, None) if isinstance(parsed, dict | None) else ({}, "the arguments are not a JSON object")


def unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object's pairs as a dict. Raises `ValueError` if a key has two values, of which one would win."""
    whole = dict(pairs)
    if len(whole) < len(pairs) and any(whole[key] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return whole


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, default=str)
