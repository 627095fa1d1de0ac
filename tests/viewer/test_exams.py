"""The pages of exams. One small exam is played, and the others are copies of it with their files edited."""

import json
import re
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from playwright.sync_api import expect

import tickgraph
from support.runs import cli_here
from support.viewing import MARKUP, links, serving
from tickgraph.viewer.landing import landing_for

AGENT = Path(__file__).parents[2] / "examples" / "exam" / "agent.py"
TASKS = ["reconcile", "hostile"]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """It passes `hostile`, and fails `reconcile` at its first seed."""
    out = tmp_path_factory.mktemp("exams") / "retries"
    return tickgraph.exam(agent=f"{AGENT}:build_with_retries", tasks=TASKS, seeds=2, workers=1, out=out)


@pytest.fixture
def lost(played):
    return next(each for each in played.results if each.run == Path("reconcile/seed-1") and each.score == 0)


@pytest.fixture
def exam(played, tmp_path):
    def copy(name, each=None, **changes):
        folder = shutil.copytree(played.exam, tmp_path / "runs" / name)
        results = [result.model_dump() | (each or {}) for result in played.results]
        edit(folder / "exam.json", **{"candidate": name, "results": results} | changes)
        return folder

    return copy


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def boards(viewer):
    forms = re.findall(r"(?s)<form.*?</form>", viewer.client.get("/leaderboard").text)
    return sorted(re.findall(r'(?s)<tr id="exam-([^"]*)".*?<td[^>]*>(\d*)<', form) for form in forms)


def test_candidates_are_ranked_with_the_baselines_beside_them_and_other_tasks_apart(exam, own_viewer, played):
    exam("low", score=0.2, interval=[0.1, 0.35], cost_usd=None)
    exam("high", score=0.8, basis="script")
    exam("reference", score=1, kind="baseline", basis="construction")
    exam("redrawn", each={"instance": "other"})
    exam("shorter", tasks={"hostile": {}}, results=[r.model_dump() for r in played.results if r.task == "hostile"])

    together = [("reference", ""), ("high", "1"), ("low", "2")]
    assert boards(own_viewer) == [[("redrawn", "1")], together, [("shorter", "1")]]
    text = own_viewer.text("/leaderboard")
    assert "reference baseline, by construction" in text
    assert "high scripted, not a model" in text
    assert re.search(r"low 0.20 0.10 to 0.35 [\d. %]+ unknown", text)
    assert 'x1="10.0%" x2="35.0%"' in own_viewer.client.get("/leaderboard").text
    assert text.count("tickgraph exam --baseline reference --seeds 2") == 2


def test_the_list_of_runs_has_the_exams_and_not_their_episodes(exam, own_viewer):
    exam("one")
    assert set(links(own_viewer.client.get("/"))) == {"/", "/leaderboard", "/exams/one"}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"status": "stopped", "reason": "The budget ran out."}, "The budget ran out."),
        ({"format": 99}, "newer tickgraph"),
        ({"results": 7}, "is damaged"),
        ({"seeds": 10**12}, "is damaged"),
        ({"tasks": {"../outside": {}}}, "is damaged"),
    ],
)
def test_an_exam_that_is_unfinished_or_unreadable_says_so_and_shows_no_score(exam, own_viewer, changes, said):
    exam("good")
    exam("bad", score=0.77, **changes)
    assert boards(own_viewer) == [[("good", "1")]]
    for path in ("/", "/leaderboard", "/exams/bad"):
        assert said in (text := own_viewer.text(path))
        assert "0.77" not in text
    assert "There is no verdict" in own_viewer.text("/gate?a=good&b=bad")


def test_a_running_exam_shows_each_episode_as_it_is_graded(exam, own_viewer):
    folder = exam("live", status="unfinished", score=None, results=[])
    (folder / "hostile/seed-2.json").rename("held-back.json")
    with FileLock(folder / ".batch.lock"):
        before = own_viewer.client.get("/exams/live/stamp").text
        assert "Running. 3 of 4 episodes graded" in own_viewer.text("/exams/live")
        assert "has not been graded yet" in own_viewer.text("/exams/live/hostile/seed-2")
        Path("held-back.json").rename(folder / "hostile/seed-2.json")
        assert own_viewer.client.get("/exams/live/stamp").text != before
        assert "Running. 4 of 4" in own_viewer.text("/exams/live")
    assert "unfinished, and has no score" in own_viewer.text("/exams/live")


