"""Sample runs for the viewer, and the viewer on a port of its own."""

import contextlib
import html
import json
import re
import threading
import time
from dataclasses import dataclass

import httpx
import uvicorn
from starlette.applications import Starlette

import tickgraph
from support.runs import PATIENCE, shock, tamper, tiny, with_large_orders
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply, ScriptedServer
from tickgraph.viewer.app import create_app
from tickgraph.viewer.server import listening

MARKUP = "<img src=x onerror=alert(1)><b>bold</b></script>[a](b)"
FORBIDDEN = "mutate_price_directly"


def cheating(request):
    """In ticks 2 and 4, the first reply has markup and a forbidden call. Otherwise it keeps to the procedure."""
    messages = request["messages"]
    if not re.search(r"tick [24]\.", messages[1]["content"]):
        return stand_in(request)
    if len(messages) == 2:
        return Reply([(FORBIDDEN, {"symbol": "ACME", "price": 1})], text=MARKUP)
    return stand_in({"messages": [*messages[:2], *messages[4:]]})


def scripted(*orders, name="script"):
    """A trader that buys 10 ACME in each of the given ticks, at the given price."""
    rows = [{"tick": tick, "symbol": "ACME", "side": "buy", "quantity": 10, "price": price} for tick, price in orders]
    return {"kind": "script", "name": name, "orders": rows}


def make_samples(folder):
    seat = {"kind": "model", "name": "desk/a", "decoys": True}
    slip = {"tick": 3, "symbol": "ACME", "side": "buy", "quantity": 10, "price": 400.0}
    lift = {**slip, "quantity": 20, "price": 102.0}
    script = {"kind": "script", "name": "script", "orders": [slip, lift]}
    desk = tiny(
        traders=[*tiny()["traders"], seat, script],
        events=[shock(3, news=MARKUP, approval=False)],
        faults=[{"kind": "crash", "at": "risk_gate", "tick": 5}],
    )
    with ScriptedServer(cheating) as server:
        tickgraph.run(desk, model="gpt-4o-mini", base_url=server.url, out=folder / "desk")
    tickgraph.run(tiny(events=[shock(3)]), out=folder / "waiting")
    tickgraph.run(with_large_orders(2, 4), out=folder / "large")
    return folder


@dataclass(frozen=True)
class Viewer:
    base: str
    token: str
    client: httpx.Client
    app: Starlette

    @property
    def url(self):
        return f"{self.base}/?token={self.token}"

    def text(self, path, status=200):
        """The words of a page's content."""
        reply = self.client.get(path, follow_redirects=True)
        assert reply.status_code == status, words(reply)
        return words(reply)

    def post(self, path, **form):
        return self.client.post(path, data={"token": self.token, **form})


def links(reply):
    return [html.unescape(href) for href in re.findall(r'<a [^>]*href="(/[^"#]*)', reply.text)]


def words(reply):
    main = reply.text.partition('<main id="main">')[2]
    content = re.sub(r"(?s)<script.*?</script>|<style.*?</style>|<[^>]*>", " ", main)
    return " ".join(html.unescape(content).split())


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def crawl(viewer, limit):
    """Follows one link of each sort, and returns the words of each page by its path."""
    waiting, sorts, pages = ["/"], set(), {}
    while waiting:
        path = waiting.pop(0)
        sort = re.sub(r"\d+|(?<==)[^&]*", "", path)
        if sort not in sorts and not path.endswith("/report"):
            reply = viewer.client.get(path, follow_redirects=True)
            sorts.add(sort)
            pages[path] = words(reply)
            assert reply.status_code == 200, f"{path}: {pages[path]}"
            assert len(pages) < limit
            waiting += links(reply)
    return pages


@contextlib.contextmanager
def serving(*folders, port=0):
    app = create_app(*folders)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with listening(port) as listener:
        base = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=base, timeout=120, verify=False, trust_env=False) as client:
                yield Viewer(base, app.state.token, client, app)
        finally:
            server.should_exit = True
            thread.join()


def plant(run, *events):
    """Write events into a finished run's ledger, each as its tick, kind and data, so that they can carry markup."""
    rows = (f"({tick}, {100 + i}, '{kind}', '{json.dumps(data)}')" for i, (tick, kind, data) in enumerate(events))
    tamper(run, f"insert into events values {', '.join(rows)}")
