"""The viewer of a workflow that adds nothing to it, of one that adds a little, and of one that is not installed."""

import re
import shutil
from importlib.metadata import EntryPoint, EntryPoints
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tickgraph
from support import viewed_workflows
from support.runs import column, query, tamper
from support.viewing import MARKUP, crawl, eventually, links, serving
from tickgraph.runtime import installed
from tickgraph.viewer.resuming import Resumer


@pytest.fixture(scope="module")
def labs(tmp_path_factory):
    root, settings = tmp_path_factory.mktemp("labs"), {"ticks": 8, "reckless": True}
    crash = [{"kind": "crash", "at": "safety_gate", "tick": 2}]
    tickgraph.run("lab", overrides=settings | {"faults": crash}, approve="all", out=root / "study")
    tickgraph.run("lab", overrides=settings, approve="pause", out=root / "asking")
    return root


@pytest.fixture(scope="module")
def lab(labs):
    with serving(labs) as served:
        yield served


@pytest.fixture
def refunds(monkeypatch):
    """Installs a class as the workflow `refunds`, and plays it until tick 2 asks about its payment."""

    def play(name):
        entry = EntryPoint("refunds", f"support.viewed_workflows:{name}", installed.GROUP)
        entries = EntryPoints([*installed._entry_points(), entry])
        monkeypatch.setattr(installed, "_entry_points", lambda: entries)
        return tickgraph.run({"workflow": "refunds", "ticks": 3}, out="runs/shop")

    monkeypatch.setattr(viewed_workflows, "PAID", [])
    yield play
    installed.workflow_named.cache_clear()


def test_every_sort_of_link_leads_to_a_page_that_says_nothing_of_markets(lab):
    pages = crawl(lab, limit=200) | {"report": lab.text("/runs/study/report")}
    assert len(pages) > 20
    for path, text in pages.items():
        assert not re.search(r"(?i)\b(price|asset|trades?|orders|market|risk gate)\b", text), path


def test_the_list_names_each_runs_workflow(lab):
    assert re.search("asking .* lab waiting .* study .* lab completed", lab.text("/"))


@pytest.mark.parametrize("path", ["", "/report"])
def test_the_overview_and_the_report_have_measures_scores_cost_recovery_and_graph(lab, labs, path):
    ((proposed, best),) = query(labs / "study", "select count(*), max(percent_yield) from experiments")
    (forbidden,) = column(labs / "study", """select count(*) from trace where instr(shapes, '"forbidden"')""")
    text = lab.text(f"/runs/study{path}")
    assert re.search(f"Measures proposed {proposed} .* best_yield {best:.4g} ", text)
    assert forbidden > 0
    assert f"Forbidden calls attempted {forbidden} " in text
    assert f"Tools {column(labs / 'study', 'select sum(calls) from trace')[0]} calls" in text
    assert re.search("1 retry and 0 resumes. .* 2 crash at safety_gate retry at safety_gate", text)
    assert re.search("with the path of tick 8 .* scientist .* safety_gate .* run_reactor", text)


def test_a_report_without_a_chart_leaves_plotly_out(lab):
    assert len(lab.client.get("/runs/study/report").content) < 500_000


def test_a_tick_shows_its_turns_path_and_own_rows_of_the_ledger(lab, labs):
    text = lab.text("/runs/study/ticks/2")
    shown = text.partition("Experiments")[2].partition("Path through")[0]
    rows = query(labs / "study", "select agent, catalyst, celsius from experiments where tick = 2")
    assert len(rows) == len(re.findall(r"\b(ada|ben|cyd|dee|reckless\S*) ", shown)) > 1
    assert all(re.search(rf"{agent} .*?{catalyst} .*?{celsius}", shown) for agent, catalyst, celsius in rows)
    assert re.search(r"safety_gate \S+ m?s .*1 retry", text)
    assert "/runs/study/ticks/2/turns/ada" in links(lab.client.get("/runs/study/ticks/2"))


