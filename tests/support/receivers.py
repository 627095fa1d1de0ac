"""Stand-ins on loopback for LangSmith and an OTLP collector. Each keeps the spans that it is sent."""

import contextlib
import email
import json
import threading
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Span:
    name: str
    kind: str
    parent: str | None
    metadata: dict
    size: int


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []

    def langsmith_spans(self):
        runs = defaultdict(dict)
        for path, kind, body in self.received:
            if path == "/runs/multipart":
                for part in email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body).get_payload():
                    _, run, *field = part.get_param("name", header="content-disposition").split(".")
                    value = json.loads(part.get_payload(decode=True))
                    runs[run].update({field[0]: value} if field else {k: v for k, v in value.items() if v is not None})
        return {
            key: Span(run["name"], run["run_type"], run.get("parent_run_id"), run["extra"]["metadata"], len(str(run)))
            for key, run in runs.items()
        }

    def otlp_spans(self):
        requests = [ExportTraceServiceRequest.FromString(body) for path, _, body in self.received if "traces" in path]
        spans = {}
        for span in (s for r in requests for rs in r.resource_spans for ss in rs.scope_spans for s in ss.spans):
            about = {attribute.key: attribute.value.string_value for attribute in span.attributes}
            kind, metadata = about["openinference.span.kind"].lower(), json.loads(about["metadata"])
            metadata["session_id"] = about["session.id"]
            spans[span.span_id.hex()] = Span(
                span.name, kind, span.parent_span_id.hex() or None, metadata, span.ByteSize()
            )
        return spans


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.path, self.headers["Content-Type"], body))
        self.do_GET()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def receiving():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
