"""Compares a run that was killed and resumed with the clean runs."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...runtime.settings.refusals import shorten
from .differences import ABSENT, Difference, change, differences
from .events import (
    IMPORT,
    OBSERVE,
    Asked,
    Called,
    Event,
    Failed,
    Finished,
    Killed,
    Observed,
    Point,
    Recorded,
    Request,
    Returned,
    Stopped,
    Task,
    Wrote,
    of_kind,
    recording_after,
)
from .faults import Fault, Problem
from .guards import is_guarded_by
from .secrets import HIDDEN, is_secret_name

_MOST_VALUE_CHARS = 2_000


@dataclass(frozen=True)
class History:
    """All that happened in one run of the app, in one life or in two."""

    events: Sequence[Event]
    given: Sequence[Recorded] = ()
    """The recording that it was played from."""

    @cached_property
    def recording(self) -> list[Recorded]:
        """The calls that its numbers refer to."""
        return recording_after(self.given, self.events)

    @cached_property
    def calls(self) -> dict[int, list[Called]]:
        """Each time that the graph made a call, by the call's number."""
        calls = defaultdict(list)
        for call in (call for call in of_kind(Called, self.events) if call.request.task not in (IMPORT, OBSERVE)):
            calls[call.number].append(call)
        return dict(calls)

    @cached_property
    def effects(self) -> list[Request]:
        """Each effect that it had, once."""
        made = [calls[0].request for number, calls in self.calls.items() if self.recording[number].took_effect]
        return [request for request in made if request.role in ("effect", "idempotent")]

    @cached_property
    def ending(self) -> Finished | Failed | Stopped:
        """How its last life ended."""
        return next(event for event in self.events[::-1] if isinstance(event, Finished | Failed | Stopped))

    @cached_property
    def results(self) -> dict[str, Any]:
        """What each task returned, by its key."""
        return {event.task.key: event.value for event in of_kind(Returned, self.events)}

    @cached_property
    def kill(self) -> int:
        """The place of the kill among the events. If there was none, it is past their end."""
        return next((i for i, event in enumerate(self.events) if isinstance(event, Killed)), len(self.events))

    @property
    def killed_task(self) -> Task:
        """The task at whose point it was killed."""
        return of_kind(Point, self.events[: self.kill])[-1].task


