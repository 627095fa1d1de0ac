"""The diagnostics of real runs of scripted traders."""

import json
from pathlib import Path

import pytest

import tickgraph
from support.desks import artifact, events, order, printers, rows, run, scenario, script
from support.runs import tiny
from tickgraph.checkpoints.runfile import reading
from tickgraph.reports.diagnostics import flows
from tickgraph.reports.diagnostics.report import diagnose


def diagnostics(summary):
    return json.loads(artifact(summary, "risk.json"))["diagnostics"]


def test_a_crash_is_in_the_report_the_narrative_and_a_sweeps_columns():
    crash = scenario(*printers({2: 92, 3: 88, 5: 96, 6: 100}), ticks=6)
    (played,) = tickgraph.sweep(crash, seeds=1, workers=1, out="sweep").runs
    assert diagnostics(played)["crashes"]["deepest"] == [
        {"symbol": "ACME", "start": 2, "extreme": 3, "depth": 0.12, "price": 88, "value": 100, "recovery_ticks": 3}
    ]
    story = "By tick 3, ACME had fallen 12.0% further than its value explains. It recovered at tick 6."
    assert story in artifact(played, "narrative.md")
    columns = ("crashes", "crash_depth", "recovery_ticks", "bubbles", "herding", "kurtosis.mid")
    assert [played.measures[column] for column in columns] == [1, 0.12, 3, 0, None, None]


def test_a_run_without_a_trade_or_a_quote_has_nulls_and_no_nan():
    summary = run(ticks=2)
    found = diagnostics(summary)
    assert found["market"]["spread_bps"] is found["market"]["impact_bps"] is None
    assert found["traders"]["herding"]["lsv"] is found["traders"]["pnl"]["top_tenth_share"] is None
    assert "nan" not in artifact(summary, "narrative.md").lower()


def test_a_run_stopped_before_its_first_tick_has_no_figures():
    summary = run(ticks=3, out="stopped", events=[{"tick": 1, "news": "a", "approval": True}])
    with reading(Path(summary.run)) as file:
        assert (summary.ticks, set(diagnose(file).market.model_dump().values())) == (0, {None})


def test_herding_counts_net_buyers_in_each_period():
    """Five buy from a dealer in the first period, and sell back in the second. So 5 of 6 buy, and then 1 of 6."""
    herd = script("herd", order(2, "buy", 3, 101), order(3, "sell", 1, 99), order(11, "sell", 2, 99), count=5)
    dealer = script("dealer", order(1, "sell", 100, 101), order(1, "buy", 100, 99))
    found = diagnostics(run(herd, dealer, ticks=11))
    assert found["traders"]["herding"] == pytest.approx({"lsv": 0.1771, "adjustment": 5 / 32, "samples": 2}, abs=1e-4)
    assert found["cohorts"]["herd"]["herding"]["lsv"] == pytest.approx(1 / 2 - 3 / 16)
    assert found["cohorts"]["dealer"]["herding"] is None


def test_market_makers_are_no_part_of_the_herd():
    summary = run(script("herd", order(2, "buy", 1), count=4), ticks=2, market_makers=[{}])
    assert rows(summary, "select count(distinct buyer), count(distinct seller) from trades") == [(4, 1)]
    found = diagnostics(summary)
    assert (found["traders"]["herding"]["samples"], found["traders"]["pnl"]["agents"]) == (0, 4)


def test_forced_sales_are_counted_as_volume_and_not_as_herding():
    holders = script("holders", count=6, cash=1, shares=10)
    bidder, offerer = printers({1: 90})
    dealer = script("dealer", order(1, "buy", 1_000, 89))
    summary = run(holders, bidder, offerer, dealer, ticks=3, risk={"max_drawdown": 0.05})
    assert rows(summary, "select count(distinct seller), sum(quantity) from trades where buyer = 'dealer'") == [(6, 30)]
    found = diagnostics(summary)
    assert (found["assets"]["ACME"]["forced_volume"], found["traders"]["herding"]["samples"]) == (30, 0)


def test_halts_are_paired_with_their_auctions():
    summary = run(*printers({2: 85, 6: 70}), ticks=6, breakers={"halt_ticks": 2})
    assert [event["tick"] for event in events(summary, "reopen")] == [4]
    assert diagnostics(summary)["halts"] == [
        {"symbol": "ACME", "tick": 2, "reopened": 4},
        {"symbol": "ACME", "tick": 6, "reopened": None},
    ]
    assert "ACME was halted at tick 6, and was still halted at the end." in artifact(summary, "narrative.md")


def test_agents_profits_add_up_to_the_ledgers_across_a_change_of_fees_and_in_any_size_of_chunk(monkeypatch):
    holders = {"kind": "noise", "name": "holders", "count": 6, "activity": 1.0, "shares": 50}
    parent = tickgraph.run(tiny(ticks=4, traders=[*tiny()["traders"], holders]), out="parent")
    fees = {"market.taker_fee_bps": 40, "market.maker_fee_bps": 7, "ticks": 12}
    child = tickgraph.fork(parent.run, at=3, overrides=fees, out="child")
    risk = json.loads(artifact(child, "risk.json"))
    for name, cohort in risk["cohorts"].items():
        assert risk["diagnostics"]["cohorts"][name]["pnl"]["mean"] == pytest.approx(
            cohort["pnl"] / cohort["agents"], abs=1e-4
        )
    monkeypatch.setattr(flows, "_CHUNK", 3)
    with reading(Path(child.run)) as file:
        assert diagnose(file).model_dump() == risk["diagnostics"]
        bought = rows(child, "select sum(iif(taker_side = 'buy', quantity, -quantity)) from trades where tick = 11")
        assert flows.Flows(file).net_buying[11].tolist() == list(bought[0]) != [0]