def test_a_thousand_seeds_are_paged_and_can_be_cut_to_those_that_failed(exam, own_viewer, lost):
    results = [lost.model_dump() | {"seed": n, "score": float(n != 900), "passed": n != 900} for n in range(1, 1001)]
    exam("wide", seeds=1000, tasks={"reconcile": {}}, results=results)

    def episodes(query):
        return {link for link in links(own_viewer.client.get(f"/exams/wide{query}")) if "/seed-" in link}

    assert len(episodes("")) == 48 + 1  # the worst is listed too
    assert episodes("?failed=1") == {"/exams/wide/reconcile/seed-900"}
    assert "Its run is not in the exam's folder" in own_viewer.text("/exams/wide/reconcile/seed-900")


def test_an_episode_draws_its_path_and_every_page_of_its_run_leads_with_its_score(exam, own_viewer, lost):
    stored = json.loads((exam("one") / "reconcile/seed-1.json").read_text())
    episode, run = "/exams/one/reconcile/seed-1", "/runs/one:reconcile:seed-1"
    reply, turn = own_viewer.client.get(episode), f"{run}/ticks/{lost.tick}/turns/{lost.seat}"

    assert stored["mandate"] in own_viewer.text(episode)
    figure = json.loads(re.search(r'id="figure-path-1">(.*?)</script>', reply.text)[1])
    assert [trace["y"] for trace in figure["data"]] == [stored["series"][0][key] for key in ("optimum", "agent")]
    assert turn in links(reply)
    assert own_viewer.client.get(f"{run}/ticks?of={lost.seat}&tick={lost.tick}").headers["location"] == turn
    assert "This is the turn that lost it" in own_viewer.text(turn)
    assert {episode, "/exams/one"} <= set(links(own_viewer.client.get(turn)))
    for path in (run, f"{run}/report"):
        text = own_viewer.text(path)
        assert text.index(f"Exam score 0.00, not passed. {lost.lost}") < text.index("100%")


def test_an_episode_outlasts_a_damaged_run_and_shows_no_result_of_another(exam, own_viewer, lost):
    folder = exam("one")
    (folder / "reconcile/seed-1/run.db").write_text("not a database")
    edit(folder / "hostile/seed-1.json", digest="another run's")
    assert lost.lost in (text := own_viewer.text("/exams/one/reconcile/seed-1"))
    assert "is damaged" in text
    assert "has no score here" in own_viewer.text("/runs/one:hostile:seed-1")


def test_the_gate_gives_the_verdict_of_the_command_or_says_why_it_cannot(exam, own_viewer):
    a, b = exam("a", each={"score": 1, "passed": True}, settings={"prompt": "Be careful."}), exam("b")
    exam("redrawn", each={"instance": "other"})
    for query, margin in [("", 0.1), ("&margin=0.9", 0.9), ("&margin=", None)]:
        assert tickgraph.compare(a, b, margin=margin).verdict in own_viewer.text(f"/gate?a=a&b=b{query}")
    assert "prompt differs A Be careful. B not set" in own_viewer.text("/gate?a=a&b=b")
    for query, said in [("b=redrawn", "different tasks"), ("b=a", "same exam"), ("b=b&margin=x", "must be a number")]:
        assert said in own_viewer.text(f"/gate?a=a&{query}")
    assert "no exam called" in own_viewer.text("/gate?a=a&b=..", 404)


def test_markup_in_an_exam_stays_text(exam, own_viewer):
    exam("a", each={"score": 1})
    folder = exam("b", each={"lost": MARKUP}, candidate=MARKUP, settings={MARKUP: MARKUP})
    series = [{"label": MARKUP, "agent": [1], "optimum": []}]
    edit(folder / "reconcile/seed-1.json", lost=MARKUP, mandate=MARKUP, series=series)
    pages = ["/", "/leaderboard", "/exams/b", "/exams/b/reconcile/seed-1", "/runs/b:reconcile:seed-1"]
    for path in [*pages, "/gate?a=a&b=b", "/gate/reconcile/seed-1?a=a&b=b"]:
        assert MARKUP in own_viewer.text(path)
        assert "<img" not in own_viewer.client.get(path).text


