"""Messages in the viewer, the report and the narrative."""

import pytest
from playwright.sync_api import expect

from support.desks import run, script
from support.viewing import MARKUP, plant, serving
from tickgraph.checkpoints.runfile import reading
from tickgraph.reports.narrative import narrative
from tickgraph.reports.risk import risk_report
from tickgraph.viewer.standalone import write_report


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    run(script("bidder"), ticks=1, out=root / "plain")
    chatty = run(script("bidder"), script("offerer"), ticks=4, out=root / "chatty")
    sent = ((3, "message", {"agent": "bidder", "to": "offerer", "type": "inform", "text": f"n{i}"}) for i in range(120))
    plant(chatty.run, (3, "published", {"agent": "offerer", "text": MARKUP}), *sent)
    return root


@pytest.fixture(scope="module")
def served(runs):
    with serving(runs) as viewer:
        yield viewer


def test_messages_are_text_and_paged(served):
    assert f"3 offerer the public headline {MARKUP} 3 bidder offerer inform n0" in served.text("/runs/chatty/messages")
    last = served.text("/runs/chatty/messages?start=3&skip=120")
    assert ("n119" in last, "n118" in last) == (True, False)


def test_only_a_run_with_messages_has_the_tab(served):
    assert "Turns Messages Violations" in served.text("/runs/chatty")
    assert "Turns Violations" in served.text("/runs/plain")


def test_the_narrative_tells_the_first_messages_as_text(runs):
    with reading(runs / "chatty") as file:
        story = narrative(file, risk_report(file))
    assert 'Tick 3: bidder to offerer (inform): "n8"\n- Later messages are in events.jsonl. That is 111 more.' in story
    assert (story.count("&lt;img"), story.count("<")) == (1, 0)


def test_the_report_has_the_first_messages_as_text(page, runs, tmp_path):
    write_report(runs / "chatty", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("tr", has_text=MARKUP)).to_have_count(1)
    assert page.locator("main img").count() == 0
    expect(page.get_by_role("heading", name="Messages")).to_contain_text("the first 100")
