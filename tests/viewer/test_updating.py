"""An open page stays current in every part, and keeps what its reader chose or typed."""

import contextlib
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import expect

import tickgraph
from support.runs import PATIENCE, artifact, column, shock, tiny
from support.viewing import serving
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import ScriptedServer


def two_assets():
    """It waits at tick 3. If that is approved, BOLT ends as the asset that moved most."""
    assets = [{"symbol": "ACME", "price": 100.0}, {"symbol": "BOLT", "price": 40.0}]
    return tiny(ticks=12, assets=assets, events=[shock(3, symbol="BOLT", news="BOLT fails", value_change=-0.3)])


def closes(run, symbol):
    return column(run, "select close from prices where symbol = ? order by tick", symbol)


def drawn(page, chart, name):
    trace = "(chart, name) => chart.data.find(trace => trace.name === name).y.slice(1)"
    return page.locator(f"#chart-{chart}").evaluate(trace, name)


def test_the_overview_keeps_its_asset_when_the_run_ends(page, own_viewer):
    run = tickgraph.run(two_assets(), out="runs/pair").run
    page.goto(f"{own_viewer.base}/runs/pair")
    tickgraph.approve(run)
    expect(page.locator("#heading .badge")).to_have_text("completed")

    assert "BOLT" in re.search("aria-current>(.*?)</b>", own_viewer.client.get("/runs/pair").text)[1]
    expect(page.locator("#symbols [aria-current]")).to_contain_text("ACME")
    assert drawn(page, "market", "Price") == closes(run, "ACME")
    expect(page.locator("#moves-ACME a")).to_have_count(5)


def test_compare_keeps_its_asset_and_follows_both_runs(page, own_viewer):
    parent = tickgraph.run(two_assets(), out="runs/parent").run
    child = tickgraph.fork(parent, at=2, out="runs/child").run
    page.goto(f"{own_viewer.base}/runs/child/compare")
    tickgraph.approve(child, reject=True)
    expect(page.locator("#effects")).to_contain_text("2 ticks of A and 12 of B")
    tickgraph.approve(parent)
    expect(page.locator("#effects")).not_to_contain_text("A has not finished")

    expect(page.locator(".chips [aria-current]")).to_have_text("ACME")
    assert [drawn(page, "prices", name) for name in "AB"] == [closes(parent, "ACME"), closes(child, "ACME")]


def test_a_turns_totals_grow_as_its_replies_arrive_and_a_note_being_typed_stays(page, own_viewer):
    asked, seen = threading.Event(), threading.Event()

    def slow(request):
        if len(request["messages"]) > 2:
            asked.set()
            assert seen.wait(PATIENCE)
        return stand_in(request)

    scenario, out = tiny(ticks=1, traders=[{"kind": "model", "name": "desk"}]), Path("runs/live").absolute()
    replies = page.locator(".stats > div", has_text="Replies").locator("dd")
    with ScriptedServer(slow) as server, ThreadPoolExecutor(1) as pool:
        pool.submit(tickgraph.run, scenario, model="gpt-4o-mini", base_url=server.url, out=out)
        try:
            assert asked.wait(PATIENCE)
            page.goto(own_viewer.url)
            page.goto(f"{own_viewer.base}/runs/live/ticks/1/turns/desk")
            expect(page.locator(".reply")).to_have_count(2)
            page.get_by_label("Note").fill("half a tho")
        finally:
            seen.set()
    expect(replies).to_have_text(str(column(out, "select count(*) from model_calls")[0]))
    expect(page.locator("#verdicts")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("has no turn on record")
    page.keyboard.type("ught")
    expect(page.get_by_label("Note")).to_have_value("half a thought")


def test_the_list_updates_while_its_search_box_is_in_use(page, copy, own_viewer):
    run = copy("waiting")
    page.goto(own_viewer.url)
    page.get_by_label("Name or scenario").fill("wai")
    tickgraph.approve(run)
    expect(page.locator("tbody .badge")).to_have_text("completed")
    page.keyboard.type("t")
    expect(page.get_by_label("Name or scenario")).to_have_value("wait")


def test_a_page_whose_run_has_gone_is_marked_as_not_updating(page, copy, own_viewer):
    run = copy("waiting")
    page.goto(f"{own_viewer.base}/runs/waiting")
    shutil.rmtree(run)
    expect(page.get_by_text("Not updating")).to_be_visible()
    page.close()
    page.problems.clear()  # the browser logs each 404


def test_a_sweep_follows_an_answered_run_and_that_run_leads_back_to_it(page, own_viewer):
    tickgraph.sweep(tiny(events=[shock(3)]), seeds=1, approve="pause", workers=1, out="runs/trial")
    (run,) = Path("runs/trial").glob("*/seed-*/")
    page.goto(f"{own_viewer.base}/sweeps/trial")
    expect(page.get_by_role("link", name="Review")).to_be_visible()
    tickgraph.approve(run)

    expect(page.locator("#runs .badge")).to_have_text("completed")
    expect(page.get_by_role("link", name="Review")).to_have_count(0)
    expect(page.locator("#outdated")).to_contain_text("1 run has gone on")
    page.locator("#runs td.name a").click()
    page.locator("#crumbs").get_by_role("link", name="trial", exact=True).click()
    page.wait_for_url("**/sweeps/trial")


@contextlib.contextmanager
def restarted(page, path, fill, button):
    """Type into a page, restart the viewer, submit and go back. Yields once the page has the new token."""
    with serving(Path("runs")) as before:
        page.goto(before.url)
        page.goto(before.base + path)
        fill()
    with serving(Path("runs"), port=int(before.base.rpartition(":")[2])) as after:
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
        page.go_back()
        page.context.new_page().goto(after.url)
        page.bring_to_front()
        expect(page.locator("[name=token]")).to_have_value(after.token)
        yield
        page.close()
    page.problems[:] = [line for line in page.problems if "Failed to load resource" not in line]


def test_a_note_outlives_a_restart_of_the_viewer(page, copy):
    run = copy("waiting")
    with restarted(page, "/runs/waiting/ticks/1", lambda: page.get_by_label("Note").fill("my reasons"), "Add note"):
        page.get_by_role("button", name="Add note").click()
        expect(page.locator(".note p")).to_have_text("my reasons")
    assert column(run, "select text from notes") == ["my reasons"]


def test_an_edit_outlives_a_restart_of_the_viewer(page, copy):
    def fill():
        page.get_by_text("Edit before approving").click()
        page.get_by_label("value_change").fill("-0.04")
        page.get_by_label("Note, stored").fill("Half as bad")

    run = copy("waiting")
    with restarted(page, "/runs/waiting/approvals", fill, "Approve"):
        expect(page.get_by_label("value_change")).to_be_visible()
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#heading .badge")).to_have_text("completed")
    (answer,) = [line for line in artifact(run, "events.jsonl") if line["kind"] == "approval"]
    assert (answer["edits"], answer["note"]) == ({"value_change": -0.04}, "Half as bad")
