"""Tells a run as a list of moments, with those marked that a problem is about."""

import json
from collections.abc import Sequence

from .events import OBSERVE, Asked, Called, Event, Failed, Finished, Killed, Point, Stopped, Wrote
from .faults import Problem
from .judge import History
from .report import Moment

MOST_MOMENTS = 300


def timeline(run: History, problems: Sequence[Problem] = ()) -> list[Moment]:
    """Return the run's moments. Of a long run, they are those around its kill."""
    moments: list[Moment] = []
    seen: set[object] = set()
    for index, event in enumerate(run.events):
        if moment := _moment(event):
            identity = event.number if isinstance(event, Called) else (event if isinstance(event, Wrote) else None)
            is_again = identity is not None and identity in seen
            seen.add(identity)
            for problem in (problem for problem in problems if _is_about(problem, event)):
                if is_again if problem.fault.kind == "repeated" else index > run.kill:
                    moment.mark = problem.fault.kind
            if is_again and isinstance(event, Called) and event.request.role == "model":
                moment.mark = "cost"
            moments.append(moment)
    kill = next((index for index, moment in enumerate(moments) if moment.what == "kill"), 0)
    start = max(min(kill - MOST_MOMENTS // 3, len(moments) - MOST_MOMENTS), 0)
    return [*_cut(start), *moments[start : start + MOST_MOMENTS], *_cut(len(moments) - start - MOST_MOMENTS)]


def lost_moments(clean: History, run: History, problems: Sequence[Problem]) -> list[int]:
    """Return the places in the clean run's timeline of what another run has lost."""
    lost = [problem for problem in problems if problem.fault.kind == "lost"]
    told = [event for event in clean.events if _moment(event)][:MOST_MOMENTS]
    return [
        index
        for index, event in enumerate(told)
        if any(_is_about(problem, event) for problem in lost)
        and not (isinstance(event, Called) and run.given and event.number in run.calls)
    ]


def _is_about(problem: Problem, event: Event) -> bool:
    match event:
        case Called(request=request) | Stopped(request=request):
            return (request.task.path, request.stack) == (problem.task.path, problem.stack)
        case Wrote() | Asked() | Failed():
            return (event.task.path, event.stack) == (problem.task.path, problem.stack)
        case Point():
            return event.what == "node" and event.task == problem.task and not problem.stack
    return False


def _moment(event: Event) -> Moment | None:
    match event:
        case Point(when="before", what="node", task=task) if task.node != "__start__":
            return Moment(what="node", node=task.path, text=task.path)
        case Point(when="after", what="result", task=task) if task.node != "__start__":
            return Moment(what="saved", node=task.path, text=f"the result of {task.path} is saved")
        case Called(request=request) if request.task != OBSERVE:
            key = ", with an idempotency key" if event.key else ""
            return Moment(what="call", node=request.task.path, text=f"{request}{key}")
        case Wrote(task=task):
            return Moment(what="write", node=task.path, text=str(event))
        case Asked(task=task, value=value, number=number):
            answer = "there is no answer" if number is None else f"is given answer {number + 1}"
            return Moment(
                what="question", node=task.path, text=f"asks {json.dumps(value, ensure_ascii=False)}, and {answer}"
            )
        case Killed():
            return Moment(what="kill", text="SIGKILL, and a new process resumes")
        case Stopped(request=request):
            return Moment(what="end", node=request.task.path, text=f"stopped before: {request}")
        case Failed(task=task, error=error):
            return Moment(what="end", node=task.path, text=f"failed: {error}")
        case Finished():
            return Moment(what="end", text="the graph has ended")
    return None


def _cut(count: int) -> list[Moment]:
    return [Moment(what="cut", text=f"{count:,} more")] if count > 0 else []
