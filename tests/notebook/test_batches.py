import csv
import shutil
import tarfile
from pathlib import Path

import pytest

import tickgraph

pytestmark = pytest.mark.ci

SWEEP = {"ticks": 2, "vary": {"reckless": [False, True]}, "workers": 1}
EXAM = {"baseline": "idle", "tasks": ["reconcile"], "seeds": 2, "workers": 1}


def interrupting(after, look=lambda folder: None):
    def progress(folder, done, planned):
        if done == after:
            look(folder)
            raise KeyboardInterrupt

    return progress


def test_a_sweep_opens_while_it_runs_when_it_is_interrupted_and_when_it_has_ended():
    seen = []
    with pytest.raises(KeyboardInterrupt):
        tickgraph.sweep(
            "lab", seeds=3, progress=interrupting(2, lambda at: seen.append(str(tickgraph.open(at)))), **SWEEP
        )
    sweep = tickgraph.open("latest")
    assert seen[0].startswith("lab, unfinished, 2 arms, 1 seed")
    assert (sweep.summary.status, sweep.tables["arms"].finished.tolist()) == ("unfinished", [1, 1])

    result = tickgraph.sweep("lab", seeds=3, **SWEEP)
    assert sweep.summary == tickgraph.open(result).summary == result
    with Path(result.sweep, "results.csv").open() as saved:
        rows = list(csv.DictReader(saved))
    assert sweep.tables["runs"].proposed.tolist() == [int(row["proposed"]) for row in rows]
    plain, reckless = ([int(row["proposed"]) for row in rows[arm::2]] for arm in (0, 1))
    difference = sweep.tables["differences"].set_index("measure").difference["proposed"]
    assert difference == pytest.approx((sum(reckless) - sum(plain)) / 3)
    assert list(sweep.charts["proposed"].plotly().data[0].x) == [*plain, *reckless]

    moved = tickgraph.open(shutil.move(result.sweep, "moved"))
    assert tickgraph.open(moved.summary.runs[-1]).folder == moved.run(result.arms[1].name, 3).folder
    with pytest.raises(tickgraph.InputError, match="has not played the seed 9"):
        moved.run(result.arms[0].name, 9)

    shutil.copytree(Path("moved", result.arms[0].name, "seed-1"), Path("moved", result.arms[0].name, "seed-4"))
    assert (moved.summary.status, moved.summary.seeds) == ("unfinished", 4), "a later command began another seed"


def test_a_sweep_that_the_release_left_waiting_opens():
    with tarfile.open(Path(__file__).parents[1] / "formats" / "format-1-states.tar.xz") as stored:
        stored.extractall(filter="data")
    sweep = tickgraph.open("latest")
    assert (sweep.summary.status, sweep.tables["runs"].status.tolist()) == ("waiting", ["waiting"])
    assert sweep.run("base", 1).turn(1, "llm").prompts
    (sweep.folder / "sweep.json").unlink()
    assert (sweep.summary.status, sweep.tables["runs"].status.tolist()) == ("unfinished", ["waiting"])


def test_an_exam_has_no_score_until_it_is_completed_and_leads_to_its_episodes():
    seen = []
    with pytest.raises(KeyboardInterrupt):
        tickgraph.exam(progress=interrupting(1, lambda at: seen.append(repr(tickgraph.open(at)))), **EXAM)
    exam = tickgraph.open("latest")
    assert seen == ["<OpenedExam: idle, running, no score, 1 of 2 episodes graded>"]
    assert (len(exam.tables["episodes"]), exam.tables["tasks"].episodes.tolist(), list(exam.charts)) == (1, [1], [])

    result = tickgraph.exam(**EXAM)
    assert tickgraph.open(result).tables["episodes"].digest.tolist() == [each.digest for each in result.results]
    (task,) = exam.tables["tasks"].itertuples()
    assert (task.score, (task.low, task.high)) == (result.score, result.interval)
    assert list(exam.charts["scores"].plotly().data[-1].x) == [result.score] * 2
    episode = exam.episode("reconcile", 2)
    assert episode.summary.digest == result.results[1].digest
    assert [trace.name for trace in next(iter(episode.charts.values())).plotly().data] == ["Optimum", "Candidate"]
    for task, seed, reason in [("reconcil", 1, "Did you mean 'reconcile'"), ("reconcile", 3, "has no run")]:
        with pytest.raises(tickgraph.InputError, match=reason):
            exam.episode(task, seed)
