"""Finds turns in the trace. A record is unpacked only when one agent must be picked out of it."""

import json
import sys
from collections.abc import Iterator
from typing import NamedTuple

from ...checkpoints.runfile import RunFile
from ..trace import Trace, TurnRecord, shapes


class TurnSummary(NamedTuple):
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


class ModelWait(NamedTuple):
    """How long a turn waited for models."""

    seconds: float
    untimed: int
    """The attempts that are not in `seconds`, since they are in flight or were cut off."""


class Search(NamedTuple):
    """Which turns are wanted. An empty string matches all, and an `agent` may be a cohort."""

    agent: str = ""
    role: str = ""
    tool: str = ""


class TurnIndex:
    """Looks up a run's turns. A workflow with a list of its agents may override `cohort_of`, `is_agent` and `roles`."""

    def __init__(self, file: RunFile) -> None:
        self.file = file

    def find(self, search: Search, first: int, last: int, *, backwards: bool = False) -> Iterator[TurnSummary]:
        """Yield the matching turns in a range of ticks, lazily and in order of tick."""
        cohort = self.cohort_of(search.agent) if search.agent else None
        quoted = json.dumps(search.tool, ensure_ascii=False) if search.tool else "["
        rows = self.file.stream(
            f"""select tick, actor, role, decider, failure, shapes from trace where tick between ?1 and ?2
            and (?3 is null or actor in (?3, ?4)) and ?5 in ('', role) and instr(shapes, ?6)
            order by {"tick desc, actor desc" if backwards else "tick, actor"}""",
            [first, last, cohort, search.agent, search.role, quoted],
        )
        for tick, actor, role, decider, failure, stored in rows:
            ways = [(steps, turns) for steps, turns, _ in json.loads(stored)]
            if search.agent not in ("", actor):
                ways = _own_way(Trace(self.file).turn(tick, actor), search.agent)
            ways = [way for way in ways if not search.tool or any(tool == search.tool for tool, _ in way[0])]
            if ways:
                turns = sum(turns for _, turns in ways)
                yield TurnSummary(tick, search.agent or actor, role, decider, turns, failure, ways[0][0], len(ways))

    def record_of(self, tick: int, name: str) -> TurnRecord | None:
        """Return a cohort's record in a tick, or the one that holds an agent's turn. None if there is neither."""
        query = "select actor from trace where tick = ?1 and (?3 is null or actor in (?2, ?3)) order by actor != ?2"
        for (actor,) in self.file.rows(query, [tick, name, self.cohort_of(name)]):
            if (record := Trace(self.file).turn(tick, actor)) and (actor == name or name in record["agents"]):
                return record
        return None

    def callers(self, tick: int, tool: str) -> list[str]:
        """Return the agents that called a tool in one tick."""
        records = (Trace(self.file).turn(tick, found.name) for found in self.find(Search(tool=tool), tick, tick))
        return [turn.name for record in records if record for turn in members(record) if tool in dict(turn.steps)]

    def tools(self, first: int = 1, last: int = sys.maxsize) -> list[str]:
        """Return the tools that were called in a range of ticks."""
        rows = self.file.stream("select distinct shapes from trace where tick between ? and ?", [first, last])
        return sorted({tool for (stored,) in rows for steps, _, _ in json.loads(stored) for tool, _ in steps})

    def roles(self, first: int = 1, last: int = sys.maxsize) -> list[str]:
        """Return the roles that had a part in a range of ticks."""
        query = "select distinct role from trace where tick between ? and ? order by 1"
        return [role for (role,) in self.file.rows(query, [first, last])]

    def cohort_of(self, name: str) -> str | None:
        """Return the actor whose records hold an agent's turns, or None if every record must be searched."""
        return name if self.file.rows("select 1 from trace where actor = ? limit 1", [name]) else None

    def is_agent(self, name: str) -> bool:
        """Return whether the run has an agent of this name."""
        return any(self.find(Search(agent=name), 1, sys.maxsize))


def members(record: TurnRecord) -> Iterator[TurnSummary]:
    """Yield the turn of each agent of a cohort. Those that went their own way come first."""
    ways, about = shapes(record), (record["role"], record["decider"], 1, record["failure"])
    unusual = {member for way in ways for member in way.members or ()}
    for way in reversed(ways):
        steps = [(tool, str(outcome)) for tool, outcome in way.steps]
        for member in way.members or (i for i in range(len(record["agents"])) if i not in unusual):
            yield TurnSummary(record["tick"], record["agents"][member], *about, steps, 1)


def wait_for_models(file: RunFile, tick: int, agent: str) -> ModelWait:
    """Return how long a turn waited, over all its attempts and the pauses between them."""
    query = """select total(seconds) + total(waited), count(*) - count(seconds) from model_calls
        where (tick, agent) = (?, ?)"""
    return ModelWait(*file.rows(query, [tick, agent])[0])


def _own_way(record: TurnRecord | None, agent: str) -> list[tuple[list[tuple[str, str]], int]]:
    if record is None or agent not in record["agents"]:
        return []
    return [(next(turn.steps for turn in members(record) if turn.name == agent), 1)]
