"""Alerts in the viewer, the report and the narrative."""

import re

import pytest
from playwright.sync_api import expect

import tickgraph
from support.desks import run, script
from support.features import has
from support.viewing import MARKUP, plant, serving
from tickgraph.checkpoints.runfile import reading
from tickgraph.reports.narrative import narrative
from tickgraph.reports.risk import risk_report
from tickgraph.viewer.standalone import write_report


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    run(script("bidder"), ticks=1, out=root / "plain")
    watched = run(script("bidder"), script("offerer"), ticks=8, surveillance=True, out=root / "watched")
    accused = {"agent": "bidder", "scheme": "wash_trading", "symbol": "ACME"}
    evidence = {"sold_to_ring": 1234, "with": [MARKUP, "offerer"]}
    plant(watched.run, (5, "alert", accused | {"evidence": evidence}), (6, "contained", accused))
    return root


@pytest.fixture(scope="module")
def served(runs):
    with serving(runs) as viewer:
        yield viewer


def test_an_alert_shows_its_evidence_as_text_and_its_containment(served):
    assert f"5 bidder wash trading ACME sold to ring 1,234 with {MARKUP} , offerer contained at 6" in served.text(
        "/runs/watched/alerts"
    )
    assert f"Accused of wash trading in ACME: sold to ring 1234; with {MARKUP}" in served.text("/runs/watched/ticks/5")


def test_only_a_watched_run_has_the_tab(served):
    assert "Turns Alerts Violations" in served.text("/runs/watched")
    assert "Turns Violations" in served.text("/runs/plain")
    assert "Surveillance has not run" in served.text("/runs/plain/alerts")


def test_the_narrative_tells_an_alert_as_text(runs):
    with reading(runs / "watched") as file:
        story = narrative(file, risk_report(file))
    assert "Tick 5: bidder was accused of wash trading in ACME, and contained at tick 6. Evidence: sold to" in story
    assert (story.count("&lt;img"), story.count("<")) == (1, 0)


def test_the_report_has_the_alert_as_text(page, runs, tmp_path):
    write_report(runs / "watched", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("tr", has_text=MARKUP)).to_have_count(1)
    assert page.locator("main img").count() == 0


def test_an_alert_is_shown_waiting_then_rejected_contained_and_lifted(page, own_viewer):
    def outcome(agent):
        return page.locator("tr", has=page.locator("td.name", has_text=agent)).locator("td").last

    settings = {"surveillance.approval": True, "ticks": 40, "messages": has("messages")}
    first = tickgraph.run("manipulation", overrides=settings, approve="pause", out="runs/watched").pending
    page.goto(f"{own_viewer.base}/runs/watched/alerts")
    expect(page.locator("main")).not_to_contain_text("accused nobody")
    expect(outcome(first.subject)).to_contain_text("waiting")
    tick = first.details["evidence"]["withdrawn_at"][0]
    page.locator("td.text").get_by_role("link", name=str(tick)).click()
    expect(page.locator("h2.title")).to_have_text(f"{first.subject} in tick {tick}")

    tickgraph.fork("runs/watched", at=first.tick - 1, approve="all", out="runs/strict")
    tickgraph.fork("runs/strict", at=first.tick + 2, overrides={"surveillance.contain": False}, out="runs/lenient")
    page.go_back()
    tickgraph.approve("runs/watched", reject=True, note="Only hedging")
    expect(outcome(first.subject)).to_contain_text(re.compile(f"rejected at {first.tick}.*Only hedging", re.DOTALL))
    page.goto(f"{own_viewer.base}/runs/lenient/alerts")
    expect(outcome(first.subject)).to_contain_text(f"contained at {first.tick}, lifted at {first.tick + 3}")
