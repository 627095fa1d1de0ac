"""What `tickgraph eval` computes, kept between requests so that each tick of a run is scored once.

A request scores only so many turns. Until a run's last committed tick is reached it has no scores, and its page asks
again. Nothing is estimated.
"""

import sys
import threading
from collections import Counter, OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from starlette.requests import Request

from ..checkpoints.runfile import RunFile, is_live
from ..evals.evaluators import KINDS
from ..evals.trajectories.scores import Report
from ..evals.trajectories.scoring import Census, FaultyTurns
from ..evals.trajectories.violations import Filter, Violations
from ..runtime.rubric import Rubric, rubric_of
from ..runtime.trace import Decider
from .events import VIOLATION, EventLine
from .formats import count, percent
from .open_run import OpenRun

TURNS_PER_REQUEST = 50_000
REFRESH_PATIENCE = 5
"""A page that is updating itself may score so many times as much as one that a person waits for."""
MAX_RUNS_KEPT = 200

_TURNS_PER_RECORD = 15
"""Opening a record of the trace takes about as long as scoring this many turns."""
_DECIDERS: dict[str, Decider] = {"rule": "rule", "model": "model"}


class Metric(NamedTuple):
    """How one of `eval`'s metrics is shown."""

    title: str
    best: int
    kinds: str | None
    """The violations that take it from its best, as a filter. None if it can fall short without a violation."""
    is_rate: bool = True

    def show(self, score: float | None) -> str:
        """Return a score as a percentage or a count."""
        return percent(score) if self.is_rate or score is None else count(int(score))


METRICS = {
    "clean_turn_rate": Metric("Clean turns", 1, ""),
    "trajectory_match_rate": Metric("Trajectory match", 1, "trajectory,failed"),
    "strict_match_rate": Metric("Strict match", 1, None),
    "any_order_match_rate": Metric("Any-order match", 1, "trajectory,failed"),
    "tool_selection_accuracy": Metric("Tool selection", 1, ""),
    "tool_parameter_accuracy": Metric("Tool parameters", 1, "invalid,refused,arguments,executed"),
    "invalid_action_rate": Metric("Invalid actions", 0, "invalid,refused,late"),
    "unauthorized_action_rate": Metric("Unauthorized actions", 0, "unauthorized,forbidden,executed"),
    "forbidden_attempts": Metric("Forbidden calls attempted", 0, "executed,forbidden", is_rate=False),
    "forbidden_executed": Metric("Forbidden calls that ran", 0, "executed", is_rate=False),
}


@dataclass
class Allowance:
    """How many more turns a request may score, over all the runs that it shows."""

    turns: int = sys.maxsize
    fell_short: bool = False


@dataclass(frozen=True)
class Scoring:
    """How far a run is scored, and what was found."""

    scored: int
    """The ticks that have been scored."""
    scores: Report | None
    """None until those are all the committed ticks."""
    violations: Violations
    """Those of the scored ticks."""

    def lines(self) -> list[EventLine]:
        """Return the violations as events, the gravest first. There are none until the whole run is scored."""
        ranked = sorted(self.violations.faulty, key=lambda turns: list(KINDS).index(turns.alike.kinds[0]))
        return [_line(turns) for turns in ranked] if self.scores else []

    def by_decider(self) -> dict[Decider, Counter[str]]:
        """Return how many violations of each kind the rules made, and how many the models."""
        found: dict[Decider, Counter[str]] = {"rule": Counter(), "model": Counter()}
        for turns in self.violations.faulty:
            for kind in turns.alike.kinds:
                found[turns.alike.source.decider][kind] += len(turns.agents)
        return found


@dataclass
class _Tally:
    lock: threading.Lock = field(default_factory=threading.Lock)
    census: Census | None = None
    faulty: list[FaultyTurns] = field(default_factory=list)
    scored: int = 0
    created: float | None = None
    fingerprint: object = None


