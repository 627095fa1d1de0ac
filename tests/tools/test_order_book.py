import gzip
import json
from pathlib import Path

import pytest

import tickgraph
from support.runs import query, tiny
from tickgraph.runtime.trace import trajectory


def test_the_book_is_shown_only_to_those_who_read_it_and_draws_them_to_its_heavy_side():
    orders = [(1, "buy", 900, 99.5), (1, "buy", 5, 98.0), (1, "sell", 50, 100.1)]
    lines = [{"tick": t, "symbol": "ACME", "side": s, "quantity": q, "price": p} for t, s, q, p in orders]
    traders = [{"kind": "script", "name": "desk", "orders": lines}, {"kind": "imbalance", "name": "reader"}]
    tickgraph.run(tiny(traders=traders, market_makers=[], ticks=2), out="run")

    assert query("run", "select tick, buyer, seller from trades") == [(2, "reader", "desk")]
    turns = map(json.loads, gzip.decompress(Path("run/trace.jsonl.gz").read_bytes()).splitlines())
    steps = trajectory(next(turn for turn in turns if (turn["tick"], turn["actor"]) == (2, "reader")), "reader")
    book = {"bids": [[99.5, 900], [98.0, 5]], "asks": [[100.1, 50]], "bid_shares": 900, "ask_shares": 50}
    assert [step.result for step in steps if step.tool == "read_order_book"] == [{"books": {"ACME": book}}]


@pytest.mark.parametrize(
    ("settings", "message"), [({"delay": 2}, "reads_book needs delay: 0"), ({"reads_book": False}, "reads_book")]
)
def test_a_trader_that_could_not_see_the_book_as_it_is_now_is_refused(settings, message):
    with pytest.raises(tickgraph.InputError, match=message):
        tickgraph.run(tiny(traders=[{"kind": "imbalance", **settings}]))
