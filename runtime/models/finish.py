"""Tells whether a reply ended as the model meant it to, from each provider's way of saying that it did not."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from .replies import CUT, SENT_CALLS, UNREAD

_QUOTED_CHARS = 300
_REASON_FIELDS = ("native_finish_reason", "finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_REFUSED, _FILTERED = "the model refused", "the provider filtered the reply"
_FAILED = "the provider failed to finish the reply"
_CAUSES = {
    _FAILED: r"error|malformed|unexpected|too_many|missing|fail|abort|cancel|insufficient|time.?out|pause|^other$"
    r"|^(un)?load$|in_progress|queued|repetit",
    _REFUSED: r"refus",
    _FILTERED: r"filter|safety|recitation|block|prohibited|spii|guardrail|sensitive|moderat|armor|^language$",
    CUT: r"length|max_(output_)?tokens|limit$|context|incomplete",
}
_FLAG = re.compile(r"(filtered|blocked|sensitive|censored|flagged)$", re.IGNORECASE)


class Failure(NamedTuple):
    """Why a reply is not all that the model meant to say."""

    cause: str
    text: str = ""
    """What the model or the provider said about it."""

    @property
    def is_cut(self) -> bool:
        """Return whether the reply ran into the limit on tokens."""
        return self.cause == CUT

    def describe(self, answer: str) -> str:
        """Return the cause on one line, with the start of its own text, or else of the answer, in quotes."""
        text = " ".join((self.text or answer)[:_QUOTED_CHARS].split())
        return f"{self.cause}. Received: {json.dumps(text, ensure_ascii=False)}" if text else self.cause


def failure_of(reply: AIMessage) -> Failure | None:
    """Return why the reply was refused, filtered, cut or left unfinished, or None if it is whole."""
    notes = reply.response_metadata
    if refusal := refusal_of(reply):
        return Failure(_REFUSED, refusal)
    error = _inner(notes, "error", "message") or notes.get("error")
    text = str(error or notes.get("finish_message") or _inner(notes, "stop_details", "explanation") or "")
    blocked = _inner(notes, "prompt_feedback", "block_reason")
    if blocked and "UNSPECIFIED" not in str(blocked):
        return Failure(f"{_FILTERED} ({str(getattr(blocked, 'name', blocked))[:60]})", text)
    reasons = [_inner(notes, "incomplete_details", "reason"), *map(notes.get, _REASON_FIELDS)]
    if notes.get("normalized_finish_reason") != "other":  # which is LangChain's word for any that it does not know
        reasons.append(notes.get("normalized_finish_reason"))
    for reason in (str(reason)[:60] for reason in reasons if reason):
        for cause, pattern in _CAUSES.items():
            if re.search(pattern, reason, re.IGNORECASE):
                return Failure(cause if cause == CUT else f"{cause} ({reason})", text)
    # A moderator may flag a reply and still let it through.
    if (flag := raised_flag(notes)) and not (flag.endswith("flagged") and (reply.content or reply.tool_calls)):
        return Failure(f"{_FILTERED} ({flag[-60:]})", text)
    return Failure(_FAILED, text) if error or notes.get("done") is False else None


def raised_flag(part: object, depth: int = 6) -> str | None:
    """Return the path to a flag such as `filtered: true`, wherever in these fields of a response it is."""
    pairs = part.items() if isinstance(part, dict) else enumerate(part[:100]) if isinstance(part, list) else ()
    for key, value in pairs if depth else ():
        if value is True and _FLAG.search(str(key)):
            return str(key)
        if key not in (SENT_CALLS, UNREAD) and (path := raised_flag(value, depth - 1)):
            return f"{key}.{path}"
    return None


def refusal_of(reply: AIMessage) -> str:
    """Return the words with which the model refused, from a field or from content blocks."""
    blocks = [block for block in reply.content if isinstance(block, dict)]
    said = [block.get("value", block) if block.get("type") == "non_standard" else block for block in blocks]
    texts = [part.get("refusal") for part in (reply.additional_kwargs, *said) if isinstance(part, dict)]
    return "\n".join(dict.fromkeys(str(text).strip() for text in texts if text)).strip()


def promises_a_call(reply: AIMessage) -> bool:
    """Return whether the provider says that the reply ended in a tool call."""
    reasons = map(reply.response_metadata.get, _REASON_FIELDS)
    return any(reason in ("tool_calls", "tool_use", "function_call") for reason in reasons)


def _inner(notes: Mapping[str, Any], outer: str, inner: str) -> object:
    return notes[outer].get(inner) if isinstance(notes.get(outer), dict) else None
