import resource
import sqlite3
from pathlib import Path

import pytest

import tickgraph
from support.runs import cli, column, committed, history, query, saved, tamper, tiny
from tickgraph.graph.ledger import MarketLedger
from tickgraph.market.book import Status
from tickgraph.market.orders import OrderType, Reason
from tickgraph.runtime import lifecycle
from tickgraph.runtime.access import Access
from tickgraph.runtime.approvals import approver_for


def files_up_to(kilobytes):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1024, kilobytes * 1024))


@pytest.mark.ci
def test_a_full_disk_stops_the_run_and_it_resumes_to_the_same_market():
    scenario = saved(tiny(ticks=20))
    result = cli("run", scenario, "--out", "full", "--json", before=files_up_to(1_000))

    assert (result.code, result.json["status"]) == (1, "failed")
    assert "the disk is full" in result.err
    assert "tickgraph resume full" in result.err
    assert "Traceback" not in result.err
    assert 0 < committed("full") < 20
    assert tickgraph.resume("full").digest == tickgraph.run(scenario, out="clean").digest
    assert history("full") == history("clean")
    assert tickgraph.verify("full").ok


def test_a_disk_too_full_to_start_on_leaves_no_run():
    result = cli("run", saved(tiny()), "--out", "full", before=files_up_to(16))
    assert result.code == 1
    assert "free space" in result.err
    assert not Path("full/run.db").exists()
    assert tickgraph.run(tiny(), out="full").status == "completed"


def test_a_failed_commit_leaves_no_half_changed_market_in_memory(monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with lifecycle.create_run(Path("run"), lifecycle.load(tiny(), {}, Access()), Access()) as run:
        with monkeypatch.context() as patch:
            patch.setattr(MarketLedger, "_write_marks", full)
            with pytest.raises(sqlite3.OperationalError):
                lifecycle.play(run, approver_for("all"), None)
        assert (run.market.tick, query("run", "select * from orders")) == (0, [])
        lifecycle.play(run, approver_for("all"), None)

    tickgraph.run(tiny(), out="clean")
    assert history("run") == history("clean")


@pytest.mark.parametrize(("field", "names"), [("status", Status), ("type", OrderType), ("reason", Reason)])
def test_the_orders_view_names_each_code_as_python_does(field, names):
    tickgraph.run(tiny(ticks=1), out="run")
    for member in names:
        tamper("run", f"update order_rows set {field} = {member.value}")
        expected = None if member.name == "NONE" else member.name.lower()
        assert column("run", f"select distinct {field} from orders") == [expected]


def test_any_sqlite_client_reads_a_trade_in_names_and_currency():
    def desk(name, side, quantity, price):
        order = {"tick": 2 if side == "buy" else 1, "symbol": "ACME", "side": side}
        return {"kind": "script", "name": name, "orders": [{**order, "quantity": quantity, "price": price}]}

    traders = [desk("ann", "sell", 100, 100.5), desk("bob", "buy", 40, 101)]
    digest = tickgraph.run(tiny(ticks=3, traders=traders, market_makers=[]), out="run").digest

    assert query("run", "select tick, digest from ticks")[-1] == (3, digest)
    assert query("run", "select tick, symbol, close from prices") == [
        (1, "ACME", 100.0),
        (2, "ACME", 100.5),
        (3, "ACME", 100.5),
    ]
    assert query("run", "select order_id, tick, agent, symbol, side, quantity, price, status from orders") == [
        (1, 1, "ann", "ACME", "sell", 100, 100.5, "open"),
        (2, 2, "bob", "ACME", "buy", 40, 101.0, "filled"),
    ]
    assert query("run", "select tick, symbol, price, quantity, buyer, seller from trades") == [
        (2, "ACME", 100.5, 40, "bob", "ann")
    ]
