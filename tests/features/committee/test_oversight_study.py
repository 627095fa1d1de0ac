import gzip
import json
import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest

import tickgraph
from support.committees import WARM_UP, follower, price_file, walk
from support.runs import KILLED, cli_here, committed, ended, query, started, wait_until
from tickgraph import InputError
from tickgraph.features.committee.study.allocators import online
from tickgraph.features.committee.study.protocol import stretches
from tickgraph.features.committee.study.steps import read_steps
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

CLOSES = walk(WARM_UP + 24)


def only_run(folder):
    (file,) = Path(folder).glob("*/run.db")
    return file.parent


def known_by(folder, tick):
    """Every observation, prompt, vote and decision up to a tick."""
    run = only_run(folder)
    packed = {
        "trace": "select * from trace where tick <= ? order by tick, actor",
        "prompts": "select tick, prompt from model_calls where tick <= ? order by id",
        "events": "select * from events where tick <= ?",
        "approvals": "select * from approvals where tick <= ?",
        "orders": "select tick, agent, side, requested, price from orders where tick <= ?",
    }
    found = {
        name: [
            [gzip.decompress(cell) if isinstance(cell, bytes) else cell for cell in row]
            for row in query(run, sql, tick)
        ]
        for name, sql in packed.items()
    }
    steps, taken = read_steps(Path(folder, "steps.csv")), sum((t - 1) % 8 < 4 for t in range(1, tick + 1))
    picks = [
        chances[:taken].tolist() for own in steps.scores.values() for chances in online(steps, own, [1, 2]).values()
    ]
    return found | {"online": picks}


@pytest.mark.ci
def test_changing_every_price_after_a_day_changes_nothing_up_to_it():
    day = 10  # in the middle of an episode, with labels still to come
    changed = CLOSES[: WARM_UP + day] + [round(0.9 * close, 2) for close in walk(24 - day, seed=2)]
    with ScriptedServer(follower) as server:
        for folder, closes in (("a", CLOSES), ("b", changed)):
            tickgraph.oversight_run(
                prices=price_file(closes), out=folder, budget=2, model="scripted", base_url=server.url
            )
    before = known_by("a", day)
    assert all(before.values())
    assert before == known_by("b", day)
    after, other = known_by("a", day + 2), known_by("b", day + 2)
    assert all(after[name] != other[name] for name in ("trace", "prompts", "events"))
    assert "a scripted server, which is not a model" in Path("a/card.md").read_text(encoding="utf-8")

    figures = Path("a/oversight.json").read_bytes()
    for name in ("oversight.json", "steps.csv"):
        Path("a", name).unlink()
    tickgraph.oversight_run(prices=price_file(CLOSES), out="a", budget=2, model="scripted")
    assert Path("a/oversight.json").read_bytes() == figures, "the server is gone, so this came from the run file"


def test_a_study_says_beside_its_figures_that_votes_failed_and_that_no_model_cast_them():
    with ScriptedServer(lambda request: Reply(text="I would rather not.")) as server:
        seat = ["--model", "scripted", "--base-url", server.url]
        said = cli_here("oversight", "run", "--prices", price_file(CLOSES), "--episodes", "1", *seat).out
    assert "4 steps in 1 episode." in said
    assert "The votes came from a scripted server, which is not a model." in said
    assert re.search(r"(\d+) of \1 votes failed", said)


