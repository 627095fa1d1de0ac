"""Workflows from outside the checkout, and a bank for them to pay."""

import contextlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tickgraph.runtime import installed


@contextlib.contextmanager
def on_path(folder, patch):
    """What is installed in `folder` is found by this process and by those that it starts."""

    def forget():
        installed._entry_points.cache_clear()
        installed.workflow_named.cache_clear()

    with patch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", str(folder), prepend=":")
        forget()
        try:
            yield
        finally:
            forget()


def pip_install(package, site):
    """A real install, built by this environment's setuptools so that nothing is fetched."""
    options = ["--quiet", "--no-index", "--no-build-isolation", "--disable-pip-version-check", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, package], check=True)


def register(site, package, **workflows):
    """The metadata that an install would leave, for classes that can already be imported."""
    folder = Path(site, f"{package}-1.0.dist-info")
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    entries = [f"{name} = {target}" for name, target in workflows.items()]
    (folder / "entry_points.txt").write_text("\n".join(["[tickgraph.workflows]", *entries]))


class Bank(ThreadingHTTPServer):
    """`requests` is all that arrives. `payments` is what it pays: each key once, if it `deduplicates`."""

    def __init__(self, deduplicates=True):
        super().__init__(("127.0.0.1", 0), Teller)
        self.url, self.deduplicates = f"http://127.0.0.1:{self.server_port}/", deduplicates
        self.requests, self.payments, self.statuses = [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Teller(BaseHTTPRequestHandler):
    def do_POST(self):
        bank, key = self.server, self.headers["Idempotency-Key"]
        payment = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = bank.statuses.pop(0) if bank.statuses else 200
        if status in (200, 500) and not (bank.deduplicates and key in bank.requests):  # a 500 comes after paying
            bank.payments.append(payment)
        if status in (200, 500):
            bank.requests.append(key)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(f"receipt {len(bank.payments)}".encode())

    def log_message(self, *_):
        pass
