"""Diagnostics, alerts and messages, in the viewer, the report and the narrative."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from support.desks import printers, run
from support.runs import tamper
from support.viewing import MARKUP, serving
from tickgraph.checkpoints.runfile import reading
from tickgraph.reports.narrative import narrative
from tickgraph.reports.pages import diagnostics
from tickgraph.reports.risk import risk_report
from tickgraph.viewer.standalone import write_report


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A crash to 88 through a halt. Its alert and messages are written into the ledger, so that they carry markup."""
    root = tmp_path_factory.mktemp("findings")
    prices = printers({2: 88, 6: 92, 7: 96, 8: 100})
    crash = run(
        *prices, ticks=8, breakers={"halt_ticks": 2, "band": 0.1, "window": 1}, surveillance=True, out=root / "crash"
    )
    accused = {"agent": "bidder", "scheme": "wash_trading", "symbol": "ACME"}
    planted = [
        (5, "alert", accused | {"evidence": {"sold_to_ring": 1234, "with": [MARKUP, "offerer"]}}),
        (6, "contained", accused),
        (3, "published", {"agent": "offerer", "text": MARKUP}),
        *((3, "message", {"agent": "bidder", "to": "offerer", "type": "inform", "text": f"n{i}"}) for i in range(120)),
        (7, "published", {"agent": "offerer", "text": "up\u202enwod"}),
    ]
    values = ", ".join(
        f"({tick}, {100 + i}, '{kind}', '{json.dumps(data)}')" for i, (tick, kind, data) in enumerate(planted)
    )
    tamper(crash.run, f"insert into events values {values}")
    return root


@pytest.fixture(scope="module")
def served(runs):
    with serving(runs) as viewer:
        yield viewer


def test_the_chart_marks_a_crash_and_a_halt_and_leads_to_their_ticks(page, served):
    page.goto(f"{served.base}/runs/crash")
    expect(page.locator("#chart-market .legendtext")).to_have_text(["True value", "Price", "Crash", "Halted"])
    shapes = page.locator("#chart-market").evaluate("chart => chart.layout.shapes.map(s => [s.name, s.x0, s.x1])")
    assert shapes == [["Crash", 4, 8], ["Halted", 2, 4]]

    page.get_by_role("link", name="Diagnostics").click()
    cells = ["crash", "ACME", "4", "4", "12.0%", "88.00", "100.00", "4"]
    expect(page.locator("#episodes td")).to_have_text(cells)
    page.get_by_role("link", name="ACME from tick 2 to 4").click()
    expect(page.locator("#events")).to_contain_text("ACME halted until tick 4: 88.00 is outside 90.00 to 110.00")


def test_an_alert_shows_its_evidence_as_text_and_its_containment(served):
    assert f"5 bidder wash trading ACME sold to ring 1,234 with {MARKUP} , offerer contained at 6" in served.text(
        "/runs/crash/alerts"
    )
    assert f"Accused of wash trading in ACME: sold to ring 1234; with {MARKUP}" in served.text("/runs/crash/ticks/5")


def test_messages_are_text_and_paged(served):
    assert f"3 offerer the public headline {MARKUP} 3 bidder offerer inform n0" in served.text("/runs/crash/messages")
    last = served.text("/runs/crash/messages?start=3&skip=120")
    assert ("n119" in last, "n118" in last) == (True, False)


def test_a_headline_cannot_turn_the_text_after_it_backwards(served):
    assert r"Published “up\u202enwod”" in served.text("/runs/crash/ticks/7")


def test_a_book_is_marked_as_halted_from_the_halt_until_its_auction(served):
    marked = [
        tick for tick in range(1, 6) if "ACME halted until tick 4 Shares" in served.text(f"/runs/crash/ticks/{tick}")
    ]
    assert marked == [2, 3]


def test_a_run_without_surveillance_or_messages_has_no_tabs_for_them(viewer, served):
    assert "Turns Messages Alerts Violations" in served.text("/runs/crash")
    assert "Turns Violations" in viewer.text("/runs/large")
    assert "Surveillance has not run" in viewer.text("/runs/large/alerts")


def test_a_large_runs_diagnostics_come_from_its_artifact_if_that_is_readable(runs, own_viewer, tmp_path, monkeypatch):
    monkeypatch.setattr(diagnostics, "MAX_TRADES_TO_DIAGNOSE", 0)
    copy = shutil.copytree(runs / "crash", tmp_path / "runs" / "crash")
    assert "Crashes 1 deepest 12.0%" in own_viewer.text("/runs/crash/diagnostics")
    (copy / "risk.json").write_text("{")
    assert "tickgraph resume writes it again" in own_viewer.text("/runs/crash/diagnostics")


def test_the_report_has_the_crash_the_alert_and_the_first_messages(page, runs, tmp_path):
    write_report(runs / "crash", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#episodes")).to_contain_text("12.0%")
    expect(page.locator("tr", has_text=MARKUP)).to_have_count(2)
    expect(page.get_by_role("heading", name="Messages")).to_contain_text("the first 100")
    assert page.locator("main img").count() == 0


def test_the_narrative_tells_alerts_and_messages_as_text(runs):
    with reading(runs / "crash") as file:
        story = narrative(file, risk_report(file))
    assert "Tick 5: bidder was accused of wash trading in ACME, and contained at tick 6. Evidence: sold to" in story
    assert 'Tick 3: bidder to offerer (inform): "n8"\n- Later messages are in events.jsonl. That is 112 more.' in story
    assert (story.count("&lt;img"), story.count("<")) == (2, 0)
