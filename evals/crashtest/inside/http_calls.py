"""Puts the switchboard behind every HTTP client that vcrpy knows: urllib, requests, httpx, aiohttp and the SDKs."""

import contextlib
import copy
import json
import re
from contextvars import ContextVar
from typing import Any
from urllib.parse import parse_qsl

from vcr.cassette import Cassette
from vcr.filters import decode_response
from vcr.record_mode import RecordMode

from .. import roles, secrets
from ..events import Reply
from .contents import plain
from .switchboard import Connection, Switchboard

UNDER_WAY: ContextVar[Connection | None] = ContextVar("the HTTP call that may open a socket", default=None)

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
            return None  # if it is not real, it had no reply in the first run either, and its socket is refused
        status = {"code": reply.status, "message": reply.reason}
        return {"status": status, "headers": copy.deepcopy(reply.headers), "body": {"string": reply.body}}

    def _append_filtered_request(self, request: Any, response: dict[str, Any]) -> None:
        """aiohttp follows redirects by itself, and gives each response here. The last one stands."""
        UNDER_WAY.set(None)
        response = decode_response(response | {"body": {"string": response["body"].get("string") or b""}})
        body, headers = response["body"]["string"], response["headers"]
        body = body.encode() if isinstance(body, str) else bytes(body)
        pairs = [(name, value) for name, values in headers.items() for value in values]
        self._switchboard.note_secrets([*secrets.in_headers(pairs), *secrets.in_data(_parsed(body, ""))])
        reply = Reply(response["status"]["code"], body, dict(headers), response["status"]["message"] or "")
        self._switchboard.end(_LAST.get(), reply)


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
