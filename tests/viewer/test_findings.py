"""Diagnostics and published headlines, in the viewer and the report."""

import shutil

import pytest
from playwright.sync_api import expect

from support.desks import printers, run
from support.viewing import plant, serving
from tickgraph.reports.pages import diagnostics
from tickgraph.viewer.standalone import write_report


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A crash to 88 through a halt."""
    root = tmp_path_factory.mktemp("findings")
    prices = printers({2: 88, 6: 92, 7: 96, 8: 100})
    crash = run(*prices, ticks=8, breakers={"halt_ticks": 2, "band": 0.1, "window": 1}, out=root / "crash")
    plant(crash.run, (7, "published", {"agent": "offerer", "text": "up\u202enwod"}))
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


def test_a_headline_cannot_turn_the_text_after_it_backwards(served):
    assert r"Published “up\u202enwod”" in served.text("/runs/crash/ticks/7")


def test_a_book_is_marked_as_halted_from_the_halt_until_its_auction(served):
    marked = [
        tick for tick in range(1, 6) if "ACME halted until tick 4 Shares" in served.text(f"/runs/crash/ticks/{tick}")
    ]
    assert marked == [2, 3]


def test_a_large_runs_diagnostics_come_from_its_artifact_if_that_is_readable(runs, own_viewer, tmp_path, monkeypatch):
    monkeypatch.setattr(diagnostics, "MAX_TRADES_TO_DIAGNOSE", 0)
    copy = shutil.copytree(runs / "crash", tmp_path / "runs" / "crash")
    assert "Crashes 1 deepest 12.0%" in own_viewer.text("/runs/crash/diagnostics")
    (copy / "risk.json").write_text("{")
    assert "tickgraph resume writes it again" in own_viewer.text("/runs/crash/diagnostics")


def test_the_report_has_the_crash(page, runs, tmp_path):
    write_report(runs / "crash", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#episodes")).to_contain_text("12.0%")
