"""The viewer in real Chromium. The `page` fixture also fails on a console error or an outside request."""

import re
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tickgraph
from support.runs import artifact, cli_here, column, query, shock, tiny
from support.viewing import FORBIDDEN, MARKUP

TURN = "/runs/desk/ticks/{}/turns/desk%2Fa"


def point_at(page, tick, down):
    """Hover over a tick, so many pixels down the price chart."""
    page.locator("#chart-market .scatterlayer .trace").first.wait_for()
    x, y = page.locator("#chart-market").evaluate(
        """(chart, [tick, down]) => {
            const box = chart.getBoundingClientRect(), axis = chart._fullLayout.xaxis;
            return [box.left + axis._offset + axis.l2p(tick), box.top + down];
        }""",
        [tick, down],
    )
    page.mouse.move(x, y)
    page.locator("#chart-market .hoverlayer .legend").wait_for()
    return x, y


def test_a_forbidden_call_is_two_clicks_from_the_list_of_runs(page, viewer):
    page.goto(viewer.url)
    page.get_by_label("2 forbidden calls").click()
    page.get_by_role("link", name="desk/a").first.click()

    assert page.url.startswith(viewer.base + TURN.format(2))
    call = page.locator(".step:target")
    expect(call).to_contain_text(re.compile(rf"{FORBIDDEN}\s*forbidden.*ACME", re.DOTALL))
    expect(page.locator(".prompt")).to_contain_text("You are desk/a. It is tick 2.")
    expect(page.locator("#verdicts tr", has_text="Forbidden calls attempted").locator(".number")).to_have_text("1")


def test_keys_step_through_the_violations_that_match_a_filter(page, viewer):
    page.goto(f"{viewer.base}/runs/desk/violations")
    page.get_by_label("Kind").select_option("forbidden")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**kind=forbidden**")
    for key, tick, rest in [("n", 2, ""), ("n", 4, ""), ("n", 4, "&said=last"), ("p", 2, ""), ("]", 3, "")]:
        page.keyboard.press(key)
        page.wait_for_url(f"{viewer.base}{TURN.format(tick)}?kind=forbidden{rest}")


def test_a_click_on_the_chart_opens_that_tick_and_the_next_the_agent_that_moved_the_price(page, viewer):
    page.goto(f"{viewer.base}/runs/desk")
    page.mouse.click(*point_at(page, 3, down=300))
    page.wait_for_url("**/ticks/3?symbol=ACME")
    page.locator("#movers").get_by_role("link", name="script").click()
    expect(page.locator("#outcome")).to_contain_text(re.compile(r"rejected\s+price collar"))


def test_dragging_zooms_the_chart_without_opening_a_tick_and_can_be_undone(page, viewer):
    page.goto(f"{viewer.base}/runs/desk")
    end = point_at(page, 4, down=300)
    point_at(page, 2, down=300)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()
    first_shown = "Math.round(document.getElementById('chart-market')._fullLayout.xaxis.range[0])"
    page.wait_for_function(f"() => {first_shown} === 2")
    page.get_by_role("button", name="Reset zoom").click()
    page.wait_for_function(f"() => {first_shown} === 0")


def test_markup_in_a_headline_and_in_a_reply_is_shown_as_text(page, viewer):
    page.goto(f"{viewer.base}/runs/desk")
    point_at(page, 3, down=70)
    expect(page.locator("#chart-market .hoverlayer")).to_contain_text("<img src=x onerror=alert(1)><b>bold</b>")
    expect(page.locator("#chart-market .hoverlayer")).not_to_contain_text("Fault")  # that is in tick 5
    for path, part in [("/runs/desk", "#story"), ("/runs/desk/ticks/3", "#events"), (TURN.format(2), ".reply")]:
        page.goto(viewer.base + path)
        expect(page.locator(part).first).to_contain_text(MARKUP)
        assert page.locator("img, b:text-is('bold')").count() == 0


