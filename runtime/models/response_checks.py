"""Hooks for an HTTPX client, which check a response before a provider's SDK reads it."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .replies import MAX_REPLY_BYTES, TOO_LARGE

_REPLY_FIELDS = ("choices", "output", "content", "candidates", "promptFeedback", "usageMetadata", "message")
"""Every provider's reply has one of these."""


class NotACompletionError(ValueError):
    """The endpoint said 200, and sent something else: an error or a web page, say."""

    def __init__(self, body: object, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(body)
        self.headers = headers


class ReplyTooLargeError(Exception):
    """A response passed `MAX_REPLY_BYTES`, and its connection has been closed."""


def require_a_reply(response: Any) -> None:
    """Raise if a response that claims success is no reply. An SDK would fail on it in some way of its own."""
    if response.is_success:
        body = json.loads(response.read())
        fields = body if isinstance(body, dict) else {}
        has_failed = fields.get("error") and not any(map(fields.get, _REPLY_FIELDS))
        if has_failed or fields.keys().isdisjoint(_REPLY_FIELDS):
            raise NotACompletionError(fields.get("error") or body, response.headers)


def limit_body(response: Any) -> None:
    """Stop reading a response at `MAX_REPLY_BYTES`, both as it arrives and as it is decompressed.

    The body of an HTTP error is only cut short, so that its status still counts.
    """

    def limited(read: Callable[..., Iterator[bytes]]) -> Callable[..., Iterator[bytes]]:
        def chunks(*args: Any, **kwargs: Any) -> Iterator[bytes]:
            size = 0
            for chunk in read(*args, **kwargs):
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    response.close()
                    if response.is_error:
                        return
                    raise ReplyTooLargeError(TOO_LARGE)
                yield chunk

        return chunks

    response.iter_raw, response.iter_bytes = limited(response.iter_raw), limited(response.iter_bytes)
