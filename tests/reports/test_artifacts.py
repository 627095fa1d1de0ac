"""One small run, worked out in this table.

tick  what happens                          close  mid  desk's equity
   0                                          100  100  10,000
   1  the dealer quotes 99 and 101            100  100  10,000
   2  the desk buys 50 at 101, fee 5.05       101  100   9,994.95
   3  the dealer quotes 110 and 112           101  111   9,994.95
   4  the desk sells 20 at 110, fee 2.20      110  111  10,442.75
   5  the dealer quotes 90 and 92             110   91  10,442.75
   6  the desk sells 10 at 90, fee 0.90        90   91   9,841.85
"""

import csv
import gzip
import json
import re
from pathlib import Path

import pytest

from support.desks import artifact, order, printers, run, script
from tickgraph import Decision, InputError
from tickgraph.runtime.reports.text import as_text


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    quotes = [
        order(tick, side, 100, mid + away, expires_in=2)
        for tick, mid in [(1, 100), (3, 111), (5, 91)]
        for side, away in [("buy", -1), ("sell", 1)]
    ]
    orders = [order(2, "buy", 50, 105), order(4, "sell", 20), order(6, "sell", 10, 90), order(6, "buy", 1, 500)]
    return run(
        script("desk", *orders, cash=10_000),
        script("dealer", *quotes),
        market_makers=[{"name": "idle", "activity": 0}],
        market={"taker_fee_bps": 10},
        events=[{"tick": 3, "symbol": "ACME", "value_change": -0.05, "volatility": 2}],
        ticks=6,
        seed=42,
        out=tmp_path_factory.mktemp("worked") / "run",
    )


def test_profit_drawdown_and_slippage_are_as_worked_out(worked):
    cohorts = json.loads(artifact(worked, "risk.json"))["cohorts"]
    at_mid = 50 * 100 + 20 * 111 + 10 * 91
    assert cohorts["desk"] == pytest.approx(
        {
            "agents": 1,
            "opening_equity": 10_000,
            "pnl": -158.15,
            "realised": 20 * (110 - 101) + 10 * (90 - 101) - 8.15,
            "unrealised": 20 * (90 - 101),
            "fees": 8.15,
            "max_drawdown": round(1 - 9_841.85 / 10_442.75, 6),
            "traded_value": 5_050 + 2_200 + 900,
            "slippage_bps": round(1e4 * 80 / at_mid, 2),
        }
    )
    assert (cohorts["dealer"]["pnl"], cohorts["dealer"]["slippage_bps"]) == (150, -98.4)


def test_a_role_is_its_cohorts_taken_together(worked):
    roles = json.loads(artifact(worked, "risk.json"))["roles"]
    together = [roles["script"][key] for key in ("agents", "pnl", "max_drawdown", "slippage_bps")]
    assert together == pytest.approx([2, -8.15, round(8.15 / 110_000, 6), 0])
    assert roles["market_maker"]["slippage_bps"] is None


def test_an_assets_record_is_as_worked_out(worked):
    assert json.loads(artifact(worked, "risk.json"))["assets"]["ACME"] == {
        "open": 100,
        "close": 90,
        "low": 90,
        "high": 110,
        "final_value": 95,
        "volume": 80,
        "ticks_with_trades": 3,
        "mean_spread_bps": round(1e4 * (2 / 100 + 2 / 111 + 2 / 91) / 3, 2),
    }


def test_the_narrative_has_the_runs_numbers_and_no_others(worked):
    numbers = re.findall(r"[-+]?\d+(?:[.,]\d+)*%?", artifact(worked, "narrative.md"))
    assert numbers == [
        *("42", "3", "6", "6", "10", "3"),
        *("100.00", "90.00", "-10.0%", "90.00", "110.00", "95.00"),
        *("3", "-5.0%", "2"),
        *("916.2", "209.4", "736.0", "200.0", "187"),
        *("1", "1", "0"),
        *("4", "8.9%", "6"),
        *("6", "5.3%"),
        *("2", "-8.15", "0.01%", "+0.00"),
        *("1", "+0.00", "0.00%"),
        *("50%", "-158.15", "-4.08", "+150.00", "100%"),
        "1",
    ]


def test_prices_orders_and_trace_cover_the_run(worked):
    prices = list(csv.DictReader(artifact(worked, "prices.csv").splitlines()))
    assert [float(row["close"]) for row in prices] == [100, 101, 101, 110, 110, 90]
    orders = json.loads(artifact(worked, "orders.json"))
    assert [each["order_id"] for each in orders] == list(range(1, 11))
    assert [each["filled"] for each in orders if each["agent"] == "desk"] == [50, 20, 10, 0]
    trace = gzip.decompress((Path(worked.run) / "trace.jsonl.gz").read_bytes()).splitlines()
    assert [json.loads(line)["actor"] for line in trace] == ["dealer", "desk"] * 3


def test_a_run_in_which_nothing_happens_still_has_readable_artifacts():
    summary = run(ticks=1)
    assert json.loads(artifact(summary, "orders.json")) == []
    assert json.loads(artifact(summary, "risk.json"))["assets"]["ACME"]["mean_spread_bps"] is None
    assert "No news, shock or change of regime." in artifact(summary, "narrative.md")


def test_the_narrative_of_a_stopped_run_says_so():
    summary = run(*printers({1: 85}), ticks=9, approvals={"runaway_move": 0.1}, approve="none")
    assert "stopped before its planned 9" in artifact(summary, "narrative.md")
    assert "Tick 2: Policy rejected this: ACME has moved -15.0%" in artifact(summary, "narrative.md")


def test_a_long_story_is_cut_short_in_the_narrative_only():
    summary = run(ticks=1, events=[{"tick": 1, "news": f"story {n}"} for n in range(70)])
    assert artifact(summary, "narrative.md").count("came out") == 60
    assert "Later events are in events.jsonl" in artifact(summary, "narrative.md")
    assert artifact(summary, "events.jsonl").count("story") == 70


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("![a](b) <img> &lt;", r"!\[a\](b) &lt;img> &amp;lt;"),
        ("*a* `b` ~c~ d|e \\", r"\*a\* \`b\` \~c\~ d\|e \\"),
        ("_a_ __b__ market_maker", r"\_a\_ \_\_b\_\_ market_maker"),
        ("a\n# b\x1b[0m\u202e", r"a # b \[0m "),
    ],
)
def test_markup_in_a_text_is_escaped(text, escaped):
    assert as_text(text) == escaped


def test_a_name_headline_and_note_stay_text_in_the_narrative_and_whole_in_the_events():
    text = "<b>ACME</b>\n# [wins](x)"
    summary = run(
        ticks=1,
        name=text,
        events=[{"tick": 1, "news": text, "approval": True}],
        approve=lambda question: Decision(approved=True, note=text),
    )
    assert artifact(summary, "narrative.md").count(r"&lt;b>ACME&lt;/b> # \[wins\](x)") == 4
    assert "<" not in artifact(summary, "narrative.md")
    approval, news, *_ = map(json.loads, artifact(summary, "events.jsonl").splitlines())
    assert (approval["note"], news["text"]) == (text, text)


@pytest.mark.parametrize("symbol", ["=1/0", "+A1", "-A1", "@A1", "\t=A1", "A,=A1", "A;=A1"])
def test_a_symbol_that_a_spreadsheet_would_run_never_reaches_prices_csv(symbol):
    with pytest.raises(InputError, match=r"assets\.0\.symbol"):
        run(ticks=1, assets=[{"symbol": symbol}])
