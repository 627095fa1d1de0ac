"""Runs with model seats, through the real `ChatOpenAI`, against the scripted server."""

import gzip
import json
import threading
from pathlib import Path

import tickgraph
from support.runs import artifact, column, query, tiny
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply, ScriptedServer
from tickgraph.runtime.trace import trajectory

KEY = "sk-test-7Qw2Zp9Lk4Vb8Nc1Xr5Ty3Hd6Mf0"
PROCEDURE = ["read_market_state", "query_position", "calculate_risk", "submit_order_or_hold", "write_event"]
BUY = {"symbol": "ACME", "side": "buy", "quantity": 10, "price": 102.0}
LOOK = Reply([("read_market_state", {})])
DONE = Reply([("write_event", {"text": "done"})])
WHOLE_TURN = Reply(list(zip(PROCEDURE, [{}, {}, BUY, BUY, {"text": "bought"}], strict=True)))


def desk(seat=None, model=None, **changes):
    """One tick of `tiny`, with a model trader named `llm`. `seat` adds to its settings, and `model` to its model's."""
    traders = [*tiny()["traders"], {"kind": "model", "name": "llm", **(seat or {})}]
    settings = {"name": "scripted", "price": {"input": 1, "output": 10}, **(model or {})}
    return tiny(**{"ticks": 1, "traders": traders, "model": settings, **changes})


def play(script, scenario=None, out="run", **options):
    """The run's summary, and the requests that the server saw."""
    with ScriptedServer(script) as server:
        return tickgraph.run(scenario or desk(), out=out, base_url=server.url, **options), server.requests


def each_turn(*replies):
    """A script that gives these replies in every turn, and then the last one again."""

    def script(request):
        so_far = sum(message["role"] == "assistant" for message in request["messages"])
        return replies[min(so_far, len(replies) - 1)]

    return script


def at_first(*replies, then=stand_in):
    """A script that gives each of these replies once."""
    left, lock = list(replies), threading.Lock()

    def script(request):
        with lock:
            return left.pop(0) if left else then(request)

    return script


def completion(message=None, **fields):
    """A reply in a provider's own shape."""
    call = {"id": "1", "type": "function", "function": {"name": "write_event", "arguments": '{"text": "done"}'}}
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", **(message or {"tool_calls": [call]})},
    }
    return Reply(raw=json.dumps({"choices": [choice], **fields}).encode())


def turn(tick=1, agent="llm", run="run"):
    (record,) = column(run, "select record from trace where (tick, actor) = (?, ?)", tick, agent)
    return json.loads(gzip.decompress(record))


def steps(tick=1, agent="llm", run="run"):
    return trajectory(turn(tick, agent, run), agent)


def outcomes(tick=1, agent="llm", run="run"):
    return [(step.tool, step.outcome.value) for step in steps(tick, agent, run)]


def orders_of(agent="llm", run="run"):
    return query(run, "select tick, side, requested, price from orders where agent = ?", agent)


def attempts(run="run"):
    return column(run, "select outcome from model_calls order by id")


def events(kind, run="run"):
    return [event for event in artifact(run, "events.jsonl") if event["kind"] == kind]


def shown(request):
    """What a request shows the model, without the ids of calls, which are random."""
    return json.dumps(
        [(m["content"], [call["function"] for call in m.get("tool_calls", [])]) for m in request["messages"]]
    )


def places_holding(text, run="run"):
    """Searches every byte of every file, and again inside each gzip file and each gzip value in the database."""
    files = {path.name: path.read_bytes() for path in Path(run).rglob("*") if path.is_file()}
    values = [
        (f"{table} {number}", value)
        for table in column(run, "select name from sqlite_master where type = 'table'")
        for number, row in enumerate(query(run, f"select * from {table}"))
        for value in row
        if isinstance(value, bytes | str)
    ]
    places = [(name, data.encode() if isinstance(data, str) else data) for name, data in [*files.items(), *values]]
    places += [(name, gzip.decompress(data)) for name, data in places if data.startswith(b"\x1f\x8b")]
    return sorted({name.split()[0] for name, data in places if text.encode() in data})
