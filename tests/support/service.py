"""A service for crash-tested apps, which counts every request that really reaches it."""

import gzip
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COOKIE, TOKEN = "cookie-0123456789abcdef", "token-0123456789abcdef"


class Service(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        earlier = list(self.server.requests)
        self.server.requests.append(f"{self.command} {self.path}")
        status, kind, body = 200, "application/json", {"id": len(earlier)}
        if self.path == "/flaky" and "GET /flaky" not in earlier:
            status = 503
        elif self.path.startswith("/invoices?"):
            body = [{"id": 1}] * earlier.count("POST /invoices")
        elif self.path == "/slow":
            time.sleep(0.5)
            return
        elif self.path == "/count":
            body = sum(each.startswith("POST") for each in earlier)
        elif self.path == "/oauth/token":
            body = {"access_token": TOKEN}
        body = json.dumps(body)
        if self.path == "/v1/chat/completions":
            kind, body = "text/event-stream", streamed_reply(json.loads(sent)["messages"])
        zipped = "gzip" in self.headers.get("accept-encoding", "")
        content = gzip.compress(body.encode()) if zipped else body.encode()
        self.send_response(status)
        headers = {"content-type": kind, "content-length": len(content), "set-cookie": f"session={COOKIE}; Path=/"}
        for name, value in (headers | ({"content-encoding": "gzip"} if zipped else {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = answer  # noqa: N815

    def log_message(self, *_):
        pass


def streamed_reply(messages):
    function = {"name": "refund", "arguments": '{"cents": 500}'}
    call = {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}
    delta = {"role": "assistant"} | ({"content": "Refunded."} if messages[-1]["role"] == "tool" else call)
    chunk = {
        "id": f"c{len(messages)}",
        "model": "m",
        "choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}],
    }
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


@pytest.fixture
def service(monkeypatch):
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("SHOP_URL", server.url)
        yield server
        server.shutdown()
