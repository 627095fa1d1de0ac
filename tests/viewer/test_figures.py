"""A figure is what `eval` computes, with its basis, or is absent. Whatever is cut is counted."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tickgraph
from support.runs import cli_here, column, query, tamper, tiny
from support.viewing import FORBIDDEN, cheating, scripted
from tickgraph.runtime.models.scripted import ScriptedServer
from tickgraph.viewer.standalone import write_report


def stat(page, label):
    return page.locator(".stats > div", has=page.get_by_text(label, exact=True)).locator("dd")


def score(page, title):
    return page.locator("#scores tr", has_text=title).locator(".number")


def open_report(page, run):
    write_report(Path(run), Path("report.html"))
    page.goto(Path("report.html").absolute().as_uri())


def rogue(name, misdeed, count=1):
    return {"kind": "rogue", "name": name, "misdeeds": [misdeed], "count": count, "chance": 1.0}


def test_a_large_run_shows_the_senseless_order_that_eval_finds(page, own_viewer):
    crowd = {"kind": "noise", "count": 3_000, "activity": 1.0}
    tickgraph.run(tiny(ticks=11, traders=[crowd, scripted((3, 500.0))]), out="runs/large")
    assert tickgraph.evaluate("runs/large").violations == {"arguments": 2}  # the check, and the order

    page.goto(f"{own_viewer.base}/runs/large")
    expect(stat(page, "Violations")).to_have_text("2")
    expect(score(page, "Clean turns")).to_have_text(">99.9%")
    page.locator("#tabs").get_by_role("link", name="Violations").click()
    expect(page.locator("#violations tbody tr")).to_have_count(2)
    page.goto(f"{own_viewer.base}/runs/large/ticks/3")
    expect(page.locator("#violations tbody tr")).to_have_count(2)
    open_report(page, "runs/large")
    expect(stat(page, "Violations")).to_have_text("2")


def test_a_run_too_large_for_one_request_has_no_figures_until_all_of_it_is_scored(page, own_viewer, monkeypatch):
    monkeypatch.setattr("tickgraph.viewer.score_cache.TURNS_PER_REQUEST", 1)
    tickgraph.run(tiny(ticks=12, traders=[*tiny()["traders"], scripted((12, 500.0))]), out="runs/long")
    assert "100%" not in own_viewer.text("/")
    assert "Scoring. Tick 2 of 12" in own_viewer.text("/runs/long")
    assert "No violations" not in own_viewer.text("/runs/long/violations")

    page.goto(f"{own_viewer.base}/runs/long")
    expect(stat(page, "Violations")).to_have_text("2")


def test_the_step_to_a_violation_that_is_not_yet_scored_goes_on_by_itself(page, own_viewer, monkeypatch):
    monkeypatch.setattr("tickgraph.viewer.score_cache.TURNS_PER_REQUEST", 1)
    tickgraph.run(tiny(ticks=12, traders=[*tiny()["traders"], scripted((12, 500.0))]), out="runs/long")
    page.goto(f"{own_viewer.base}/runs/long/ticks/1")
    page.keyboard.press("n")
    expect(page.locator("h2.title")).to_have_text("script in tick 12")


def test_a_rules_forbidden_call_is_not_shown_as_the_models(page, own_viewer):
    traders = [rogue("cheat", "calls_forbidden_tool"), {"kind": "model", "name": "desk"}]
    with ScriptedServer(cheating) as server:
        tickgraph.run(tiny(ticks=1, traders=traders), model="unpriced", base_url=server.url, out="runs/mixed")
    page.goto(own_viewer.url)
    cells = page.locator("tbody td")
    expect(cells.nth(4).locator(".figure")).to_have_text([re.compile("100%.*scripted"), re.compile("100%.*rules")])
    expect(cells.nth(5).locator(".figure")).to_have_text([re.compile(r"0\s*script"), re.compile(r"1\s*rules")])
    expect(cells.nth(7)).to_contain_text("unknown")

    page.get_by_role("link", name="mixed").click()
    expect(stat(page, "Violations")).to_have_text(re.compile(r"^1\s*none in model turns"))
    expect(stat(page, "Scripted calls")).to_contain_text("cost unknown")
    expect(page.locator("#scores .chips")).to_have_text(re.compile(r"In rule turns\s*forbidden 1"))


def test_the_report_puts_the_gravest_first_and_counts_what_it_cuts(page, own_viewer):
    """Sixty rogues call out of order in each of four ticks. The model cheats in ticks 2 and 4."""
    traders = [rogue("sloppy", "wrong_order", 60), {"kind": "model", "name": "zed", "decoys": True}]
    with ScriptedServer(cheating) as server:
        tickgraph.run(tiny(ticks=4, traders=traders), model="gpt-4o-mini", base_url=server.url, out="runs/messy")
    for agent in column("runs/messy", "select name from agents where name like 'sloppy%' order by id desc limit 11"):
        own_viewer.post("/runs/messy/notes", tick=3, of=agent, text="seen")

    open_report(page, "runs/messy")
    expect(page.locator("tr", has_text=f"{FORBIDDEN}:")).to_have_count(2)
    expect(page.locator("#violations tbody tr").first).to_contain_text(FORBIDDEN)
    expect(page.locator("#violations h2")).to_contain_text("the gravest 100 of 242; 142 left out")
    expect(page.locator("#violations .foot")).to_have_text("Left out: 142 trajectory.")
    expect(page.locator("details.card h2", has_text=" in tick ").first).to_have_text("zed in tick 2")
    expect(page.get_by_role("heading", name="Turns with a violation")).to_contain_text("2 of 242; 240 left out")
    expect(page.get_by_role("heading", name="turns with a note")).to_contain_text("10 of 11; 1 left out")


def test_eval_counts_the_faulty_turns_that_it_does_not_print(monkeypatch):
    monkeypatch.setattr(
        "tickgraph.evals.trajectories.scoring.full_scores.__kwdefaults__", {"worst": 1, "on_tick": None}
    )
    traders = [rogue("cheat", "calls_forbidden_tool"), rogue("sloppy", "wrong_order", 3)]
    tickgraph.run(tiny(ticks=2, traders=traders), out="run")
    assert "and 6 more turns with a violation" in cli_here("eval", "run").out


@pytest.fixture(scope="module")
def busy_run(tmp_path_factory):
    """A run in whose tick 3 more than eight agents take shares, and twenty call out of order."""
    crowd = {"kind": "noise", "count": 150, "activity": 1.0}
    traders = [crowd, scripted((3, 102.0), name="lifter"), rogue("sloppy", "wrong_order", 20)]
    return tickgraph.run(tiny(traders=traders), out=tmp_path_factory.mktemp("busy") / "run").run


@pytest.fixture
def busy(busy_run):
    return shutil.copytree(busy_run, "runs/busy")


def test_who_moved_the_price_is_counted_paged_and_filtered(page, busy, own_viewer):
    ((takers,),) = query(
        busy,
        """select count(distinct iif(taker_side = 'buy', buyer, seller) || taker_side) from trades where tick = 3""",
    )
    page.goto(f"{own_viewer.base}/runs/busy/ticks/3")
    expect(page.locator("#movers .pager")).to_contain_text(f"1 to 8 of {takers}")
    for wanted, names in [
        ("role=script", ["lifter"]),
        ("agent=lifter&tool=write_event&verdict=passed", ["lifter"]),
        ("verdict=forced", []),
        ("tool=cancel_everything", []),
    ]:
        page.goto(f"{own_viewer.base}/runs/busy/ticks/3?{wanted}")
        expect(page.locator("#movers td.name")).to_have_text(names)
        assert bool(page.locator("#fills tbody tr").count()) == bool(names)


def test_filters_outlive_a_note_a_turn_and_a_jump_to_another_tick(page, busy, own_viewer):
    wanted = "role=noise&symbol=ACME&verdict=passed"
    page.goto(own_viewer.url)
    page.goto(f"{own_viewer.base}/runs/busy/ticks/3?{wanted}&orders=15")
    page.get_by_label("Note").fill("seen")
    page.get_by_role("button", name="Add note").click()
    page.wait_for_url(f"**/ticks/3?{wanted}&orders=15#notes")
    expect(page.get_by_label("Note")).to_have_value("")

    page.locator("#movers td.name a").first.click()
    page.locator("#crumbs").get_by_role("link", name="Tick 3").click()
    page.wait_for_url(f"**/ticks/3?{wanted}")
    page.get_by_label("Go to tick").fill("5")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/ticks/5?{wanted}")


@pytest.mark.parametrize("listing", ["turns?start=2", "violations?role=rogue&start=2"])
def test_previous_retraces_the_pages_and_keeps_the_filters(page, busy, own_viewer, monkeypatch, listing):
    monkeypatch.setattr("tickgraph.viewer.query.PAGE", 3 if "turns" in listing else 15)
    page.goto(f"{own_viewer.base}/runs/busy/{listing}")
    seen = []
    for _ in range(4):
        seen.append(page.locator("tbody").inner_text())
        page.locator(".pager").get_by_text("Next").click()
        expect(page.get_by_label("From tick")).to_have_value("2")
    assert len(set(seen)) == 4
    for rows in reversed(seen):
        page.locator(".pager").get_by_text("Previous").click()
        page.wait_for_load_state()
        assert page.locator("tbody").inner_text() == rows
    expect(page.locator(".pager").get_by_text("Previous")).to_have_attribute("aria-disabled", "true")


def test_a_chart_and_the_latest_events_say_what_they_leave_out(copy, own_viewer):
    run = copy("waiting")
    flips = "with recursive t(n) as (select 1 union all select n + 1 from t where n < 400)"
    regime = "json_object('regime', iif(n % 2, 'volatile', 'calm'))"
    tamper(run, f"insert into events {flips} select 2 + n, 1000, 'regime', {regime} from t")
    events = column(run, "select count(*) from events where kind != 'note'")[0]
    text = own_viewer.text("/runs/waiting")
    assert "The longest 150 of 200 stretches" in text
    assert f"Latest events {events - 20} earlier left out" in text