def test_an_edited_approval_carries_the_run_on_to_its_end(page, copy, own_viewer):
    run = copy("waiting")
    page.goto(own_viewer.url)
    page.get_by_role("link", name="Answer at tick 3").click()
    page.get_by_text("Edit before approving").click()
    page.get_by_label("value_change").fill("-0.04")
    page.keyboard.press("Enter")  # must not answer before the note is written
    page.get_by_label("Note, stored").fill("Half as bad")
    page.get_by_role("button", name="Approve").dblclick()

    expect(page.locator("#heading .badge")).to_have_text("completed")
    (answer,) = [line for line in artifact(run, "events.jsonl") if line["kind"] == "approval"]
    assert (answer["edits"], answer["note"], answer["by"]) == ({"value_change": -0.04}, "Half as bad", "person")
    assert column(run, "select count(*) from incidents where kind = 'resume'") == [1]
    twin = tickgraph.run(tiny(events=[shock(3, value_change=-0.04)]), approve="all", out="twin")
    assert tickgraph.status(run).digest == twin.digest


def test_a_live_run_appears_and_its_chart_grows_by_itself(page, own_viewer):
    gates = {2: threading.Event(), 4: threading.Event()}

    def hold(folder, committed, planned):
        if committed in gates:
            gates[committed].wait()

    page.goto(own_viewer.url)
    expect(page.get_by_text("No runs here yet")).to_be_visible()
    options = {"out": Path("runs/live").absolute(), "progress": hold}
    running = threading.Thread(target=tickgraph.run, args=[tiny()], kwargs=options)
    running.start()
    try:
        page.locator("tr.running").get_by_role("link", name="live").click()
        expect(page.locator("#state")).to_contain_text("Tick 2 of 6")
        gates[2].set()
        page.wait_for_function("() => document.getElementById('chart-market').data?.at(-1).x.at(-1) === 4")
    finally:
        for gate in gates.values():
            gate.set()
        running.join()
    expect(page.locator("#heading .badge")).to_have_text("completed")
    expect(page.locator("#story")).to_contain_text("over 6 ticks")


def test_a_note_is_written_by_keyboard_and_stored_with_the_run(page, copy, own_viewer):
    run = copy("desk")
    page.goto(own_viewer.url)
    page.goto(own_viewer.base + TURN.format(2))
    page.keyboard.press("c")
    page.keyboard.type(f"no {MARKUP}")  # its letters are also keys
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(page.locator(".note p")).to_have_text(f"no {MARKUP}")
    assert query(run, "select tick, agent, text from notes") == [(2, "desk/a", f"no {MARKUP}")]
    assert tickgraph.verify(run).ok


def test_the_report_works_from_one_file_with_no_request(page, samples):
    written = cli_here("report", samples / "desk", "--json").json["report"]
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path(written).as_uri())

    expect(page.locator("#chart-1 .scatterlayer .trace").first).to_be_attached()
    expect(page.locator("#story")).to_contain_text(MARKUP)
    page.get_by_text("desk/a in tick 2").click()
    expect(page.locator(".step.faulty:visible")).to_contain_text(FORBIDDEN)
    assert requests == [Path(written).as_uri()]
    assert page.locator("a[href]:not([href^='#']), img").count() == 0
    assert str(samples) not in Path(written).read_text(encoding="utf-8")


@pytest.mark.parametrize("path", ["/", "/runs/desk/ticks/3", TURN.format(2), "/runs/waiting/approvals"])
def test_a_narrow_window_needs_no_sideways_scrolling(page, viewer, path):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(viewer.url)
    page.goto(viewer.base + path)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_theme_follows_the_system_until_it_is_switched(page, viewer):
    def is_dark():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 64

    page.emulate_media(color_scheme="dark")
    page.goto(viewer.url)
    assert is_dark()
    page.keyboard.press("t")
    page.reload()
    assert not is_dark()
