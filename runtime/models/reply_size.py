"""Stops reading a response at `MAX_REPLY_BYTES`, so that an endless body or a compressed bomb costs little."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from .replies import MAX_REPLY_BYTES, TOO_LARGE


class ReplyTooLargeError(Exception):
    """A response passed `MAX_REPLY_BYTES`, and its connection has been closed."""


def with_reply_limit(client: Any) -> Any:
    """Return a copy of an OpenAI client that reads no response past the limit, over the same connections."""
    shared = client._client  # LangChain shares it with the rest of the process, so it must not change
    own = copy.copy(shared)
    own.event_hooks = shared.event_hooks | {"response": [_limit_body, *shared.event_hooks["response"]]}
    own.close = lambda owner=shared: None  # the connections close when their owner is collected, which this delays
    return client.with_options(http_client=own)


def _limit_body(response: Any) -> None:
    """Limit an HTTPX response that has not been read yet, both as it arrives and as it is decompressed.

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
