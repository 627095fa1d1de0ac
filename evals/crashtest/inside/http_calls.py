"""Puts the switchboard behind every HTTP client that vcrpy knows: urllib, requests, httpx, aiohttp and the SDKs."""

import contextlib
import copy
import json
import re
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import Any
from urllib.parse import parse_qsl

from vcr.cassette import Cassette
from vcr.filters import decode_response
from vcr.record_mode import RecordMode
from vcr.stubs import VCRConnection, httpx_stubs

from .. import roles, secrets
from ..events import Reply
from .contents import plain
from .switchboard import Connection, Switchboard

UNDER_WAY: ContextVar[Connection | None] = ContextVar("the HTTP call that may open a socket", default=None)

_NEVER_SENT = re.compile(r"Connect(Error|Timeout|or|ionTimeout)|NewConnection|Resolution|gaierror|Refused|Pool|Cert")
_LAST: ContextVar[Connection] = ContextVar("the last HTTP call")


class SwitchedCassette(Cassette):  # type: ignore[misc]
    """vcrpy's stubs ask this for a reply, and give it each real one. It keeps nothing itself."""

    def __init__(self, switchboard: Switchboard) -> None:
        super().__init__("", record_mode=RecordMode.NEW_EPISODES)
        self._switchboard = switchboard

    def can_play_response_for(self, request: Any) -> bool:
        return True  # so that no client connects before it has said what it wants

    def _try_play_response(self, request: Any) -> dict[str, Any] | None:
        method, url, board = request.method.upper(), request.uri, self._switchboard
        headers = {str(name): _text(value) for name, value in request.headers.items()}
        body = _body_of(request)
        board.note_secrets([*secrets.in_address(url), *secrets.in_headers(headers.items()), *secrets.in_data(body)])
        content = {"url": url, "body": body}
        described = board.request(
            "http", roles.of_request(method, url, body), method, secrets.shown_address(url), content
        )
        key = roles.idempotency_key(url, headers, body, board.watch.life.app.key_names)
        connection = board.begin(described, content, key)
        _LAST.set(connection)
        UNDER_WAY.set(None if connection.reply else connection)
        if (reply := connection.reply) is None:
            return None  # if it is not real, it could not be sent in the first run either, and its socket is refused
        if reply.error:
            raise _error_like(reply.error)
        status = {"code": reply.status, "message": reply.reason}
        return {"status": status, "headers": copy.deepcopy(reply.headers), "body": {"string": reply.body}}

    def _append_filtered_request(self, request: Any, response: dict[str, Any]) -> None:
        """aiohttp follows redirects by itself, and gives each response here. The last one stands."""
        UNDER_WAY.set(None)
        response = decode_response(response | {"body": {"string": response["body"].get("string") or b""}})
        body, headers = response["body"]["string"], response["headers"]
        body = body.encode() if isinstance(body, str) else bytes(body)
        pairs = [(name, value) for name, values in headers.items() for value in values]
        kind = " ".join(value for name, value in pairs if name.lower() == "content-type")
        self._switchboard.note_secrets([*secrets.in_headers(pairs), *secrets.in_data(_parsed(body, kind))])
        reply = Reply(response["status"]["code"], body, dict(headers), response["status"]["message"] or "")
        self._switchboard.end(_LAST.get(), reply)


def record_failures(switchboard: Switchboard) -> None:
    """Record a request that is sent and gets no response, of which vcrpy tells a cassette nothing."""

    @contextlib.contextmanager
    def recording() -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            kind, call = type(error), UNDER_WAY.get()
            if call and call.is_real and not _NEVER_SENT.search(kind.__name__):
                switchboard.end(call, Reply(0, error=f"{kind.__module__}:{kind.__name__}"))
            raise
        finally:
            UNDER_WAY.set(None)

    def awaited(send: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
        async def send_and_record(*arguments: Any, **keywords: Any) -> Any:
            with recording():
                return await send(*arguments, **keywords)

        return send_and_record

    VCRConnection.getresponse = recording()(VCRConnection.getresponse)
    httpx_stubs._vcr_handle_request = recording()(httpx_stubs._vcr_handle_request)
    httpx_stubs._vcr_handle_async_request = awaited(httpx_stubs._vcr_handle_async_request)
    if aiohttp := sys.modules.get("aiohttp"):
        aiohttp.ClientSession._request = awaited(aiohttp.ClientSession._request)


def _error_like(name: str) -> Exception:
    """Return an error of a recorded class. One that was cancelled had run into its caller's own timeout."""
    module, _, kind = name.partition(":")
    found = getattr(sys.modules.get(module), kind, None)
    with contextlib.suppress(TypeError):
        if isinstance(found, type) and issubclass(found, Exception):
            return found("no response came in the first run")
    return TimeoutError("no response came in the first run")


def _body_of(request: Any) -> Any:
    body = request.body
    if hasattr(body, "read") or hasattr(body, "__next__"):
        body = request.body_bytes
    if isinstance(body, bytes | bytearray):
        return _parsed(bytes(body), _text(request.headers.get("content-type", "")))
    return plain(body)  # aiohttp's, before it is encoded


def _parsed(body: bytes, content_type: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(body)
    text = body.decode(errors="backslashreplace")
    if boundary := re.search(r"boundary=\"?([^\";]+)", content_type):
        return text.replace(boundary[1], "")
    return dict(parse_qsl(text)) or text if "urlencoded" in content_type else text


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