def test_no_link_or_path_in_an_exam_leads_out_of_its_folder(exam, own_viewer):
    outside = exam("outside").rename(Path("outside").absolute())
    edit(outside / "reconcile/seed-1.json", mandate="private words")
    folder = exam("one")
    edit(folder / "exam.json", exam=str(outside))
    shutil.rmtree(folder / "hostile")
    (folder / "hostile").symlink_to(outside / "hostile")
    (folder / "reconcile/seed-1.json").unlink()
    (folder / "reconcile/seed-1.json").symlink_to(outside / "reconcile/seed-1.json")

    assert "private words" not in own_viewer.text("/exams/one/reconcile/seed-1")
    assert "Its run is not in the exam's folder" in own_viewer.text("/exams/one/hostile/seed-1")
    for path in ("/runs/one:hostile:seed-1", "/exams/one/%2E%2E/one", "/exams/..:outside"):
        assert own_viewer.client.get(path).status_code == 404


def test_view_lands_on_the_exam_the_episode_or_the_two_exams_that_it_is_given(exam):
    a, b = exam("a"), exam("b")
    Path("elsewhere").mkdir()
    far = exam("far").rename("elsewhere/far")
    shutil.copy(a / "exam.json", "exam.json")  # as `exam --json > exam.json` leaves it
    for given, other, margin, address, said in [
        (a, None, None, "/exams/a", "Episodes"),
        (a / "hostile/seed-2", None, None, "/exams/a/hostile/seed-2", "Mandate"),
        (a, b, 0.05, "/gate?a=a&b=b&margin=0.05", "paired seeds"),
        (a, far, None, "/gate?a=runs%3Aa&b=elsewhere%3Afar", "paired seeds"),
        (Path("runs"), None, None, "/", "Exams"),
    ]:
        landing = landing_for(given, other, margin, None)
        with serving(*landing.folders) as viewer:
            printed = landing.address(viewer.app.state.library, token=viewer.token)
            assert viewer.client.get(printed).headers["location"] == address
            assert said in viewer.text(address)
            assert {"a", "b"} <= {name.removeprefix("runs:") for name in viewer.app.state.library.exams()}
    assert "There is no exam at elsewhere" in cli_here("view", a, "elsewhere", "--port", 0, "--no-browser").err


def test_the_viewer_leads_from_the_gates_verdict_to_the_planted_mistake(page, own_viewer):
    a, b = (
        tickgraph.exam(agent=f"{AGENT}:{factory}", tasks=TASKS, seeds=8, workers=1, out=f"runs/{factory}")
        for factory in ("build", "build_with_retries")
    )
    gate = tickgraph.compare(a, b, margin=0.1)
    assert (gate.finding, gate.passed) == ("worse", False)

    page.goto(own_viewer.url)
    page.get_by_role("link", name="Leaderboard").click()
    page.get_by_label("build as A").check()
    page.get_by_label("build_with_retries as B").check()
    page.get_by_role("button", name="Compare A with B").click()
    expect(page.locator("#verdict")).to_contain_text(f"Not passed. {gate.verdict}")
    expect(page.locator("#tasks tr:has(.badge)").first).to_contain_text(re.compile(r"reconcile\s*worse"))

    page.get_by_role("link", name="Where they differ most").click()
    expect(page.locator("#side-a")).to_contain_text("Nothing was lost")
    expect(page.locator(".chart .scatterlayer .trace")).to_have_count(4)
    only_b = page.locator(".differs > :last-child .step")
    expect(only_b.last).to_contain_text("submit_order_or_hold")

    page.locator("#side-b").get_by_role("link", name="The turn that lost it").click()
    expect(page.locator("#grade")).to_contain_text("This is the turn that lost it")
    first, again, *_ = page.locator(".step", has_text="submit_order_or_hold").all()
    expect(first).to_contain_text("timed out")
    assert again.locator("dd").first.inner_text() == first.locator("dd").first.inner_text()