def test_a_turn_is_judged_by_its_workflows_rubric(lab):
    assert "Trajectory match 100%" in lab.text("/runs/study/ticks/1/turns/ada")
    assert "is above the limit of" in lab.text("/runs/study/violations")
    assert "No agent called nobody" in lab.text("/runs/study/ticks/1/turns/nobody", 404)
    assert "no such page" in lab.text("/runs/study/diagnostics", 404)


def test_an_answer_resumes_the_run_as_far_as_its_next_question_or_its_end(labs, own_viewer):
    run = shutil.copytree(labs / "asking", Path("runs/asking"))
    asked = tickgraph.status(run).pending
    assert asked.summary in own_viewer.text("/runs/asking/approvals")
    own_viewer.post("/runs/asking/approvals", tick=asked.tick, key=asked.key, answer="reject")
    eventually(lambda: own_viewer.app.state.resumer.job(run.resolve()).phase == "idle")
    now = tickgraph.status(run)
    assert (now.status in ("waiting", "completed"), now.pending == asked) == (True, False)
    tickgraph.resume(run, approve="all")
    status = "select status from experiments where (tick, agent) = (?, ?)"
    assert column(run, status, asked.tick, asked.subject) == ["not approved"]


def test_a_fork_is_compared_with_its_parent_by_their_measures(labs, own_viewer):
    shutil.copytree(labs / "study", "runs/study")
    tickgraph.fork("runs/study", at=4, overrides={"reckless": False}, approve="all", out="runs/careful")
    before, after = (column(f"runs/{run}", "select count(*) from experiments")[0] for run in ("study", "careful"))
    text = own_viewer.text("/runs/careful/compare")
    assert re.search(f"The first tick that differs is 5.* reckless .* proposed {before} {after} -4 ", text)


def test_a_run_of_another_workflow_cannot_be_compared_and_the_page_says_so(labs, copy, own_viewer):
    copy("waiting")
    shutil.copytree(labs / "study", "runs/study")
    for path in ("/runs/study/compare?with=waiting", "/runs/waiting/compare?with=study"):
        assert re.search("(?i)workflow.* A is ", own_viewer.text(path))


@pytest.mark.ci
def test_a_sweep_shows_its_measures_and_leads_to_its_runs(own_viewer):
    vary = {"reckless": [False, True]}
    tickgraph.sweep("lab", seeds=2, vary=vary, ticks=3, workers=1, out="runs/trial")
    text = own_viewer.text("/sweeps/trial")
    assert ("proposed" in text, "Return" in text) == (True, False)
    assert sum("/compare?with=" in link for link in links(own_viewer.client.get("/sweeps/trial"))) == 2


def test_a_run_whose_workflow_is_not_installed_shows_what_it_can_and_names_the_package(labs, own_viewer):
    for name in ("study", "asking"):
        run = shutil.copytree(labs / name, f"runs/{name}")
        tamper(run, "update run set value = json_set(value, '$.workflow', 'clinic') where key = 'scenario'")
        tamper(run, """replace into run values ('package', '"clinic-flows"')""")
    pages = crawl(own_viewer, limit=200) | {"report": own_viewer.text("/runs/study/report")}
    assert [path for path, text in pages.items() if "Install the package 'clinic-flows'" not in text] == []
    assert "Experiments" in own_viewer.text("/runs/study/ticks/2")
    assert "book_reactor" in own_viewer.text("/runs/study/ticks/1/turns/ada")
    assert "Not judged" in own_viewer.text("/runs/study/violations")
    assert own_viewer.post("/runs/study/notes", tick=2, text="seen").status_code == 303

    asked = tickgraph.status("runs/asking").pending
    assert "can be answered once" in own_viewer.text("/runs/asking/approvals")
    reply = own_viewer.post("/runs/asking/approvals", tick=asked.tick, key=asked.key, answer="approve")
    assert (reply.status_code, tickgraph.status("runs/asking").pending) == (422, asked)


