"""What happened when: a run's events, answers and incidents, in words and on one axis of ticks."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..runtime.approvals import Approvals, Decision, Question
from ..runtime.reports.summary import FINISHED
from .additions import Lane
from .formats import verdict, words

if TYPE_CHECKING:
    from .open_run import OpenRun

MAX_STRETCHES = 300
"""A whole run is told in at most so many stretches of ticks, each with one line for each kind of event."""

APPROVAL = Lane("Approval", "good", "hexagon", "--good")
VIOLATION = Lane("Violation", "", "x", "--bad")
FAILURE = Lane("Failure", "bad", "x", "--bad")
FAULT = Lane("Fault", "bad", "star", "--bad")
RECOVERY = Lane("Recovery", "", "triangle-up", "--series-2")


class EventLine(NamedTuple):
    """One thing that happened, in words."""

    tick: int
    lane: Lane
    text: str
    agent: str | None = None
    more: int = 0
    """Others of its kind that it stands for."""


def events_of_run(run: "OpenRun") -> list[EventLine]:
    """Return the first event of each kind in each stretch of ticks, in order, each with a count of the others."""
    events = run.file.rows(
        """select min(tick), kind, data, count(*) - 1 from events where kind not in (select value from json_each(?))
        group by tick / ?, kind order by 1, number""",
        [json.dumps(_minor_kinds(run)), _stretch(run)],
    )
    incidents = run.file.rows(
        f"""select min(tick), kind, point, detail, count(*) - 1 from {_incidents(run)}
        group by tick / ?, kind order by id""",
        [_stretch(run)],
    )
    answers = merged(run, _answers(run))
    found = [*answers, *(_event(run, *row) for row in events), *(_incident(*row) for row in incidents)]
    return sorted(found, key=lambda line: line.tick)


def events_of_tick(run: "OpenRun", tick: int) -> list[EventLine]:
    """Return all that happened in a tick: answers, incidents, and then events, with the minor ones last."""
    answers, minor = [line for line in _answers(run) if line.tick == tick], _minor_kinds(run)
    query = f"select tick, kind, point, detail from {_incidents(run)} where tick = ? order by id"
    incidents = [_incident(*row) for row in run.file.rows(query, [tick])]
    events = run.file.rows("select tick, kind, data from events where tick = ? order by number", [tick])
    return [*answers, *incidents, *(_event(run, *row) for row in sorted(events, key=lambda row: row[1] in minor))]


def merged(run: "OpenRun", lines: Iterable[EventLine]) -> list[EventLine]:
    """Keep the first of the lines in each stretch of a run's ticks, and count the others in its `more`."""
    kept: dict[int, EventLine] = {}
    for line in lines:
        first = kept.get(stretch := line.tick // _stretch(run))
        kept[stretch] = first._replace(more=first.more + 1 + line.more) if first else line
    return sorted(kept.values(), key=lambda line: line.tick)


def lanes_of(run: "OpenRun") -> list[Lane]:
    """Return the lanes that a run's workflow and the viewer define, in the order in which a chart shows them."""
    own = (lane for part in run.pages for lane in part.lanes.values())
    return list(dict.fromkeys([*own, APPROVAL, VIOLATION, FAILURE, FAULT, RECOVERY]))


def listed(fields: Mapping[str, Any]) -> str:
    """Return the fields that have a value, as in "limit 2, spent so far 1.5"."""
    return ", ".join(f"{words(key)} {value}" for key, value in fields.items() if value is not None)


def _stretch(run: "OpenRun") -> int:
    return run.summary.ticks // MAX_STRETCHES + 1


def _minor_kinds(run: "OpenRun") -> list[str]:
    return [kind for part in run.pages for kind, lane in part.lanes.items() if not lane.in_overview]


def _answers(run: "OpenRun") -> list[EventLine]:
    decided = Approvals(run.file).decided()
    return [EventLine(asked.tick, APPROVAL, _answer_in_words(asked, answer)) for asked, answer in decided]


def _answer_in_words(asked: Question, answer: Decision) -> str:
    edits = f" Changed: {listed(answer.edits)}." if answer.edits else ""
    note = f" Note: “{answer.note}”" if answer.note else ""
    return f"{verdict(answer).capitalize()} by {answer.by}: {asked.summary}{edits}{note}"


def _incidents(run: "OpenRun") -> str:
    """Return SQL for the incidents but resumes after an approval. One after the last tick is shown at that tick."""
    last = run.summary.ticks if run.summary.status in FINISHED else sys.maxsize
    return f"(select id, min(tick, {last}) as tick, kind, point, detail from incidents where detail != 'after pause')"


def _incident(tick: int, kind: str, point: str, detail: str, more: int = 0) -> EventLine:
    text = f"{words(kind).capitalize()} at {point}: {detail}"
    return EventLine(tick, FAULT if kind == "fault" else RECOVERY, text, None, more)


def _event(run: "OpenRun", tick: int, kind: str, stored: str, more: int = 0) -> EventLine:
    data = json.loads(stored)
    agent = data["agent"] if isinstance(data.get("agent"), str) else None
    if kind == "turn_failed":
        return EventLine(tick, FAILURE, f"Turn failed: {data.get('cause')}", agent, more)
    title = words(kind).capitalize()
    lane = next((part.lanes[kind] for part in run.pages if kind in part.lanes), Lane(title))
    text = next(filter(None, (part.describe(kind, data) for part in run.pages)), None)
    if text is None:
        text = listed(data | {"agent": None} if agent else data)
        text = text if lane.title == title else f"{title}: {text}"
    return EventLine(tick, lane, text, agent, more)
