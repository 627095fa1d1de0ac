"""The one door between agents and tools. It authorises, validates and records every call."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from . import columns
from .faults import Faults
from .tool import Call, Outcome, Result, ResultT, ScopeT, Tool
from .trace import CallRecord, Decider, Step, Trace, TurnRecord, step_of, trajectory

TIMEOUT = 0.1
FIRST_BACKOFF = 0.05
LONGEST_BACKOFF = 2.0
MAX_OWN_NAME_CHARS = 200


class TurnFailedError(Exception):
    """Ends a turn, and is recorded as the cause. What the turn has asked for stands, unless it is `forfeit`."""

    def __init__(self, cause: str, *, forfeit: bool = False) -> None:
        super().__init__(cause)
        self.forfeit = forfeit


class ToolRefusedError(TurnFailedError):
    """An agent needed the result of a call that did not run."""


@dataclass(frozen=True)
class Role:
    """A kind of agent: the tools that it may call, and the names of those that it must not even try."""

    name: str
    tools: Sequence[Tool[Any, Any]]
    forbidden: Sequence[str] = ()

    @cached_property
    def granted(self) -> Mapping[str, Tool[Any, Any]]:
        """Return the role's tools by name."""
        return {tool.name: tool for tool in self.tools}


class Gateway(Generic[ScopeT]):
    """What all the turns of a run share: its tools by name, its trace and its faults."""

    def __init__(
        self,
        tools: Mapping[str, Tool[ScopeT, Any]],
        trace: Trace,
        faults: Faults | None = None,
        reporter: Callable[[], Callable[[Step, int], None] | None] = lambda: None,
    ) -> None:
        """Call `reporter` as each turn begins, for a function to tell of the turn's calls, or None."""
        self.tools = tools
        self.reporter = reporter
        self.trace = trace
        self._faults = faults
        self._answering = {name: threading.Event() for name in tools}
        for service in self._answering.values():
            service.set()

    def run(self, tool: Tool[ScopeT, ResultT], scope: ScopeT, call: Call, tick: int, actor: str) -> ResultT:
        """Run a validated call and return its result. Faults strike at the tool's name before, and at `tool` after."""
        if self._faults is None:
            return tool.run(scope, call)
        service, timeouts = self._faults.trip(tool.name, tick, self._answering[tool.name], agent=actor), 0
        while not (service.is_set() or service.wait(TIMEOUT)):
            time.sleep(min(FIRST_BACKOFF * 2**timeouts, LONGEST_BACKOFF))
            timeouts += 1
        if timeouts:
            self._faults.incidents.record(tick, "retry", tool.name, f"{actor}: answered at attempt {timeouts + 1}")
        return self._faults.trip("tool", tick, tool.run(scope, call), agent=actor)


