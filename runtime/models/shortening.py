"""Bounds how much of a reply is read, and how much of it every later request of its turn carries."""

import json
from typing import Any

from langchain_core.messages import AIMessage

MAX_READ_CHARS = 600_000
"""The longest text that is searched for reasoning and calls. It is more than 128,000 tokens usually take."""
MAX_KEPT_CHARS = 20_000
"""The longest text that is sent back to the model beside its calls, or with a repair."""

TOO_LONG = f"the reply's text was longer than the limit of {MAX_READ_CHARS:,} characters"


def shortened(text: str) -> str:
    """Return the text, or its start and end if it is longer than `MAX_KEPT_CHARS`."""
    if len(text) <= MAX_KEPT_CHARS:
        return text
    half = MAX_KEPT_CHARS // 2
    return f"{text[:half]}\n[{len(text) - MAX_KEPT_CHARS:,} characters left out]\n{text[-half:]}"


def without_long_parts(reply: AIMessage) -> AIMessage:
    """Return the reply with each part that is longer than `MAX_READ_CHARS` shortened, or dropped if it is not text.

    Reasoning within that limit stays whole, since providers check it against its signature when it is sent back.
    """
    fields = {
        key: shortened(value) if _is_long(value) else value
        for key, value in reply.additional_kwargs.items()
        if isinstance(value, str) or not _is_long(value)
    }
    content = shortened(reply.text) if _is_long(reply.content) else reply.content
    return reply.model_copy(update={"content": content, "additional_kwargs": fields})


def _is_long(part: Any) -> bool:
    return len(part if isinstance(part, str) else json.dumps(part, ensure_ascii=False, default=str)) > MAX_READ_CHARS
