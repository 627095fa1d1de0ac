"""How far a run has come, and the way that each tick took."""

import json
from collections import Counter
from typing import NamedTuple

from ...checkpoints.runfile import RunFile
from ..approvals import Approvals, Decision, Question
from .summary import RunSummary


class RecordedVisit(NamedTuple):
    """One run of a node: for whom, if it ran side by side with others, when it began, and how long it took."""

    node: str
    actor: str | None
    began: float
    seconds: float


def answer_not_acted_on(file: RunFile, run: RunSummary) -> tuple[Question, Decision] | None:
    """Return the question at which the run paused, with its answer, if no process has taken the run up since."""
    if run.status != "interrupted" or file.fact("state") in ("running", "interrupt"):
        return None
    return next(((asked, answer) for asked, answer in Approvals(file).decided()[-1:] if asked.tick > run.ticks), None)


def why_halted(file: RunFile) -> str:
    """Return, as a sentence, why a run that is neither finished nor waiting has no process."""
    if error := file.fact("error"):
        return str(error)
    match file.fact("state"), file.rows("select kind, point, remedy from incidents order by id desc limit 1"):
        case "running", [("fault", point, "resume")]:
            return f"An injected fault ended its process at {point}."
        case "running", _:
            return "Its process ended without an error: it was killed, or the machine stopped."
        case "interrupt", _:
            return "It was stopped with Ctrl-C."
    return "It was paused, and has not been resumed."


def visits(file: RunFile, tick: int) -> list[RecordedVisit]:
    """Return the nodes that a committed tick visited."""
    rows = file.rows("select path from ticks where tick = ? and path is not null", [tick])
    return [RecordedVisit(*visit[:4]) for (visits,) in rows for visit in json.loads(visits)]


def retries(file: RunFile, tick: int) -> Counter[str]:
    """Return the number of retries in a tick: by node, by tool, or under `request` for a model."""
    query = "select point, count(*) from incidents where tick = ? and kind = 'retry' group by 1"
    return Counter(dict(file.rows(query, [tick])))
