"""The record of every tool call. A cohort's call is stored once, and expands to any one agent's on demand."""

import contextlib
import gzip
import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, NotRequired, TypedDict

import orjson
from isal import isal_zlib
from pydantic import JsonValue
from pydantic_core import PydanticSerializationError, to_json

from ..checkpoints.runfile import RunFile
from .columns import Stored, read_row
from .tool import Outcome

NO_CALL = "(no call)"
"""Stands for the tool where a model's reply should have held a call and did not."""

OWN_AGENT = "own agent"
"""The route of a turn that a user's Runnable, program or MCP client takes."""
BASELINE = "exam baseline"
"""The route of a turn that a task's policy takes. Like an own agent's, it is played back in a replay."""

_GZIP = 31
_DECIDE = " (decide)"

Decider = Literal["rule", "model"]


def decide_route(alias: str) -> str:
    """Return the route of a turn that the model of this alias takes in `decide` mode. No alias has brackets."""
    return alias + _DECIDE


def is_decide_route(route: str | None) -> bool:
    """Return whether a turn with this route was in `decide` mode, where the runtime makes the calls for the model."""
    return route is not None and route.endswith(_DECIDE)


class CallRecord(TypedDict):
    """One call of a tool as the trace stores it, with a row for each agent that made it."""

    tool: str
    members: list[int] | None
    """For each row, an index into the turn's agents. None means one row for each."""
    arguments: dict[str, Stored]
    result: dict[str, Stored] | None
    """The result's columns, or None if the tool did not run."""
    refusals: list[tuple[int, Outcome, str]]
    own: NotRequired[bool]
    """Whether the tool is the agent's own. Such a call is only seen: it does not pass through the gateway."""


class TurnRecord(TypedDict):
    """One turn of an agent or a cohort as the trace stores it."""

    tick: int
    actor: str
    role: str
    decider: Decider
    route: str | None
    """For a model's seat, who took the turn."""
    cues: list[str]
    """Why the turn was not routine."""
    agents: list[str]
    calls: list[CallRecord]
    failure: str | None
    forfeit: bool
    """Whether the failure undid what the turn had asked for."""
    stderr: NotRequired[str]
    """If a program failed in this turn, the end of its standard error."""


@dataclass(frozen=True)
class Step:
    """One agent's call."""

    tool: str
    arguments: dict[str, JsonValue]
    outcome: Outcome
    result: dict[str, JsonValue] | None
    error: str | None

    @property
    def own(self) -> bool:
        """Whether the tool is the agent's own. Its `result` is then its `output` as text, or None if none was seen."""
        return self.outcome is Outcome.OWN


def step_of(call: CallRecord, row: int) -> Step:
    """Return one row of a recorded call, with its result or the reason for which it was refused."""
    arguments = read_row(call["arguments"], row)
    if call.get("own"):
        seen = read_row(call["result"], row) if call["result"] else None
        return Step(call["tool"], arguments, Outcome.OWN, seen, None)
    for refused, outcome, reason in call["refusals"]:
        if refused == row:
            return Step(call["tool"], arguments, Outcome(outcome), None, reason)
    return Step(call["tool"], arguments, Outcome.OK, read_row(call["result"] or {}, row), None)


def usual_outcome(call: CallRecord) -> Outcome:
    """Return the outcome of those rows of a call that were not refused."""
    return Outcome.OWN if call.get("own") else Outcome.OK


def trajectory(turn: TurnRecord, agent: str) -> list[Step]:
    """Return one agent's calls in a turn, in order."""
    return next(trajectories(turn, [agent]))[1]