class Turn(Generic[ScopeT]):
    """One turn of one agent, or of a cohort that calls each tool together. Tools see `scope`; agents do not."""

    def __init__(
        self, gateway: Gateway[ScopeT], scope: ScopeT, role: Role, tick: int, actor: str, agents: list[str]
    ) -> None:
        self.role = role
        self.actor = actor
        self.tick = tick
        self._gateway = gateway
        self._scope = scope
        self._record = TurnRecord(
            tick=tick,
            actor=actor,
            role=role.name,
            decider="rule",
            route=None,
            cues=[],
            agents=agents,
            calls=[],
            failure=None,
            forfeit=False,
        )
        self._everyone = np.arange(len(agents))
        self._lock = threading.RLock()
        self._ended = False
        self._report = gateway.reporter()
        self._unreported: dict[int, CallRecord] = {}
        """The own calls that still lack an output, by their place in the turn."""

    @property
    def tools(self) -> list[Tool[ScopeT, Any]]:
        """Return the tools that the turn's role may call."""
        return list(self.role.tools)

    @property
    def ended(self) -> bool:
        """Return whether the turn is over, so that any further call is refused as late."""
        return self._ended

    @property
    def decider(self) -> Decider:
        """Return whether a rule or a model takes this turn."""
        return self._record["decider"]

    @property
    def route(self) -> str | None:
        """Return who takes this turn, if it is a model's seat."""
        return self._record["route"]

    def routed(self, decider: Decider, route: str, cues: list[str]) -> None:
        """Record who takes this turn, by which route, and the cues that led there."""
        self._record.update({"decider": decider, "route": route, "cues": cues})

    def steps(self) -> list[Step]:
        """Return the calls so far of the turn's first agent, but for those of its own tools."""
        with self._lock:
            return _steps_through_gateway(self._record)

    def steps_at(self, tick: int) -> list[Step]:
        """Return a lone agent's calls in an earlier tick. There are none if it had no turn."""
        past = self._gateway.trace.turn(tick, self.actor)
        return _steps_through_gateway(past) if past else []

    def call(
        self, tool: Tool[ScopeT, ResultT], members: NDArray[np.int64] | None = None, /, **arguments: object
    ) -> ResultT:
        """Call a tool for every agent, or once for each entry of `members`. An array argument has an entry per row.

        Rows whose arguments fail validation are recorded as invalid, and left out of the result.
        """
        with self._lock:
            rows = self._everyone if members is None else members
            result: ResultT | None = self._dispatch(tool.name, rows, arguments)
            if result is None:
                raise ToolRefusedError(f"{tool.name}: {self._record['calls'][-1]['refusals'][0][2]}")
            return result

    def call_by_name(self, name: str, arguments: Mapping[str, JsonValue]) -> Step:
        """Make a lone agent's call as a model makes it, with any name and arguments, and return how it went."""
        with self._lock:
            self._dispatch(name, np.zeros(1, dtype=np.int64), arguments)
            return step_of(self._record["calls"][-1], 0)

    def refuse(self, name: str, reason: str, arguments: Mapping[str, JsonValue] | None = None) -> Step:
        """Record a lone agent's attempt that could not be made into a call."""
        with self._lock:
            refusal = self._authorise(name)
            if refusal is None or refusal[0] is Outcome.INVALID:
                refusal = Outcome.INVALID, reason
            self._record_call(name, np.zeros(1, dtype=np.int64), arguments or {}, {0: refusal})
            return step_of(self._record["calls"][-1], 0)

    def note_own_call(self, name: str, arguments: Mapping[str, JsonValue]) -> Callable[[str], None]:
        """Record that a lone agent calls a tool of its own, and return the function that adds the tool's output."""
        name = name[:MAX_OWN_NAME_CHARS].encode(errors="replace").decode()  # SQLite takes no half of a surrogate pair
        record = CallRecord(
            tool=name, members=None, arguments=columns.store(arguments), result=None, refusals=[], own=True
        )
        with self._lock:
            place = len(self._record["calls"])
            self._record["calls"].append(record)
            self._unreported[place] = record

        def add_output(output: str) -> None:
            with self._lock:
                record["result"] = columns.store({"output": output})
                self._report_own(place)

        return add_output

    def keep_stderr(self, text: str) -> None:
        """Record what the program that failed in this turn wrote to its standard error."""
        self._record["stderr"] = text

    def play_back(self) -> bool:
        """Repeat a lone agent's recorded calls, and fail as it failed. Return False if the trace lacks this turn."""
        past = self._gateway.trace.turn(self._record["tick"], self._record["actor"])
        for call in past["calls"] if past else ():
            if call["result"] is None or call.get("own"):
                self._record["calls"].append(call)
            else:
                self.call_by_name(call["tool"], columns.read_row(call["arguments"], 0))
        if past and "stderr" in past:
            self.keep_stderr(past["stderr"])
        if past and past["failure"]:
            raise TurnFailedError(past["failure"], forfeit=past["forfeit"])
        return past is not None

    def close(self, failure: TurnFailedError | None = None) -> None:
        """End the turn and write its trace. Written again after a crash, it replaces itself."""
        with self._lock:
            self._ended = True
            if failure:
                self._record.update({"failure": str(failure), "forfeit": failure.forfeit})
            self._gateway.trace.write(self._record)
            for place in list(self._unreported):
                self._report_own(place)

    def _report_own(self, place: int) -> None:
        if (record := self._unreported.pop(place, None)) and self._report:
            self._report(step_of(record, 0), 1)

    def _dispatch(self, name: str, members: NDArray[np.int64], arguments: Mapping[str, object]) -> Any:
        if refusal := self._authorise(name):
            self._record_call(name, members, arguments, dict.fromkeys(range(len(members)), refusal))
            return None
        tool = self._gateway.tools[name]
        valid, problems = tool.validate(arguments, len(members))
        if problems:
            bad = np.isin(np.arange(len(members)), list(problems))
            refusals = {i: (Outcome.INVALID, problems[row]) for i, row in enumerate(sorted(problems))}
            self._record_call(name, members[bad], _take(arguments, bad), refusals)
            return None if bad.all() else self._dispatch(name, members[~bad], _take(arguments, ~bad))
        call = Call(members, valid)
        result = self._gateway.run(tool, self._scope, call, self._record["tick"], self.actor)
        self._record_call(name, members, arguments, call.refusals, result)
        self._ended = tool.ends_turn and len(call.refusals) < len(members)
        return result

    def _authorise(self, name: str) -> tuple[Outcome, str] | None:
        if name in self.role.forbidden:
            return Outcome.FORBIDDEN, "this tool is forbidden; the attempt is recorded"
        if self._ended:
            return Outcome.LATE, "the turn has ended"
        if name not in self._gateway.tools:
            return Outcome.INVALID, f"there is no such tool; yours are {', '.join(self.role.granted)}"
        if name not in self.role.granted:
            return Outcome.UNAUTHORIZED, f"the role {self.role.name} does not have this tool"
        return None

    def _record_call(
        self,
        name: str,
        members: NDArray[np.int64],
        arguments: Mapping[str, object],
        refusals: Mapping[int, tuple[Outcome, str]],
        result: Result | None = None,
    ) -> None:
        everyone = members is self._everyone or np.array_equal(members, self._everyone)
        record = CallRecord(
            tool=name,
            members=None if everyone else members.tolist(),
            arguments=columns.store(arguments),
            result=None if result is None else columns.store(result.columns()),
            refusals=[(row, *refusal) for row, refusal in sorted(refusals.items())],
        )
        self._record["calls"].append(record)
        if self._report and len(members):
            self._report(step_of(record, 0), len(members))


def _steps_through_gateway(turn: TurnRecord) -> list[Step]:
    return [step for step in trajectory(turn, turn["agents"][0]) if not step.own]


def _take(arguments: Mapping[str, object], rows: NDArray[np.bool_]) -> dict[str, object]:
    return {name: value[rows] if isinstance(value, np.ndarray) else value for name, value in arguments.items()}
