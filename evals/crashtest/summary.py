"""Turns the verdicts on all the kills into findings, one for each cause, and says what was and was not watched."""

import linecache
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...runtime.reports.text import counted
from .events import Described, Killed, Line, Request, Wrote, of_kind
from .faults import Problem
from .inside import landlock
from .judge import History, Judge, Verdict
from .points import Kill
from .report import Finding, KillResult, Outcome, Remark
from .timelines import lost_moments, timeline

_KINDS = ("stuck", "repeated", "lost", "diverged")
_MOST_LINES = 3
_IN_MEMORY = "The graph's InMemoryStore dies with its process; give it one that lasts, or none. "


class Trial(NamedTuple):
    """A kill, its run, and the verdict on it."""

    kill: Kill
    run: History
    verdict: Verdict

    @property
    def was_killed(self) -> bool:
        """Whether the run came to its point."""
        return bool(of_kind(Killed, self.run.events))


@dataclass
class Summary:
    """All the evidence."""

    judge: Judge
    trials: Sequence[Trial]
    described: Described
    command: Callable[[str | None], str]
    """Returns the command that repeats the kill of a name, or the clean run alone."""

    def __post_init__(self) -> None:
        self.first = self.judge.of_first_run()
        prompt = [trial for trial in self.trials if not trial.kill.slow_from]
        self.causes = _causes([*self.first.problems, *(p for trial in prompt for p in trial.verdict.problems)])
        lagging = _causes(p for trial in self.trials if trial.kill.slow_from for p in trial.verdict.problems)
        self.racing = {cause: problem for cause, problem in lagging.items() if cause not in self.causes}

    def findings(self, *, races: bool = False) -> list[Finding]:
        """Return the findings, or else what only a lagging checkpointer shows."""
        return [self._finding(problem) for problem in (self.racing if races else self.causes).values()]

    def kills(self) -> list[KillResult]:
        """Return what came of each kill."""
        results, places = [], {cause: index for index, cause in enumerate(self.causes)}
        for trial in self.trials:
            problems = trial.verdict.problems
            results.append(
                KillResult(
                    name=trial.kill.name,
                    where=str(trial.kill),
                    path=trial.kill.point.task.path,
                    outcome=self._outcome(trial),
                    findings=sorted({places[each.cause] for each in problems if each.cause in places}),
                    timeline=timeline(trial.run, problems),
                    lost=lost_moments(self.judge.cleans[0], trial.run, problems),
                )
            )
        return results

    def costs(self) -> list[Remark]:
        """Return the model calls that were made again."""
        without_a_kill = {(each.task.path, each.stack) for each in self.first.model_calls}
        kills = Counter(site for t in self.trials for site in {(r.task.path, r.stack) for r in t.verdict.model_calls})
        again = [*self.first.model_calls, *(request for trial in self.trials for request in trial.verdict.model_calls)]

        def reason(request: Request) -> str:
            site = request.task.path, request.stack
            when = "even without a kill" if site in without_a_kill else f"after {counted(kills[site], 'kill')}"
            return f"is a model call that is made again {when}"

        return _remarks((request, reason(request)) for request in again)

    def unjudged(self) -> list[Remark]:
        """Return the calls of which replay cannot tell whether they are a fault."""
        return _remarks([*self.first.unjudged, *(each for trial in self.trials for each in trial.verdict.unjudged)])

    def watched(self, has_observer: bool) -> list[str]:
        """Return what was seen and compared."""
        clean = self.judge.cleans[0]
        requests = [calls[0].request for calls in clean.calls.values() if calls[0].request.channel != "connection"]
        kinds = Counter("effect" if each.role == "idempotent" else each.role for each in requests)
        files = {wrote.file for wrote in of_kind(Wrote, clean.events)}
        counts = [
            counted(kinds["effect"], "effect"),
            counted(kinds["read"], "read"),
            counted(kinds["model"], "model call"),
        ]
        seen = f"{', '.join(counts)}, {counted(len(files), 'written file')}, the answers and the final state"
        posts = dict.fromkeys(str(each) for each in requests if each.role == "read" and each.method != "GET")
        return [
            f"{seen}{', with what is observed' if has_observer else ''}.",
            *([f"These were taken for reads: {', '.join(list(posts)[:5])}."] if posts else []),
        ]

    def not_watched(self) -> list[str]:
        """Return what a pass says nothing about."""
        connections = [
            c[0].request for c in self.judge.cleans[0].calls.values() if c[0].request.channel == "connection"
        ]
        unreached = sum(not trial.was_killed for trial in self.trials)
        confined = not self.judge.is_live and landlock.is_available()
        varies = bool(self.trials) and not self.judge.has_one_way
        lines = {
            "Other inputs and answers, and a second crash.": True,
            "Whether services honour the keys, and what they would answer a second time.": not self.judge.is_live,
            "What compiled libraries do outside Python, which this system could not stop.": not confined,
            f"What passes through these: {', '.join(dict.fromkeys(map(str, connections)))}.": bool(connections),
            "Lost effects and the final state, since clean runs differ in their calls.": varies,
            f"{counted(unreached, 'point')} that a later run did not come to.": bool(unreached),
        }
        return [line for line, applies in lines.items() if applies]

    def _outcome(self, trial: Trial) -> Outcome:
        if not trial.was_killed:
            return "unreached"
        if problems := trial.verdict.problems:
            return "raced" if all(each.cause in self.racing for each in problems) else "failed"
        return "unjudged" if trial.verdict.unjudged else "passed"

    def _finding(self, problem: Problem) -> Finding:
        showing = [trial.kill for trial in self.trials if any(p.cause == problem.cause for p in trial.verdict.problems)]
        kill = min(showing, key=lambda kill: bool(kill.slow_from), default=None)
        definition = self.described.definitions.get(problem.task.node)
        lines = problem.stack[::-1][:_MOST_LINES] or ([definition] if definition else [])
        is_the_store = self.described.has_store_in_memory and problem.fault.kind != "repeated"
        return Finding(
            kind=problem.fault.kind,
            node=problem.task.node,
            path=problem.task.path,
            effect=problem.effect,
            detail=problem.detail,
            lines=[f"{place_of(line)}  {linecache.getline(line.file, line.number).strip()}" for line in lines],
            kill=str(kill) if kill else None,
            point=kill.name if kill else None,
            kills=len(showing),
            fix=f"{_IN_MEMORY * is_the_store}{problem.fault.fix}",
            command=self.command(kill.name if kill else None),
        )


def place_of(line: Line) -> str:
    """Return a line of code as `file:number`, with the file's path from the working folder."""
    is_here = Path(line.file).is_relative_to(Path.cwd())
    return f"{os.path.relpath(line.file) if is_here else line.file}:{line.number}"


def _causes(problems: Iterable[Problem]) -> dict[object, Problem]:
    """Return the first problem of each cause. A node that is stuck or loses at some kills diverges at others."""
    first: dict[object, Problem] = {}
    for problem in problems:
        first.setdefault(problem.cause, problem)
    explained = {problem.task.path for problem in first.values() if problem.fault.kind in ("lost", "stuck")}
    kept = (each for each in first.values() if each.fault.kind != "diverged" or each.task.path not in explained)
    return {each.cause: each for each in sorted(kept, key=lambda each: _KINDS.index(each.fault.kind))}


def _remarks(reasons: Iterable[tuple[Request, str]]) -> list[Remark]:
    by_site: dict[object, Remark] = {}
    for call, reason in reasons:
        line = place_of(call.stack[-1]) if call.stack else None
        remark = Remark(node=call.task.path, effect=str(call), line=line, reason=reason)
        by_site.setdefault((call.task.path, call.stack), remark)
    return list(by_site.values())