def trajectories(turn: TurnRecord, agents: Iterable[str]) -> Iterator[tuple[str, list[Step]]]:
    """Yield each of these agents with its calls. The time that one takes does not grow with the size of its cohort."""
    places = {agent: member for member, agent in enumerate(turn["agents"])}
    indexed = []
    for call in turn["calls"]:
        rows = defaultdict(list)
        for row, member in enumerate(call["members"] or ()):
            rows[member].append(row)
        refused: dict[int, CallRecord] = {each[0]: call | {"refusals": [each]} for each in reversed(call["refusals"])}
        accepted: CallRecord = call | {"refusals": []}
        indexed.append((None if call["members"] is None else rows, refused, accepted))
    for agent in agents:
        member = places[agent]
        steps = [
            step_of(refused.get(row, accepted), row)
            for rows_of, refused, accepted in indexed
            for row in ([member] if rows_of is None else rows_of.get(member, ()))
        ]
        yield agent, steps


class Shape(NamedTuple):
    """A trajectory without its arguments and results. Most scores and every search for violations need no more."""

    steps: list[tuple[str, Outcome]]
    turns: int
    members: list[int] | None
    """Indices into the turn's agents. None, for the commonest shape, means all who are in no other."""


def shapes(turn: TurnRecord) -> list[Shape]:
    """Return the distinct shapes of the trajectories in a turn, commonest first."""
    count, calls = len(turn["agents"]), turn["calls"]
    if all(call["members"] is None and not call["refusals"] for call in calls):
        return [Shape([(call["tool"], usual_outcome(call)) for call in calls], count, None)]
    steps: list[list[tuple[str, Outcome]]] = [[] for _ in range(count)]
    for call in calls:
        refused, usual = {row: Outcome(outcome) for row, outcome, _ in call["refusals"]}, usual_outcome(call)
        for row, member in enumerate(range(count) if call["members"] is None else call["members"]):
            steps[member].append((call["tool"], refused.get(row, usual)))
    groups = defaultdict(list)
    for member, own in enumerate(steps):
        groups[tuple(own)].append(member)
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    return [Shape(list(own), len(members), members if rank else None) for rank, (own, members) in enumerate(ranked)]


def _encode(turn: TurnRecord) -> bytes:
    if len(turn["agents"]) > 1 and not any(call["refusals"] for call in turn["calls"]):
        with contextlib.suppress(
            orjson.JSONEncodeError
        ):  # four times as fast, but it would write a refused NaN as null
            return orjson.dumps(turn)
    try:
        return to_json(turn, inf_nan_mode="strings")
    except PydanticSerializationError:  # a model can send half a surrogate pair, which only an escape can hold
        return json.dumps(turn).encode()


class Trace:
    """Reads and writes a run's turns."""

    def __init__(self, file: RunFile) -> None:
        self._file = file

    def write(self, turn: TurnRecord) -> None:
        """Store a turn, in place of any earlier record of the same tick and actor."""
        line = isal_zlib.compress(_encode(turn) + b"\n", 1, _GZIP)  # four times as fast as zlib
        agents, priced = turn["agents"], (call for call in turn["calls"] if not call.get("own"))
        calls = sum(len(agents if call["members"] is None else call["members"]) for call in priced)
        about = [turn["tick"], turn["actor"], turn["role"], turn["decider"], turn["route"], len(agents), calls]
        row = [*about, turn["failure"], to_json(shapes(turn)).decode(), line]
        with self._file.transaction() as db:
            db.execute("replace into trace values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def turn(self, tick: int, actor: str) -> TurnRecord | None:
        """Return an actor's turn in a tick, or None if there is none."""
        rows = self._file.rows("select record from trace where (tick, actor) = (?, ?)", [tick, actor])
        return json.loads(gzip.decompress(rows[0][0])) if rows else None

    def compressed(self, first: int = 1, last: int = sys.maxsize, decider: Decider | None = None) -> Iterator[bytes]:
        """Yield the turns of a range of ticks as stored. Joined, they make one gzip file of JSON lines."""
        query = "select record from trace where tick between ? and ? and decider like ? order by tick, actor"
        return (record for (record,) in self._file.stream(query, [first, last, decider or "%"]))

    def turns(self, first: int = 1, last: int = sys.maxsize, decider: Decider | None = None) -> Iterator[TurnRecord]:
        """Yield the turns of a range of ticks, by tick and actor. With a `decider`, yield only that one's."""
        return (json.loads(gzip.decompress(record)) for record in self.compressed(first, last, decider))
