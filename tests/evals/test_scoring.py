"""The general scoring, on the trace of a laboratory that has no market."""

import contextlib
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pytest
from pydantic import BaseModel

from support.planted import counted
from tickgraph.checkpoints.runfile import reading, writing
from tickgraph.evals.trajectories import scoring
from tickgraph.evals.trajectories.violations import Filter, Violations, review
from tickgraph.runtime.gateway import Gateway, Role, Turn
from tickgraph.runtime.rubric import Objection, Rubric
from tickgraph.runtime.tool import Result, tool
from tickgraph.runtime.trace import Trace

TICKS = 20
BENCHES = ["north", "south", "east"]
PROCEDURE = {
    "expected": ["weigh", "heat"],
    "tools": ["weigh", "heat"],
    "forbidden": ["taste"],
    "argumentless": ["weigh"],
}


class Heat(BaseModel):
    degrees: int


@dataclass
class Done(Result):
    ok: bool = True


@tool()
def weigh(lab, call):
    return Done()


@tool(Heat)
def heat(lab, call):
    return Done()


def too_hot(facts, batches):
    for i, batch in enumerate(batches):
        if batch.tool == "heat":
            yield from (Objection(i, row, "it boils") for row in batch.ran if batch["degrees"][row] > 100)


RUBRIC = Rubric(TICKS, lambda actor, role: PROCEDURE, check=too_hot)


def fill(file):
    """South skips the weighing in ticks 5 and 15, east boils its sample in 10, and the intern tastes it in 12."""
    gateway, role = Gateway({"weigh": weigh, "heat": heat}, Trace(file)), Role("chemist", [weigh, heat], ["taste"])
    for tick in range(1, TICKS + 2):
        team = Turn(gateway, None, role, tick, "team", BENCHES)
        team.call(weigh, np.array([0, 2] if tick in (5, 15, TICKS + 1) else [0, 1, 2]))
        team.call(heat, degrees=np.array([40 + tick, 50, 300 if tick == 10 else 60]))
        team.close()
        if tick == 12:
            intern = Turn(gateway, None, role, tick, "intern", ["intern"])
            intern.routed("model", "default", [])
            intern.call_by_name("taste", {})
            intern.call_by_name("heat", {"degrees": 20})
            intern.close()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with writing(folder, create=fill):
        pass
    with reading(folder) as file:
        yield file


@pytest.fixture
def unpacked(monkeypatch):
    """The turns whose records are read."""
    seen, turn = [], Trace.turn
    monkeypatch.setattr(Trace, "turn", lambda trace, *place: seen.append(place) or turn(trace, *place))
    monkeypatch.setattr(Trace, "compressed", None)
    return seen


@pytest.fixture(scope="module")
def violations(lab):
    return Violations.in_ticks(lab, RUBRIC)


def listed(violations, only, **options):
    return [(each.tick, each.agent, each.kind) for each in violations.find(only, **options)]


def test_another_field_is_scored_by_its_own_rubric(lab):
    report = scoring.full_scores(lab, RUBRIC)
    assert counted(report.rule, "tool_selection_accuracy") == (118, 120)
    assert counted(report.rule, "tool_parameter_accuracy") == (59, 60)
    assert counted(report.model, "tool_selection_accuracy") == (1, 3)
    assert [counted(report.by_agent[name].rule, "clean_turn_rate")[0] for name in BENCHES] == [20, 18, 19]
    assert report.violations == {"forbidden": 1, "arguments": 1, "trajectory": 3}


def test_each_distinct_trajectory_is_scored_once(lab, monkeypatch):
    shown, (first, *rest) = [], scoring.EVALUATORS
    monkeypatch.setattr(scoring, "EVALUATORS", [lambda *turn: shown.append(turn) or first(*turn), *rest])
    assert scoring.full_scores(lab, RUBRIC).rule.turns == 60
    assert len(shown) == 4


def test_counting_reads_no_record_and_a_page_reads_only_those_that_it_lists(violations, unpacked):
    assert violations.count(Filter()) == 5
    assert unpacked == []
    assert listed(violations, Filter(), skip=3) == [(12, "intern", "trajectory"), (15, "south", "trajectory")]
    assert unpacked == [(12, "intern"), (15, "team")]


@pytest.mark.parametrize(
    ("only", "ticks"),
    [
        (Filter(), [5, 10, 12, 12, 15]),
        (Filter(agent="south"), [5, 15]),
        (Filter(agent="team"), [5, 10, 15]),
        (Filter(agent="north"), []),
        (Filter(kinds=["trajectory"]), [5, 12, 15]),
        (Filter(tool="heat"), [10]),
        (Filter(decider="model"), [12, 12]),
        (Filter(role="cook"), []),
        (Filter(first_tick=6, last_tick=11), [10]),
    ],
)
def test_violations_are_filtered(violations, only, ticks):
    assert [tick for tick, _, _ in listed(violations, only)] == ticks
    assert violations.count(only) == len(ticks)


def test_next_and_previous_step_through_every_violation(violations):
    every = list(violations.find(Filter()))
    for i, each in enumerate(every):
        for backwards, wanted in [(False, every[i + 1 : i + 2]), (True, every[:i][-1:])]:
            with contextlib.closing(violations.find(Filter(), beyond=each.position, backwards=backwards)) as rest:
                assert list(islice(rest, 1)) == wanted


def test_a_review_sets_expected_beside_actual(lab):
    lines = review(lab, RUBRIC, 12, "intern", "intern").lines
    assert [(line.expected, line.call and line.call["tool"], line.status, line.kind) for line in lines] == [
        ("weigh", None, "missing", None),
        (None, "taste", "extra", "forbidden"),
        ("heat", "heat", "matched", None),
    ]
    assert review(lab, RUBRIC, 10, "team", "east").violations[0].reason == "heat: it boils"
    assert review(lab, RUBRIC, TICKS + 1, "team", "south") is None
