"""A server on loopback that speaks OpenAI's protocol from a script. It is not a model, and its replies say so.

It tests the plumbing and stands in for an endpoint that misbehaves. Its token counts are characters over four.
"""

import contextlib
import json
import socket
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

FINGERPRINT = "tickgraph-scripted"

Body = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """What the scripted server answers to one request, and how it misbehaves in doing so."""

    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    """The tool calls, each as a name and its arguments, which are a mapping or raw text."""
    text: str | None = None
    finish_reason: str | None = None
    usage: bool = True
    delay: float = 0
    status: int = 200
    """The HTTP status. With any but 200, `text` is the error's message."""
    headers: Mapping[str, str] = field(default_factory=dict)
    raw: bytes | None = None
    """Bytes to send in place of a proper body."""
    cut: bool = False
    """Whether to drop the connection halfway through the body."""

    def body(self, request: Body) -> bytes:
        """Return the response's body. If the request offers no tools, the first call is written as in JSON mode."""
        if self.raw is not None:
            return self.raw
        if self.status != 200:
            return json.dumps({"error": {"message": self.text or "scripted failure"}}).encode()
        calls = [{"name": n, "arguments": a if isinstance(a, str) else json.dumps(a)} for n, a in self.calls]
        message: Body = {"role": "assistant", "content": self.text}
        if calls and "tools" in request:
            message["tool_calls"] = [{"id": uuid.uuid4().hex, "type": "function", "function": c} for c in calls]
        elif calls:
            message["content"] = f'{{"call": {{"tool": "{calls[0]["name"]}", "arguments": {calls[0]["arguments"]}}}}}'
        reason = self.finish_reason or ("tool_calls" if "tool_calls" in message else "stop")
        sent, received = _tokens([request.get("messages"), request.get("tools")]), _tokens([calls, self.text])
        usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
        completion = {"id": "scripted", "object": "chat.completion", "created": 0, "model": request.get("model")}
        choices = [{"index": 0, "message": message, "finish_reason": reason}]
        rest = {"choices": choices, "system_fingerprint": FINGERPRINT, "usage": usage if self.usage else None}
        return json.dumps(completion | rest).encode()


class ScriptedServer(ThreadingHTTPServer):
    """Serves at `url`, within a `with` block, what `script` returns for each request. It keeps the `requests`."""

    request_queue_size = 256

    def __init__(self, script: Callable[[Body], Reply], *, key: str | None = None) -> None:
        """Bind a free port. With a `key`, refuse any other, and quote it back as some servers do."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.key = key
        self.requests: list[Body] = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):  # its clients get killed
            super().handle()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.closing.is_set():
            raise ConnectionError
        self.server.requests.append(request)
        given = self.headers.get("Authorization", "").removeprefix("Bearer ")
        refused = self.server.key not in (None, given)
        reply = Reply(status=401, text=f"Incorrect API key: {given}") if refused else self.server.script(request)
        self.server.closing.wait(reply.delay)

        body = reply.body(request)
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.cut else body)
        if reply.cut:
            self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _tokens(value: object) -> int:
    return len(json.dumps(value)) // 4