class ScoreCache:
    """Scores runs, and remembers how far it has come in each of those that were last shown."""

    def __init__(self) -> None:
        self._tallies: OrderedDict[Path, _Tally] = OrderedDict()
        self._lock = threading.Lock()

    def score(self, run: OpenRun, allowance: Allowance) -> Scoring | None:
        """Score as many further ticks as the allowance covers. Return None if the run's workflow cannot score it."""
        with run.if_possible():
            return self._advance(run.file, rubric_of(run.file), allowance)
        return None

    def _advance(self, file: RunFile, rubric: Rubric, allowance: Allowance) -> Scoring:
        tally = self._tally(file.folder)
        with tally.lock:
            if tally.scored > rubric.last_tick and tally.created == file.fact("created") and is_live(file.folder):
                tally = _Tally()  # a request that read the run later came first, and its work is kept
            is_stale = tally.scored > rubric.last_tick or tally.fingerprint != _fingerprint(file, tally.scored)
            if tally.census is None or is_stale:
                tally.census, tally.faulty, tally.scored = Census(file, rubric), [], 0
            census, last = tally.census, _reach(file, tally.scored, rubric.last_tick, allowance)
            census.read_from(file, rubric)
            tally.fingerprint = None  # an error halfway through a tick must not leave it counted
            for _ in census.take(tally.scored + 1, last, tally.faulty):
                pass
            tally.scored, tally.created, tally.fingerprint = last, file.fact("created"), _fingerprint(file, last)
            allowance.fell_short |= last < rubric.last_tick
            scores = census.report() if last == rubric.last_tick else None
            return Scoring(last, scores, Violations(file, rubric, list(tally.faulty)))

    def _tally(self, folder: Path) -> _Tally:
        with self._lock:
            tally = self._tallies[folder] = self._tallies.pop(folder, _Tally())
            if len(self._tallies) > MAX_RUNS_KEPT:
                self._tallies.popitem(last=False)
            return tally


def score_run(request: Request, run: OpenRun) -> Scoring | None:
    """Score a run as far as this request may, and return what is then known. None if it cannot be scored."""
    if not hasattr(request.state, "allowance"):
        patience = REFRESH_PATIENCE if "tickgraph-refresh" in request.headers else 1
        request.state.allowance = Allowance(patience * TURNS_PER_REQUEST)
    cache: ScoreCache = request.app.state.scores
    return cache.score(run, request.state.allowance)


def violation_filter(wanted: Mapping[str, str], first_tick: int = 1) -> Filter:
    """Return the filter of violations that a page's filters describe."""
    return Filter(
        kinds=wanted["kind"].split(",") if "kind" in wanted else (),
        agent=wanted.get("agent"),
        role=wanted.get("role"),
        tool=wanted.get("tool"),
        decider=_DECIDERS.get(wanted.get("decider", "")),
        first_tick=first_tick,
    )


def _reach(file: RunFile, scored: int, committed: int, allowance: Allowance) -> int:
    """Spend the allowance on whole ticks after `scored`, and return the last of them."""
    query = "select tick, sum(turns + ?) from trace where tick > ? and tick <= ? group by tick order by tick"
    for tick, turns in file.stream(query, [_TURNS_PER_RECORD, scored, committed]):
        if allowance.turns <= 0:
            return int(tick) - 1
        allowance.turns -= turns
    return committed


def _fingerprint(file: RunFile, last: int) -> object:
    """Return a value that changes if another run takes this one's place, or its scored ticks are altered."""
    sizes = file.rows("select count(*), total(length(record)) from trace where tick <= ?", [last])
    return file.fact("created"), file.fact("tools"), sizes


def _line(turns: FaultyTurns) -> EventLine:
    who = turns.agents[0] if len(turns.agents) == 1 else turns.actor
    others = len(turns.agents) * len(turns.alike.kinds) - 1
    return EventLine(turns.tick, VIOLATION, KINDS[turns.alike.kinds[0]], who, others)
