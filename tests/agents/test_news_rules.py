import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tickgraph.agents.news_rules import interpret
from tickgraph.agents.signals import Company, why_ungrounded
from tickgraph.tools.bulletin import Signal

COMPANIES = [Company("ACME", "Acme Industries Ltd"), Company("BOLT"), Company("GRW", "Strong Growth Inc")]


def directions(text: str) -> dict[str, int]:
    return {signal.symbol: signal.direction for signal in interpret(text, COMPANIES)}


def only(text: str) -> Signal:
    (signal,) = interpret(text, COMPANIES)
    return signal


@pytest.mark.parametrize(
    "text",
    [
        "ACME shares up 5%",
        "ACME shares up to 5% higher",
        "ACME's loss narrows",
        "ACME cuts costs",
        "ACME posts smaller-than-expected loss",
        "Acme Industries won a large contract",
        "ACME raises full-year guidance",
        "ACME announces record profits",
        "Regulator approves ACME's new drug",
        "Court dismisses lawsuit against ACME",
        "Fraud charges against ACME dropped",
        "ACME cleared of fraud",
        "ACME will not cut its dividend",
        "Buy ACME, says broker",
        "ACME rallies despite weak sales",
        "ACME rises as market falls",
        "ACME, the widget maker, tops estimates",
        "ACME hits 52-week high",
        "ACME unveils new product to strong demand",
    ],
)
def test_good_news_is_read_as_good(text: str) -> None:
    assert directions(text) == {"ACME": 1}


@pytest.mark.parametrize(
    "text",
    [
        "ACME recalls its main product",
        "ACME fails to win approval",
        "ACME didn\u2019t beat forecasts",
        "ACME denied approval for its drug",
        "ACME costs rise",
        "ACME's losses widened",
        "Sharp rise in bad loans at ACME",
        "ACME loses its biggest contract",
        "ACME suspends dividend",
        "ACME drops on fraud probe",
        "Debt sinks ACME",
        "ACME sales growth slows",
        "ACME profit rises but misses estimates",
        "ACME to cut 2,000 jobs",
        "ACME cuts profit forecast",
        "Regulator fines ACME $5m",
        "Sell ACME, target 40",
        "$ACME files for bankruptcy",
        "ACME WARNS ON PROFIT",
        "ACME hits 52-week low",
        "ACME recovery stalls, shares fall",
    ],
)
def test_bad_news_is_read_as_bad(text: str) -> None:
    assert directions(text) == {"ACME": -1}


@pytest.mark.parametrize(
    "text",
    [
        "ACME holds its annual meeting on Tuesday",
        "ACME denies fraud",
        "ACME to sell a unit and set up an office",
        "Strong Growth names a director",
        "Zeta collapses",
        "ACME holds steady as Zeta slumps",
        "",
    ],
)
def test_neutral_news_and_news_of_others_give_no_signal(text: str) -> None:
    assert directions(text) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bolt beats forecasts as ACME slumps", {"BOLT": 1, "ACME": -1}),
        ("ACME rises and BOLT falls", {"ACME": 1, "BOLT": -1}),
        ("ACME falls. BOLT gains", {"ACME": -1, "BOLT": 1}),
        ("ACME, BOLT and GRW slump", {"ACME": -1, "BOLT": -1, "GRW": -1}),
        ("Profits rise at ACME and BOLT", {"ACME": 1, "BOLT": 1}),
        ("ACME sues BOLT", {"BOLT": -1}),
        ("ACME sued by BOLT", {"ACME": -1}),
        ("ACME to acquire BOLT", {"BOLT": 1}),
        ("BOLT overtakes ACME", {"BOLT": 1, "ACME": -1}),
        ("ACME names a director; BOLT warns", {"BOLT": -1}),
    ],
)
def test_each_company_gets_its_own_news(text: str, expected: dict[str, int]) -> None:
    assert directions(text) == expected


def test_size_grows_with_the_gravity_of_the_news() -> None:
    slight, plain, sharp, grave = (
        only(f"ACME {news}").size for news in ("falls slightly", "falls", "falls sharply", "admits massive fraud")
    )
    assert 0.01 <= slight < plain < sharp <= 0.03
    assert 0.1 < grave <= 0.15


def test_a_percentage_is_the_size_only_when_it_is_the_price_that_moved() -> None:
    assert only("ACME shares down 7.5 per cent").size == 0.075
    assert only("ACME profit up 5%").size < only("ACME profit up 40%").size <= 0.05


def test_a_hedge_lowers_confidence() -> None:
    assert only("ACME may miss forecasts").confidence < only("ACME misses forecasts").confidence


def test_evidence_is_the_clause_about_the_company() -> None:
    signals = interpret("Bolt beats forecasts as ACME  slumps", COMPANIES)
    assert [signal.evidence for signal in signals] == ["ACME  slumps", "Bolt beats forecasts"]


PIECES = st.sampled_from(["ACME", "Bolt", " ", " ", ", ", " and ", " not ", " falls ", " loss ", " wins ", "5%", "İß"])


@settings(deadline=None)
@given(st.lists(PIECES | st.text(max_size=3), max_size=30).map("".join))
@pytest.mark.ci
def test_any_text_gives_bounded_grounded_signals(text: str) -> None:
    signals = interpret(text, COMPANIES)
    assert len({signal.symbol for signal in signals}) == len(signals)
    for signal in signals:
        assert 0 < signal.size <= 0.15
        assert 0 < signal.confidence <= 1
        assert signal.evidence in text
        assert why_ungrounded(signal, text, COMPANIES) is None


@pytest.mark.parametrize("piece", ["ACME falls ", "ACME and ", "not loss ", "9", "1,", " ", "a"])
def test_repetitive_text_far_beyond_a_headline_is_read_quickly(piece: str) -> None:
    started = time.process_time()
    interpret(piece * (40_000 // len(piece)), COMPANIES)
    assert time.process_time() - started < 2


@pytest.mark.skipif(not os.environ.get("TICKGRAPH_REFERENCE_DATA"), reason="TICKGRAPH_REFERENCE_DATA is not set")
def test_at_least_60_percent_of_real_headlines_are_read_as_their_annotators_did() -> None:
    script = Path(__file__).parents[2] / "benchmarks" / "headlines.py"
    output = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
    figures = dict(line.split()[:2] for line in output.splitlines())
    assert float(figures["accuracy"]) >= 0.60
