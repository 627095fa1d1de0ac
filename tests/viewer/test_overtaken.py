"""A form answers only what it showed, and what was typed in one that has gone is still to be seen."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tickgraph
from support.people import someone_else
from support.runs import column, shock, tamper, tiny, with_large_orders
from tickgraph.viewer.resuming import Resumer

RUN, APPROVALS = "runs/r", "/runs/r/approvals"


@pytest.fixture(autouse=True)
def nothing_is_resumed(monkeypatch):
    monkeypatch.setattr(Resumer, "resume", lambda *_: None)


def make(change, code=None):
    """Put a new run in the folder. With `code`, it is someone else's, and holds a file of that name."""
    shutil.rmtree(RUN, ignore_errors=True)
    if code:
        Path(code).write_text(f"# {code}")
    with someone_else():
        tickgraph.run(tiny(extensions=[code] if code else [], events=[shock(2, value_change=change)]), out=RUN)


def answers():
    return [json.loads(answer) for answer in column(RUN, "select decision from approvals where decision is not null")]


@pytest.fixture
def visit(page, own_viewer):
    def go(path):
        page.goto(own_viewer.url)
        page.goto(own_viewer.base + path)

    yield go
    page.close()
    page.problems[:] = [line for line in page.problems if "Failed to load resource" not in line]


def stop_updating(page):
    stamp = page.locator("#watch").get_attribute("data-stamp")
    page.route("**/stamp", lambda route: route.fulfill(body=stamp))


def test_neither_consent_nor_a_field_carries_over_to_a_run_made_in_the_same_folder(page, visit):
    make(-0.5, "first.py")
    visit(APPROVALS)
    page.get_by_label("I trust this").check()
    make(-0.05, "second.py")
    expect(page.locator("#consent")).to_contain_text("second.py")
    assert not page.get_by_label("I trust this").is_checked()
    expect(page.get_by_text("Another run has taken the place")).to_be_visible()

    page.get_by_role("button", name="Dismiss").click()
    page.get_by_label("I trust this").check()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#decided .badge")).to_have_text("approved")
    assert [answer["edits"] for answer in answers()] == [{}]


def test_the_box_clears_when_the_same_question_comes_to_need_other_consent(page, visit):
    make(-0.5, "first.py")
    visit(APPROVALS)
    page.get_by_label("I trust this").check()
    page.get_by_label("Note, stored").fill("Read it")
    make(-0.5, "second.py")
    created = page.locator("#overtaken").get_attribute("data-run")
    tamper(RUN, f"update run set value = '{created}' where key = 'created'")
    expect(page.locator("#consent")).to_contain_text("second.py")
    expect(page.locator("#overtaken")).to_have_attribute("data-run", created)
    assert not page.get_by_label("I trust this").is_checked()


def test_a_page_that_missed_the_new_run_is_refused_and_shows_what_it_held(page, visit):
    make(-0.5)
    visit(APPROVALS)
    stop_updating(page)
    page.get_by_label("Note, stored").fill("For the old run")
    make(-0.5)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#problem")).to_contain_text(re.compile("has changed since.*For the old run", re.DOTALL))
    expect(page.get_by_label("Note, stored")).to_have_value("")
    assert answers() == []


def test_a_form_for_other_content_under_the_same_key_is_refused_and_a_bare_one_is_taken(own_viewer):
    make(-0.5)
    shown = re.search(r'name="fingerprint" value="(\w+)"', own_viewer.client.get(APPROVALS).text)[1]
    tamper(RUN, "update approvals set question = json_set(question, '$.editable.value_change', -0.05)")
    bare = {"tick": 2, "key": "shock/events.0", "answer": "approve"}
    assert (own_viewer.post(APPROVALS, **bare, fingerprint=shown).status_code, answers()) == (422, [])
    assert (own_viewer.post(APPROVALS, **bare).status_code, len(answers())) == (303, 1)


def test_a_note_is_not_added_to_a_run_that_has_replaced_its_own(page, visit):
    make(-0.5)
    visit("/runs/r/ticks/1")
    page.get_by_label("Note").fill("On the first run")
    make(-0.4)
    expect(page.get_by_label("Not recorded")).to_have_value("On the first run")
    expect(page.locator("#new-note textarea")).to_have_value("")

    stop_updating(page)
    page.locator("#new-note textarea").fill("On the second run")
    make(-0.3)
    page.get_by_role("button", name="Add note").click()
    expect(page.locator("#typed")).to_contain_text("On the second run")
    assert column(RUN, "select text from notes") == []


@pytest.mark.parametrize("typing", [True, False])
def test_a_click_meant_for_a_question_that_was_answered_elsewhere_does_not_answer_the_next(page, visit, typing):
    tickgraph.run(with_large_orders(2, 4), out=RUN)
    page.clock.install()
    visit(APPROVALS)
    if typing:
        page.get_by_label("Note, stored").fill("Too muc")
    tickgraph.approve(RUN)
    expect(page.locator("form.question")).to_contain_text("tick 4")
    page.clock.fast_forward(10_000)
    expect(page.get_by_text("has been answered elsewhere")).to_be_visible()
    if typing:
        page.keyboard.type("h")  # outside a field, this key leaves the page
        expect(page.get_by_label("Not recorded")).to_have_value("Too much")
    assert page.get_by_role("button", name="Approve").is_disabled()
    assert page.get_by_role("button", name="Reject").is_disabled()

    page.get_by_role("button", name="Dismiss").click()
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#decided .badge")).to_have_text(["rejected", "approved"])
    assert [answer["note"] for answer in answers()] == ["", ""]


def test_an_answer_that_came_second_shows_its_note(page, visit):
    make(-0.5)
    visit(APPROVALS)
    stop_updating(page)
    tickgraph.approve(RUN, reject=True)
    page.get_by_label("Note, stored").fill("My reasons")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_label("Not recorded")).to_have_value("My reasons")
