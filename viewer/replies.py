"""A stored reply as its server sent it: reasoning, text, refusal and calls, broken ones included."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from ..runtime.models.replies import broken_calls

_REASONING = ("reasoning", "reasoning_content", "reasoning_details", "thinking")
_USUAL_ENDINGS = ("stop", "tool_calls", "tool_use", "end_turn", "completed")


class RequestedCall(NamedTuple):
    """A tool call that a reply asks for."""

    name: str
    arguments: str
    problem: str | None
    """Why it could not be read. Its `arguments` are then the server's own text, or empty if that was not stored."""


@dataclass(frozen=True)
class StoredReply:
    """A model's reply in the parts that a page shows, beside all that was `stored`."""

    stored: dict[str, Any]
    text: str
    reasoning: str
    refusal: str
    failure: str
    """The cause for which it counts as refused, filtered or failed."""
    ending: str
    """The server's finish reason, if it is not a usual one."""
    calls: list[RequestedCall]


def read_reply(dump: str) -> StoredReply:
    """Read a row of `model_calls.reply`."""
    stored = json.loads(dump)
    extras, notes = stored.get("additional_kwargs", {}), stored.get("response_metadata", {})
    message = AIMessage(stored.get("content") or "", response_metadata=notes)
    blocks = [block for block in message.content if isinstance(block, dict)]
    thoughts = [part.get(key) for part in (extras, *extras.get("echo", [])[:1]) for key in _REASONING]
    thoughts.append([block for block in blocks if block.get("type") in _REASONING])
    ending = str(notes.get("finish_reason") or notes.get("stop_reason") or notes.get("done_reason") or "")
    broken, raw = broken_calls(message), notes.get("tickgraph_raw_arguments", {})

    def call(each: dict[str, Any]) -> RequestedCall:
        problem = broken.get(each.get("id", ""))
        sent = raw.get(each["id"], "") if problem else each.get("args") or ""
        return RequestedCall(
            each["name"], sent if isinstance(sent, str) else json.dumps(sent, ensure_ascii=False), problem
        )

    return StoredReply(
        stored=stored,
        text=str(message.text),
        reasoning=next(filter(None, ("\n\n".join(_texts(each)) for each in thoughts)), ""),  # a server may repeat it
        refusal=str(extras.get("refusal") or "".join(block.get("refusal") or "" for block in blocks)),
        failure=str(notes.get("tickgraph_failure") or ""),
        ending="" if ending.lower() in _USUAL_ENDINGS else ending,
        calls=[call(each) for each in stored.get("tool_calls", [])],
    )


def _texts(reasoning: object) -> Iterator[str]:
    """Yield the readable parts of reasoning, which providers nest in lists of blocks and of summaries."""
    if isinstance(reasoning, str) and reasoning:
        yield reasoning
    elif isinstance(reasoning, list):
        for part in reasoning:
            yield from _texts(part)
    elif isinstance(reasoning, dict):
        yield from _texts([reasoning.get(key) for key in ("text", "summary", "content", *_REASONING)])
