"""Finds turns in the trace. A record is unpacked only when one agent must be picked out of it."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...checkpoints.runfile import RunFile
from ..trace import Trace, TurnRecord, shapes
from .progress import has_ledger


class Turns(NamedTuple):
    """The turns that a cohort took in one tick, or the turn of one agent."""

    tick: int
    name: str
    role: str
    decider: str
    turns: int
    failure: str | None
    steps: list[tuple[str, str]]
    """Tools and outcomes, of the commonest trajectory among those that match."""
    ways: int
    """How many distinct trajectories match."""


class Wait(NamedTuple):
    seconds: float
    untimed: int
    """The attempts that are not in `seconds`, since they are in flight or were cut off."""


@dataclass(frozen=True)
class Search:
    """An empty string matches all. An `agent` may be a cohort."""

    agent: str = ""
    role: str = ""
    tool: str = ""


def find_turns(file: RunFile, search: Search, first: int, last: int, *, backwards: bool = False) -> Iterator[Turns]:
    """Lazily, in order of tick."""
    cohort = _cohort_of(file, search.agent) if search.agent else None
    rows = file.stream(
        f"""select tick, actor, role, decider, failure, shapes from trace where tick between ?1 and ?2
        and (?3 is null or actor in (?3, ?4)) and ?5 in ('', role) and instr(shapes, ?6)
        order by {"tick desc, actor desc" if backwards else "tick, actor"}""",
        [first, last, cohort, search.agent, search.role, json.dumps(search.tool) if search.tool else "["],
    )
    for tick, actor, role, decider, failure, stored in rows:
        ways = [(steps, turns) for steps, turns, _ in json.loads(stored)]
        if search.agent not in ("", actor):
            ways = _own_way(Trace(file).turn(tick, actor), search.agent)
        ways = [way for way in ways if not search.tool or any(tool == search.tool for tool, _ in way[0])]
        if ways:
            turns = sum(turns for _, turns in ways)
            yield Turns(tick, search.agent or actor, role, decider, turns, failure, ways[0][0], len(ways))


def record_of(file: RunFile, tick: int, name: str) -> TurnRecord | None:
    """The record that is a cohort's, or that holds an agent's turn."""
    query = "select actor from trace where tick = ?1 and (?3 is null or actor in (?2, ?3)) order by actor != ?2"
    for (actor,) in file.rows(query, [tick, name, _cohort_of(file, name)]):
        if (record := Trace(file).turn(tick, actor)) and (actor == name or name in record["agents"]):
            return record
    return None


def members(record: TurnRecord) -> Iterator[Turns]:
    """Each agent of a cohort. Those that went their own way come first."""
    ways, about = shapes(record), (record["role"], record["decider"], 1, record["failure"])
    unusual = {member for way in ways for member in way.members or ()}
    for way in reversed(ways):
        steps = [(tool, str(outcome)) for tool, outcome in way.steps]
        for member in way.members or (i for i in range(len(record["agents"])) if i not in unusual):
            yield Turns(record["tick"], record["agents"][member], *about, steps, 1)


def wait_for_models(file: RunFile, tick: int, agent: str) -> Wait:
    """Return how long a turn waited, over all its attempts and the pauses between them."""
    query = """select total(seconds) + total(waited), count(*) - count(seconds) from model_calls
        where (tick, agent) = (?, ?)"""
    return Wait(*file.rows(query, [tick, agent])[0])


def roles(file: RunFile) -> list[str]:
    table = "cohorts" if has_ledger(file) else "trace"
    return [role for (role,) in file.rows(f"select distinct role from {table} order by 1")]


def tools(file: RunFile, first: int = 1, last: int = sys.maxsize) -> list[str]:
    """Return the tools that were called in a range of ticks."""
    rows = file.stream("select distinct shapes from trace where tick between ? and ?", [first, last])
    return sorted({tool for (stored,) in rows for steps, _, _ in json.loads(stored) for tool, _ in steps})


def callers(file: RunFile, tick: int, tool: str) -> list[str]:
    """Return the agents that called a tool in one tick."""
    records = (Trace(file).turn(tick, found.name) for found in find_turns(file, Search(tool=tool), tick, tick))
    return [turn.name for record in records if record for turn in members(record) if tool in dict(turn.steps)]


def is_agent(file: RunFile, name: str) -> bool:
    """Return whether the market has an account of this name."""
    return has_ledger(file) and bool(file.rows("select 1 from agents where name = ?", [name]))


def _cohort_of(file: RunFile, name: str) -> str | None:
    """None if the run does not say, and every record must be searched."""
    if not has_ledger(file):
        return None
    rows = file.rows("select c.name from agents as a join cohorts as c on c.id = cohort where a.name = ?", [name])
    return str(rows[0][0]) if rows else name


def _own_way(record: TurnRecord | None, agent: str) -> list[tuple[list[tuple[str, str]], int]]:
    if record is None or agent not in record["agents"]:
        return []
    return [(next(turn.steps for turn in members(record) if turn.name == agent), 1)]
