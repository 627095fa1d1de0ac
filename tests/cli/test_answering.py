import shutil
from pathlib import Path

import pytest

from support.runs import artifact, cli_here, saved, shock, tiny


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waiting")
    scenario = saved(tiny(ticks=3, events=[shock(3)]), folder / "scenario.yaml")
    return cli_here("run", scenario, "--out", folder / "run", "--json")


@pytest.fixture
def paused(waiting):
    """The result of a run that waits for an answer, and a copy of that run in the folder `run`."""
    shutil.copytree(waiting.json["run"], "run")
    return waiting


def outcome():
    """Who answered, their note, and the changes of value that followed."""
    events = artifact("run", "events.jsonl")
    (answer,) = (event for event in events if event["kind"] == "approval")
    return answer["by"], answer["note"], [event["value_change"] for event in events if event["kind"] == "shock"]


def test_away_from_a_terminal_a_question_pauses_the_run(paused):
    assert (paused.code, paused.json["status"], paused.json["ticks"]) == (3, "waiting", 2)
    assert (paused.json["pending"]["tick"], paused.json["pending"]["kind"]) == (3, "shock")
    assert cli_here("resume", "run").code == 3
    status = cli_here("status", "run")
    assert status.code == 0
    assert "tickgraph approve run" in status.out


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["approve"], ("person", "", [-0.08])),
        (["approve", "--reject", "--note", "too much"], ("person", "too much", [])),
        (["approve", "--set", "value_change=-0.02"], ("person", "", [-0.02])),
        (["approve", "--set", "events.0.value_change=-0.02"], ("person", "", [-0.02])),
        (["resume", "--approve", "all"], ("policy", "", [-0.08])),
        (["resume", "--approve", "none"], ("policy", "", [])),
    ],
)
def test_an_answer_is_recorded_and_takes_effect(paused, command, expected):
    result = cli_here(*command, "run", "--json")
    assert (result.code, result.json["status"], result.json["pending"]) == (0, "completed", None)
    assert outcome() == expected
    assert cli_here("verify", "run").code == 0


@pytest.mark.parametrize(
    ("typing", "expected"),
    [
        ("a\n\n", ("person", "", [-0.08])),
        ("\nwhat\nn\ntoo much\n", ("person", "too much", [])),
        ("e\nvalue_change=-7\nvalue_change=-0.02\n\nhalved twice\n", ("person", "halved twice", [-0.02])),
    ],
)
def test_the_prompt_asks_until_it_has_an_answer(paused, typing, expected):
    result = cli_here("resume", "run", "--approve", "ask", "--json", typing=typing)
    assert (result.code, result.json["status"]) == (0, "completed")
    assert outcome() == expected


@pytest.mark.parametrize("typing", ["p\n", ""])
def test_the_prompt_can_be_left_without_answering(paused, typing):
    assert cli_here("resume", "run", "--approve", "ask", typing=typing).code == 3


@pytest.mark.parametrize(
    "flags", [["--set", "value_change=-7"], ["--set", "seed=1"], ["--set", "news"], ["--reject", "--set", "duration=3"]]
)
def test_a_bad_edit_is_refused_and_the_question_stays_open(paused, flags):
    assert cli_here("approve", "run", *flags).code == 2
    assert cli_here("status", "run", "--json").json == paused.json | {"run": str(Path("run").absolute())}


def test_approving_twice_is_refused(paused):
    cli_here("approve", "run")
    result = cli_here("approve", "run", "--reject")
    assert result.code == 2
    assert "not waiting" in result.err