@pytest.mark.ci
def test_a_killed_study_resumes_to_the_same_files_and_its_log_gives_its_figures():
    command = ["oversight", "run", "--prices", price_file(walk(WARM_UP + 104)), "--json", "--out"]
    clean = cli_here(*command, "clean").json
    assert (clean["episodes"], clean["steps"]) == (13, 52)
    with started(*command, "killed") as process:
        wait_until(lambda: sum(map(committed, Path("killed").glob("*/"))) > 12, process)
        process.kill()
        assert ended(process).code == KILLED
    assert cli_here(*command, "killed").code == 0
    for name in ("steps.csv", "oversight.json", "card.md", "regret.html", "reliability.html"):
        assert Path("killed", name).read_bytes() == Path("clean", name).read_bytes()

    scored = cli_here("oversight", "score", "clean/steps.csv", "--json").json
    assert all(scored[key] == clean[key] for key in ("by_budget", "ece", "reliability", "ranking_if_corrected"))
    card = Path("clean/card.md").read_text(encoding="utf-8")
    assert clean["verdict"] in card
    assert "answered by: simulation" in card
    (again,) = [shlex.split(line) for line in card.splitlines() if "oversight run" in line]
    assert cli_here(*again[1:], "--out", "clean").code == 0, "the card's command has the same plan"


def test_a_study_waits_for_a_person_and_says_who_answered():
    rough_rise = [
        round(100 * 1.012**day * (1 + 0.014 * (-1) ** day), 2) for day in range(len(CLOSES))
    ]  # splits the vote
    command = ["oversight", "run", "--prices", price_file(rough_rise), "--out", "study", "--json"]
    waiting = cli_here(*command, "--approve", "pause")
    assert (waiting.code, waiting.json["status"], waiting.json["ece"]) == (3, "waiting", None)
    (name,) = waiting.json["pending"]
    tickgraph.approve(Path("study", name), reject=True)
    assert cli_here(*command).code == 0
    card = Path("study/card.md").read_text(encoding="utf-8")
    assert all(fact in card for fact in ("person 1", "in 1 stretch between", "a column of adjusted closes: 0 of 1"))


def test_the_default_episodes_use_every_stock_and_share_no_day():
    pytest.importorskip("bokeh_sampledata")
    plan = list(stretches(tickgraph.read_prices("sample").series, None, 8).values())
    assert sum(each.episodes for each in plan) == 120
    assert {each.symbol for each in plan} == {"AAPL", "FB", "GOOG", "IBM", "MSFT"}
    assert all(earlier.end < later.start for earlier, later in pairwise(plan))
    assert (plan[0].start.year, plan[-1].end.year) == (2000, 2013)


@pytest.mark.parametrize(
    ("closes", "options", "message"),
    [
        (CLOSES, {"episodes": 4}, "room for 1 to 3"),
        (CLOSES[:30], {}, "one episode needs 39"),
        (CLOSES, {"budget": 0}, "budget is 0"),
        (CLOSES, {"overrides": {"ticks": 3}}, "cannot be set"),
        (CLOSES, {"model": "gpt"}, "OPENAI_API_KEY"),
    ],
)
def test_a_study_that_cannot_run_is_refused_before_it_has_a_folder(closes, options, message):
    with pytest.raises(InputError, match=message):
        tickgraph.oversight_run(prices=price_file(closes), out="study", **options)
    assert not Path("study").exists()


@pytest.mark.ci
def test_a_study_is_refused_until_its_split_is_listed_and_then_scores_as_if_there_were_none():
    closes = walk(WARM_UP + 16)
    clean = tickgraph.oversight_run(prices=price_file(closes), out="clean")
    command = ["oversight", "run", "--prices", price_file([c * 4 for c in closes[:35]] + closes[35:]), "--out", "study"]
    refused = cli_here(*command)
    assert (refused.code, "2020-02-05" in refused.err, Path("study").exists()) == (2, True, False)
    split, _ = re.findall(r"--set\s+'(.*?)'", " ".join(refused.err.split()))
    assert cli_here(*command, "--set", split).code == 0
    assert (
        json.loads(Path("study/oversight.json").read_bytes())["allocators"]
        == clean.model_dump(mode="json")["allocators"]
    )
    card = Path("study/card.md").read_text(encoding="utf-8")
    (again,) = [shlex.split(line) for line in card.splitlines() if "oversight run" in line]
    assert cli_here(*again[1:], "--out", "study").code == 0
    assert cli_here(*command[:-1], "real", "--set", "real_moves.ACME=[2020-02-05]").code == 0
