"""A fork beside its parent."""

import json
import shutil

from playwright.sync_api import expect

import tickgraph
from support.runs import column, shock, tamper, tiny
from support.viewing import MARKUP


def test_a_fork_leads_to_its_parent_and_to_a_chart_of_both(page, own_viewer):
    tickgraph.run(tiny(events=[shock(3)]), out="runs/parent", approve="all")
    tickgraph.fork("parent", at=2, flip="next", overrides={"description": MARKUP}, out="runs/child")
    page.goto(f"{own_viewer.base}/runs/child")
    expect(page.locator("#cost")).to_contain_text("of which inherited")
    page.get_by_role("link", name="Compare").click()

    expect(page.locator("#chart-prices .scatterlayer .trace")).to_have_count(2)
    drawn = page.locator("#chart-prices").evaluate("chart => chart.data.map(trace => trace.y.slice(1))")
    assert drawn == [column(f"runs/{run}", "select close from prices") for run in ("parent", "child")]
    assert drawn[0] != drawn[1]
    expect(page.locator("#parting")).to_contain_text("Tick 3: approval, events.0")
    expect(page.locator("#parting")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    page.locator("#heading").get_by_role("link", name="parent").click()
    page.wait_for_url("**/runs/parent")


def test_a_fork_whose_parent_was_replaced_is_shown_alone_and_compares_with_any_run(own_viewer):
    tickgraph.run(tiny(ticks=2), out="runs/parent")
    tickgraph.fork("parent", at=1, out="runs/child")
    assert "No difference in orders" in own_viewer.text("/runs/child/compare")
    shutil.rmtree("runs/parent")
    tickgraph.run(tiny(ticks=1, assets=[{"symbol": "BOLT"}]), out="runs/parent")

    assert "forked at tick 1 Download" in own_viewer.text("/runs/child")
    assert "Nothing to compare yet" in own_viewer.text("/runs/child/compare")
    assert "assets.0.symbol BOLT ACME" in own_viewer.text("/runs/child/compare?with=parent")
    assert "no run called ../parent" in own_viewer.text("/runs/child/compare?with=../parent", 404)


def test_an_approval_names_the_endpoints_of_every_era_of_a_fork(own_viewer):
    tickgraph.run(tiny(events=[shock(1)]), out="runs/waiting")
    model = {"name": "earlier", "base_url": "http://127.0.0.1:9/v1", "api_key_env": "NO_KEY"}
    changes = json.dumps([{"after": 3, "before": {"model": model}, "limits": {}}])
    tamper("runs/waiting", f"insert into run values ('changes', '{changes}')")

    assert "any key in NO_KEY to http://127.0.0.1:9/v1" in own_viewer.text("/runs/waiting/approvals")