@dataclass
class Verdict:
    """What came of one run."""

    problems: list[Problem] = field(default_factory=list)
    model_calls: list[Request] = field(default_factory=list)
    """Those that were made again."""
    unjudged: list[tuple[Request, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Judge:
    """Knows the clean runs, of which the first made its calls for real."""

    cleans: Sequence[History]
    is_live: bool
    saves_at_exit: bool

    @cached_property
    def finished(self) -> list[tuple[History, Finished]]:
        """The clean runs that came to their end."""
        return [(clean, clean.ending) for clean in self.cleans if isinstance(clean.ending, Finished)]

    @property
    def _complete(self) -> list[History]:
        return [clean for clean, _ in self.finished]

    @property
    def has_one_way(self) -> bool:
        """Whether the clean runs make the same calls. If chance decides them, no call can be called lost or new."""
        return len(self.finished) == len(self.cleans)

    def of_first_run(self) -> Verdict:
        """Return what was repeated without any kill, after an interrupt or on a retry."""
        verdict, first = Verdict(), self.cleans[0]
        self._add_repeats(verdict, first, Counter())
        if isinstance(first.ending, Stopped):
            verdict.unjudged.append((first.ending.request, "cannot be replayed, and would have been made twice"))
        return verdict

    def of_kill(self, run: History) -> Verdict:
        """Return what the kill in this run added to that."""
        verdict = Verdict()
        usual = Counter(_site(call.request) for calls in self.cleans[0].calls.values() for call in calls[1:])
        self._add_repeats(verdict, run, usual)
        consequences: list[Problem] = []
        match run.ending:
            case Failed() if not self._is_a_new_question(run):
                fault = Fault.HANGS if run.ending.hung else Fault.RAISES
                consequences = [Problem(fault, run.ending.task, run.ending.stack, "the resume", run.ending.error)]
            case Failed(task=task, stack=stack) if self.has_one_way:
                detail = "It asks a question that the clean run did not."
                consequences = [Problem(Fault.OTHER_STATE, task, stack, "an interrupt", detail)]
            case Stopped(request) if request.role in ("effect", "idempotent") and self._can_judge(request):
                detail = "The clean run made no such call, so it was stopped."
                consequences = [Problem(Fault.OTHER_REQUEST, request.task, request.stack, str(request), detail)]
            case Stopped(request):
                verdict.unjudged.append((request, "was never recorded, and so was stopped"))
            case Finished() as end:
                repeated = {problem.stack for problem in verdict.problems}
                consequences = self._consequences(run, end, repeated)
        verdict.problems += consequences
        return verdict

    def _consequences(self, run: History, end: Finished, repeated: set[Any]) -> list[Problem]:
        """One fault has many effects further on, so only the most telling sort of difference is returned."""
        files = list(self._file_problems(run, end))
        repeats = [problem for problem in files if problem.fault is Fault.LOCAL_WRITE]
        if not self.has_one_way:
            return repeats
        if lost := [*self._lost_answers(run), *self._lost_effects(run)]:
            return repeats + lost
        if repeats or (self.is_live and repeated):
            return repeats
        requests = (problem for problem in self._other_requests(run) if problem.stack not in repeated)
        return [*requests, *files, *self._other_state(run, end), *self._other_observation(run)][:1]

    def _can_judge(self, request: Request) -> bool:
        return self.has_one_way and request.channel != "connection"

    def _is_a_new_question(self, run: History) -> bool:
        return any(question.number is None for question in of_kind(Asked, run.events))

    def _add_repeats(self, verdict: Verdict, run: History, usual: Counter[Any]) -> None:
        for number, (first, *later) in run.calls.items():
            for call in later if run.recording[number].took_effect else ():
                request = call.request
                usual[_site(request)] -= 1
                if usual[_site(request)] >= 0 or request.role == "read" or request.channel == "connection":
                    continue
                if request.role == "model":
                    verdict.model_calls.append(request)
                elif _is_harmless(first, call):
                    continue
                elif not self.is_live and (read := _guard_of(run, call)):
                    reason = f"follows a check, {read}, whose answer after the call was never recorded"
                    verdict.unjudged.append((request, reason))
                else:
                    verdict.problems.append(_repeat(run, first, call))

    def _lost_effects(self, run: History) -> Iterator[Problem]:
        always = Counter(map(_site, self.cleans[0].effects))
        for clean, _ in self.finished:
            always &= Counter(map(_site, clean.effects))
        missing = always - Counter(map(_site, run.effects))
        made = {number for number in run.calls if not self.is_live}
        for number, (call, *_) in list(self.cleans[0].calls.items())[::-1]:
            if missing[_site(call.request)] and number not in made:
                detail = "The clean run made this call, and the resumed run never did."
                yield Problem(Fault.LOST_EFFECT, call.request.task, call.request.stack, str(call.request), detail)

    def _lost_answers(self, run: History) -> Iterator[Problem]:
        """An answer that was not yet saved is given again under the same id, as any caller would have to."""
        before, after = of_kind(Asked, run.events[: run.kill]), of_kind(Asked, run.events[run.kill :])
        acted = {event.task for event in of_kind(Returned, run.events[: run.kill])}
        seen = {each.number: each.id for each in before}
        for question in after:
            if question.number in seen:
                is_forgotten = self.saves_at_exit and question.task in acted
                if is_forgotten or seen[question.number] != question.id:
                    detail = "The question is asked again, after it had been answered."
                    yield Problem(Fault.ASKED_AGAIN, question.task, question.stack, _answer_to(question), detail)
            seen[question.number] = question.id
        always = set.intersection(
            *({each.number for each in of_kind(Asked, clean.events)} for clean, _ in self.finished)
        )
        for question in of_kind(Asked, self.cleans[0].events):
            if question.number in always - seen.keys():
                detail = "The clean run asked this, and the resumed run never did."
                yield Problem(Fault.NOT_ASKED, question.task, question.stack, _answer_to(question), detail)

    def _other_requests(self, run: History) -> Iterator[Problem]:
        for call in () if self.is_live else of_kind(Called, run.events[run.kill :]):
            cleans = [each.content for clean in self.cleans for each in clean.calls.get(call.number, ())]
            for difference in differences(cleans, call.content):
                detail = f"It is not the recorded request: {_described(difference)} It was not sent."
                yield Problem(Fault.OTHER_REQUEST, call.request.task, call.request.stack, str(call.request), detail)

    def _other_state(self, run: History, end: Finished) -> Iterator[Problem]:
        for difference in differences([finished.state for _, finished in self.finished], end.state):
            yield Problem(Fault.OTHER_STATE, self._first_to_differ(run), (), "the final state", _described(difference))

    def _other_observation(self, run: History) -> Iterator[Problem]:
        *cleans, got = ([each.value for each in of_kind(Observed, one.events)] for one in (*self._complete, run))
        if not got:
            return
        ends = [each[-1] for each in cleans]
        if self.is_live and any(each != ends[0] for each in ends):  # the sandbox keeps what every run has added
            found = differences([change(*each) for each in cleans], change(*got), ordered=False)
        else:
            found = differences(ends, got[-1], ordered=False)
        for difference in found:
            yield Problem(Fault.OTHER_DATA, self._first_to_differ(run), (), "what is observed", _described(difference))

    def _file_problems(self, run: History, end: Finished) -> Iterator[Problem]:
        before, after = of_kind(Wrote, run.events[: run.kill]), of_kind(Wrote, run.events[run.kill :])
        for difference in differences([finished.files for _, finished in self.finished], end.files, ordered=False):
            done = {wrote.task.key for wrote in before if _concerns(wrote, difference)}
            again = [w for w in after if _concerns(w, difference) and w.task.key in done - {IMPORT.key}]
            clean = [w for w in of_kind(Wrote, self.cleans[0].events) if _concerns(w, difference)]
            file, *within = difference.path or ["the written files"]
            detail = _described(difference._replace(path=(Path(str(file)).name, *within)))
            if again and difference.growth >= 0:
                yield Problem(Fault.LOCAL_WRITE, again[0].task, again[0].stack, str(again[0]), detail)
            elif clean and difference.growth < 0:
                made = {(wrote.task, wrote.stack) for wrote in (*before, *after)}
                wrote = next((each for each in clean if (each.task, each.stack) not in made), clean[-1])
                yield Problem(Fault.LOST_EFFECT, wrote.task, wrote.stack, str(wrote), detail)
            else:
                yield Problem(Fault.OTHER_DATA, self._first_to_differ(run), (), "a file that it writes", detail)

    def _first_to_differ(self, run: History) -> Task:
        """Return the first resumed task whose result is not the clean one, or that chose another way."""
        previous = run.killed_task
        for event in of_kind(Returned, run.events[run.kill :]):
            cleans = [clean.results[event.task.key] for clean in self.cleans if event.task.key in clean.results]
            if not cleans:
                return previous
            if any(differences(cleans, event.value)):
                return event.task
            previous = event.task
        return run.killed_task


def _site(request: Request) -> tuple[object, ...]:
    return request.task.path, request.method, request.stack


def _is_harmless(first: Called, again: Called) -> bool:
    if again.request.role == "idempotent" and first.content["url"] == again.content["url"]:
        return True
    return first.key is not None and first.key == again.key


def _guard_of(run: History, call: Called) -> Request | None:
    """Return the read, of the same attempt, by which the task decided to make this call."""
    earlier = run.events[: next(i for i, event in enumerate(run.events) if event is call)]
    for event in earlier[::-1]:
        if isinstance(event, Point) and (event.when, event.what, event.task) == ("before", "node", call.request.task):
            break
        if not isinstance(event, Called) or (event.request.role, event.request.task) != ("read", call.request.task):
            continue
        if is_guarded_by(call.request, replace(run.recording[event.number], request=event.request)):
            return event.request
    return None


def _repeat(run: History, first: Called, again: Called) -> Problem:
    start, end = (next(i for i, event in enumerate(run.events) if event is call) for call in (first, again))
    if start < run.kill < end:
        fault, detail = Fault.NO_KEY, "It was made before the kill, and again after the resume."
    elif of_kind(Asked, run.events[start:end]):
        fault, detail = Fault.BEFORE_INTERRUPT, "It was made before the interrupt, and again after the answer."
    elif (reply := run.recording[first.number].reply) and reply.error:
        fault, detail = Fault.RETRIED, "It got no response, though it may have happened, and the app sent it again."
    else:
        fault, detail = Fault.RETRIED, "It was made, the node raised an error, and the retry made it again."
    if first.key and again.key:
        fault, detail = Fault.CHANGING_KEY, f"{detail} Its idempotency key had changed."
    elif again.request.channel != "http" and fault is not Fault.BEFORE_INTERRUPT:
        fault = Fault.UNKEYED_PROGRAM
    return Problem(fault, again.request.task, again.request.stack, str(again.request), detail)


def _concerns(wrote: Wrote, difference: Difference) -> bool:
    """A difference with no path is in the number of files, as when each has a random name."""
    if not difference.path:
        return wrote.file not in difference.clean.keys() & difference.got.keys()
    return difference.path[0] == wrote.file and (not wrote.table or difference.path[1:2] in ((), (wrote.table,)))


def _answer_to(question: Asked) -> str:
    return f"the answer to {_shown(question.value)}"


def _described(difference: Difference) -> str:
    place = ".".join(map(str, difference.path)) or "it"
    if difference.growth and ABSENT not in (difference.clean, difference.got):
        return f"`{place}` has {len(difference.got):,} items, and {len(difference.clean):,} in the clean run."
    is_secret = any(map(is_secret_name, difference.path))
    got, clean = (HIDDEN if is_secret else _shown(each) for each in (difference.got, difference.clean))
    return f"`{place}` is {got}, and {clean} in the clean run."


def _shown(value: Any) -> str:
    """It is cut short only once its secrets have been replaced."""
    return "absent" if value == ABSENT else shorten(json.dumps(value, ensure_ascii=False), _MOST_VALUE_CHARS)