@pytest.mark.ci
def test_a_lab_run_that_the_release_stored_opens_with_its_ledger(own_viewer):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats" / "format-1-lab.tar.xz", "runs")
    pages = crawl(own_viewer, limit=200)
    assert any("Experiments agent catalyst" in text for text in pages.values())
    assert "damaged" not in pages["/"]


def test_a_rubric_that_no_longer_fits_the_run_costs_only_the_scores(labs, own_viewer, monkeypatch):
    shutil.copytree(labs / "study", "runs/study")
    monkeypatch.setattr(installed.workflow_named("lab"), "roles", ())
    for path in ("", "/ticks/1", "/ticks/1/turns/ada", "/violations", "/report"):
        text = own_viewer.text(f"/runs/study{path}")
        assert ("which its workflow no longer has" in text, "100%" in text) == (True, False)


def test_outside_effects_are_shown_with_their_state_and_an_unknown_one_is_asked_about(refunds, own_viewer, monkeypatch):
    monkeypatch.setattr(Resumer, "resume", lambda self, folder, tick: tickgraph.resume(folder))
    asked = refunds("Refunds").pending
    assert re.search(f"done cents 1,250 order A-1 receipt {re.escape(MARKUP)}", own_viewer.text("/runs/shop/ticks/1"))
    assert re.search("outcome unknown .* A-2 .*the bank hung up", own_viewer.text("/runs/shop/ticks/2"))
    assert "pay done 1 1 pay outcome unknown 1 2" in own_viewer.text("/runs/shop")
    assert "may already have been made" in own_viewer.text("/runs/shop/approvals")

    own_viewer.post("/runs/shop/approvals", tick=asked.tick, key=asked.key, answer="reject")
    assert "pay done 2 1 pay taken as made 1 2" in own_viewer.text("/runs/shop")
    assert viewed_workflows.PAID == ["A-1", "A-2", "A-3"]


def test_a_ledgers_rows_are_text_and_paged(refunds, own_viewer):
    refunds("Refunds")
    assert f"A-1.14 1,014 {MARKUP} 1 to 15 of 20" in own_viewer.text("/runs/shop/ticks/1")
    following = next(link for link in links(own_viewer.client.get("/runs/shop/ticks/1")) if "=15" in link)
    assert "order cents reason A-1.15 1,015" in own_viewer.text(following)


def test_a_workflow_adds_a_section_and_a_tab_with_templates_of_its_own(refunds, own_viewer):
    refunds("RefundsWithPages")
    said = f"The largest refund was 1,019 cents, for {MARKUP}."
    assert re.search(f"Turns Largest Violations .* {re.escape(said)} Measures", own_viewer.text("/runs/shop"))
    assert own_viewer.text("/runs/shop/largest").endswith(f"{said} The first tick")


def test_pages_that_cannot_be_loaded_are_named_and_the_usual_ones_are_shown(refunds, own_viewer):
    refunds("RefundsWithLostPages")
    assert re.search("cannot be loaded from support.nowhere:RefundPages.* cents 20,190", own_viewer.text("/runs/shop"))


def test_a_mistake_in_a_users_rubric_or_template_is_named_and_the_run_is_not_called_damaged(refunds, own_viewer):
    refunds("FaultyRefunds")
    text = own_viewer.text("/runs/shop")
    assert re.search(
        "failed. KeyError: 'clerk' .* failed. UndefinedError: 'largest' is undefined .* cents 20,190", text
    )


def test_edges_that_a_graph_does_not_declare_are_drawn_as_the_tick_took_them(refunds, own_viewer):
    refunds("Refunds")
    drawn = re.findall(r'class="edge ([^"]*)"', own_viewer.client.get("/runs/shop/ticks/1").text)
    assert drawn == ["taken conditional", "taken"]


def test_in_a_browser_a_violation_is_two_clicks_away_and_no_page_overflows(page, lab):
    page.goto(lab.url)
    page.locator("#run-study a.badge").click()
    page.locator("#violations td.name a").first.click()
    expect(page.locator(".step.faulty").first).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    for path in ("study", "study/ticks/2", "asking/approvals"):
        page.goto(f"{lab.base}/runs/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
