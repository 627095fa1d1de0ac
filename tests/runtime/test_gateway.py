import gzip
import json
from dataclasses import dataclass

import numpy as np
import pytest
from pydantic import BaseModel, Field

from tickgraph.checkpoints.runfile import writing
from tickgraph.runtime.columns import Coded, Keyed
from tickgraph.runtime.gateway import Gateway, Role, ToolRefusedError, Turn, TurnFailedError
from tickgraph.runtime.tool import Outcome, Result, tool
from tickgraph.runtime.trace import Step, Trace, trajectory


class Batch(BaseModel):
    trays: int = Field(ge=1)
    heat: float = 180.0


@dataclass
class Baked(Result):
    buns: np.ndarray
    size: Coded
    used: Keyed
    oven: str


@tool(Batch)
def bake(kitchen, call):
    """Bake buns,
    twelve to a tray."""
    trays = np.array(call["trays"], dtype=np.int64)
    for row in np.flatnonzero(trays > 9).tolist():
        call.refuse(row, Outcome.REFUSED, "the oven takes nine")
    kitchen.extend(trays[call.ok].tolist())
    used = Keyed(["flour", "eggs"], np.outer(trays, [5, 2]))
    return Baked(trays * 12, Coded(["small", "large"], (trays > 2).astype(int)), used, "left")


@tool(ends_turn=True)
def leave(kitchen, call):
    """Go home."""
    return Result()


@tool()
def order_flour(kitchen, call):
    """For the owner only."""
    kitchen.append("flour")
    return Result()


COOK = Role("cook", [bake, leave], forbidden=["steal"])


@pytest.fixture
def trace(tmp_path):
    with writing(tmp_path / "run", create=lambda file: None) as file:
        yield Trace(file)


@pytest.fixture
def kitchen():
    return []


@pytest.fixture
def begin(trace, kitchen):
    gateway = Gateway({each.name: each for each in (bake, leave, order_flour)}, trace)
    return lambda *agents, role=COOK, tick=1: Turn(gateway, kitchen, role, tick, "cooks", list(agents))


def steps(trace, agent):
    (turn,) = trace.turns(1, 1)
    return trajectory(turn, agent)


def baked(trays, size):
    result = {"buns": trays * 12, "size": size, "used": {"flour": trays * 5, "eggs": trays * 2}, "oven": "left"}
    return Step("bake", {"trays": trays}, Outcome.OK, result, None)


def test_a_tool_is_described_by_its_docstring_on_one_line():
    assert (bake.name, bake.description) == ("bake", "Bake buns, twelve to a tray.")


def test_an_agent_is_told_what_the_trace_records(begin, trace):
    turn = begin("ann")
    step = turn.call_by_name("bake", {"trays": 2})
    turn.close()
    assert [step] == steps(trace, "ann") == [baked(2, "small")]


@pytest.mark.parametrize(
    ("name", "arguments", "outcome", "words"),
    [
        ("steal", {}, Outcome.FORBIDDEN, "forbidden"),
        ("order_flour", {}, Outcome.UNAUTHORIZED, "the role cook"),
        ("fry", {"trays": 1}, Outcome.INVALID, "yours are bake, leave"),
        ("bake", {}, Outcome.INVALID, "trays: required"),
        ("bake", {"trays": 0}, Outcome.INVALID, "trays: "),
        ("bake", {"trays": True}, Outcome.INVALID, "trays: true or false is not accepted"),
        ("bake", {"trays": [1, 2]}, Outcome.INVALID, "trays: "),
        ("bake", {"trays": 1, "salt": 1}, Outcome.INVALID, "'salt'; bake takes trays, heat"),
        ("bake", {"trays": "half an emoji \ud83d"}, Outcome.INVALID, "trays: "),
        ("bake", {"trays": 10}, Outcome.REFUSED, "the oven takes nine"),
    ],
)
def test_a_refused_call_does_nothing_and_is_recorded(begin, trace, kitchen, name, arguments, outcome, words):
    turn = begin("ann")
    turn.call_by_name(name, arguments)
    turn.close()
    (step,) = steps(trace, "ann")
    assert (step.tool, step.arguments, step.outcome, step.result) == (name, arguments, outcome, None)
    assert words in step.error
    assert kitchen == []


def test_forbidding_a_tool_overrules_granting_it(begin, kitchen):
    turn = begin("ann", role=Role("suspect", [bake], forbidden=["bake"]))
    assert turn.call_by_name("bake", {"trays": 1}).outcome == Outcome.FORBIDDEN
    assert kitchen == []


def test_calls_after_the_last_tool_are_late_and_forbidden_ones_still_forbidden(begin, trace, kitchen):
    turn = begin("ann")
    for name, arguments in [("leave", {"now": 1}), ("leave", {}), ("bake", {"trays": 1}), ("steal", {})]:
        turn.call_by_name(name, arguments)
    turn.close()
    assert [step.outcome for step in steps(trace, "ann")] == ["invalid", "ok", "late", "forbidden"]
    assert kitchen == []


def test_a_closed_turn_runs_no_tool(begin, kitchen):
    turn = begin("ann")
    turn.close(TurnFailedError("timed out"))
    with pytest.raises(ToolRefusedError, match="bake: the turn has ended"):
        turn.call(bake, trays=1)
    assert kitchen == []


def test_a_cohorts_call_is_stored_once_and_expands_to_each_agents(begin, trace):
    turn = begin("ann", "bob", "cy")
    turn.call(bake, trays=np.array([1, 3, 10]))
    turn.close()
    assert [len(record["calls"]) for record in trace.turns(1, 1)] == [1]
    assert steps(trace, "ann") == [baked(1, "small")]
    assert steps(trace, "bob") == [baked(3, "large")]
    assert steps(trace, "cy") == [Step("bake", {"trays": 10}, Outcome.REFUSED, None, "the oven takes nine")]


def test_an_agent_may_have_several_rows_of_a_call_or_none(begin, trace):
    turn = begin("ann", "bob", "cy")
    turn.call(bake, np.array([2, 0, 2]), trays=np.array([4, 1, 2]))
    turn.close()
    assert steps(trace, "cy") == [baked(4, "large"), baked(2, "small")]
    assert steps(trace, "bob") == []


def test_one_members_invalid_row_does_not_stop_the_others(begin, trace, kitchen):
    turn = begin("ann", "bob", "cy")
    result = turn.call(bake, trays=np.array([1, -1, 3]))
    turn.close()
    assert (result.buns.tolist(), kitchen) == ([12, 36], [1, 3])
    assert [(step.arguments, step.outcome) for step in steps(trace, "bob")] == [({"trays": -1}, "invalid")]
    assert steps(trace, "cy") == [baked(3, "large")]


def test_a_turn_taken_again_replaces_its_record(begin, trace):
    for trays, failure in [(1, None), (2, "burnt")]:
        turn = begin("ann")
        turn.call(bake, trays=trays)
        turn.close(failure and TurnFailedError(failure))
    assert [record["failure"] for record in trace.turns(1, 1)] == ["burnt"]
    assert steps(trace, "ann") == [baked(2, "small")]


def test_the_records_of_a_range_of_ticks_join_into_one_gzip_file_of_strict_json(begin, trace):
    for tick in (3, 1, 2):
        turn = begin("ann", tick=tick)
        turn.call_by_name("bake", {"trays": 1, "heat": float("nan")})
        turn.close()
    lines = gzip.decompress(b"".join(trace.compressed(2, 3))).splitlines()
    assert [json.loads(line, parse_constant=pytest.fail)["tick"] for line in lines] == [2, 3]
