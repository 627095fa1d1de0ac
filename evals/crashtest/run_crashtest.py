"""`tickgraph.crashtest`: one real run of an app, some clean replays, and then a kill at each point."""

import contextlib
import json
import logging
import os
import random
import re
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args
from uuid import uuid4

from ...checkpoints.errors import InputError
from ...checkpoints.files import write_whole
from ...checkpoints.folders import Progress, new_folder
from ...runtime.settings.refusals import shorten
from . import secrets
from .app import App, Durability, find_target, read_project
from .events import Asked, Described, Failed, Finished, Secrets, Stopped, of_kind
from .explanations import repeating_command, why_no_clean_run, why_no_replay, why_no_second_run
from .judge import History, Judge
from .life import Life
from .points import DEFAULT_POINTS, Kill, possible_kills, sample
from .recording import RECORDING, read_recording, write_recording
from .report import REPORT, CrashTest
from .summary import Summary, Trial
from .timelines import timeline
from .trials import Trials

MAX_POINTS = 10_000
MOST_HANGS = 2
"""After so many resumes that do not end, the other kills are not made."""

_FIRST_CONTROLS, _FURTHER_CONTROLS = 3, 8
_LEAST_SECONDS = 10
_MOST_TEXT_CHARS = 400
_ONLY_ASYNC = re.compile(r"No synchronous function|not support sync|Synchronous implementation of|only .*async", re.I)

log = logging.getLogger("tickgraph")


def crashtest(
    target: object,
    *,
    input: Any = None,
    answers: Sequence[Any] = (),
    observe: object = None,
    live: bool = False,
    durability: Durability | None = None,
    config: Mapping[str, Any] | None = None,
    context: Any = None,
    reads: Sequence[str] = (),
    keys: Sequence[str] = (),
    points: int = DEFAULT_POINTS,
    only: str | None = None,
    replay: str | os.PathLike[str] | None = None,
    timeout: float = 600,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> CrashTest:
    """Kill a LangGraph app at every point that matters, resume it, and report what is repeated, lost or changed.

    `target` is `file.py:name`, `package.module:name`, a name in `langgraph.json`, or a graph or function that a module
    holds. Its first run makes its calls for real, and the others replay them. `answers` go to its interrupts in order.
    The other arguments are the command's options; see docs/crashtest.md. Raise `InputError` if it has no clean run.

    >>> assert tickgraph.crashtest("app.py:graph", input={"ticket": 7}, answers=[True])  # doctest: +SKIP
    """
    began, project = time.monotonic(), read_project()
    _check(durability, config, answers, points, timeout)
    found, observer = find_target(target, project), find_target(observe, project) if observe else None
    roots = [found.root, found.file.parent, *([observer.root] if observer else []), *project.folders, Path.cwd()]
    app = App(
        target=found,
        observe=observer,
        import_path=(str(roots[0]), *map(str, roots[2:]), *filter(None, sys.path), str(roots[1])),
        variables=project.variables,
        input={} if input is None else input,
        answers=tuple(answers),
        config=dict(config or {}),
        context=context,
        durability=durability,
        reads=tuple(reads),
        key_names=tuple(keys),
    )
    life = _first_life(app, live, replay, timeout)
    folder = _checked_folder(out) if out is not None else None
    with contextlib.closing(Trials(workers, is_live=live)) as trials:
        test = _Test(trials, life, folder, progress or (lambda *_: None))
        kills = possible_kills(test.first.events, may_lag=durability in (None, "async"))
        judged = test.make(_named(kills, only) if only else sample(kills, points))
    summary = Summary(test.judge(), judged, test.described, repeating_command(app, test.folder, live))
    return _stored(test, summary, len(kills), time.monotonic() - began)


class _Test:
    """Made by playing the first run."""

    def __init__(self, trials: Trials, life: Life, folder: Path | None, progress: Progress) -> None:
        self.trials, self.progress = trials, progress
        self.reason: str | None = None
        began = time.monotonic()
        self.first = self._first_run(life)
        self.folder = folder or new_folder(f"crashtest-{life.app.target.file.stem}")
        self.cleans, self.ended = [self.first], time.monotonic()
        self.described = next(iter(of_kind(Described, self.first.events)), Described({}, {}, (), False))
        self.life = replace(
            life,
            calls="live" if life.calls == "live" else "replay",
            recording=() if life.calls == "live" else self.first.recording,
            questions=of_kind(Asked, self.first.events),
            is_async=self.described.is_async,
            libraries=self.described.libraries,
            seconds=min(life.seconds, _LEAST_SECONDS + 3 * (self.ended - began)),
        )

    def judge(self) -> Judge:
        return Judge(self.cleans, self.life.calls == "live", self.life.app.durability == "exit")

    def make(self, kills: Sequence[Kill]) -> list[Trial]:
        """Make the kills, between clean runs that show what varies anyway, and return the verdicts."""
        if isinstance(self.first.ending, Failed):
            self.reason = f"No kill was made. {why_no_clean_run(self.life.app, self.first)}"
        elif self.life.calls == "replay":
            self.reason = why_no_replay(self.first)
        if kills and not self.reason:
            self.progress(self.folder, 0, len(kills))
            self._check_replay()
        if not kills or self.reason:
            return []
        runs: list[History] = []
        for run in self.trials.each(lambda kill: self.trials.killed(self.life, kill), kills):
            runs.append(run)
            self.progress(self.folder, len(runs), len(kills))
            if sum(isinstance(each.ending, Failed) and each.ending.hung for each in runs) >= MOST_HANGS:
                return self._judged(kills, runs)
        time.sleep(max(self.ended + 1 - time.monotonic(), 0))  # so that the clock has moved
        self._add_controls(_FIRST_CONTROLS - 1)
        judged = self._judged(kills, runs)
        if not any(p.fault.kind in ("lost", "diverged") for trial in judged for p in trial.verdict.problems):
            return judged
        self._add_controls(_FURTHER_CONTROLS)
        return self._judged(kills, runs)

    def _first_run(self, life: Life) -> History:
        run = self.trials.clean(life)
        if isinstance(run.ending, Failed) and not life.is_async and _ONLY_ASYNC.search(run.ending.error):
            run = self.trials.clean(replace(life, is_async=True, recording=run.recording))  # no call is made twice
        if any(
            call.reply and call.reply.error and len(run.calls.get(n, ())) > 1 for n, call in enumerate(run.recording)
        ):
            return run  # if it failed, that may be because its repeat was held back, which is a finding
        if isinstance(run.ending, Failed) or (isinstance(run.ending, Stopped) and life.calls == "replay"):
            raise InputError(_redactor([run]).text(why_no_clean_run(life.app, run)))
        return run

    def _check_replay(self) -> None:
        """Play the app as it is about to be played. It also has each group of workers import the libraries."""
        again, unseeded = self.trials.each(self.trials.clean, [self.life, replace(self.life, seed=None)])
        self.cleans += [again, unseeded]
        if not isinstance(again.ending, Finished) and not isinstance(unseeded.ending, Finished):
            self.cleans, self.reason = [self.first], why_no_second_run(again, self.life.calls == "live")

    def _add_controls(self, count: int) -> None:
        self.cleans += self.trials.each(self.trials.clean, [replace(self.life, seed=None)] * count)

    def _judged(self, kills: Sequence[Kill], runs: Sequence[History]) -> list[Trial]:
        judge = self.judge()
        return [Trial(kill, run, judge.of_kill(run)) for kill, run in zip(kills, runs, strict=False)]


def _check(durability: object, config: object, answers: object, points: int, timeout: float) -> None:
    configurable = config.get("configurable", {}) if isinstance(config, Mapping) else {}
    problems = {
        f"durability is {durability!r:.40}. Give sync, async or exit.": durability not in (None, *get_args(Durability)),
        'config must be an object, such as {"configurable": {"user": "ana"}}.': not (
            isinstance(config, Mapping | None) and isinstance(configurable, dict)
        ),
        "answers must be a list, with one answer for each interrupt.": not isinstance(answers, list | tuple),
        f"points is {points}. Give a number from 0 to {MAX_POINTS:,}.": not 0 <= points <= MAX_POINTS,
        f"timeout is {timeout}. Give from 1 to 86,400 seconds.": not 1 <= timeout <= 86_400,
        "A crash test needs SIGKILL, which Windows lacks. Run it under WSL.": sys.platform == "win32",
    }
    for problem in (problem for problem, holds in problems.items() if holds):
        raise InputError(problem)


def _first_life(app: App, live: bool, replay: str | os.PathLike[str] | None, timeout: float) -> Life:
    if live and replay is not None:
        raise InputError("--live makes every call, and --replay none. Choose one.")
    if replay is not None:
        stored = read_recording(Path(replay))
        return Life(app, stored.thread, "replay", timeout, stored.calls, seed=stored.seed)
    if live:
        log.warning("With --live, every run makes its outside calls for real, after each kill too.")
    else:
        log.warning("The first run makes the app's outside calls for real, once. Every later run replays them.")
    thread = app.config.get("configurable", {}).get("thread_id") or uuid4()
    return Life(app, str(thread), "live" if live else "record", timeout, seed=random.SystemRandom().getrandbits(48))


def _checked_folder(out: str | os.PathLike[str]) -> Path:
    try:
        (folder := Path(out)).mkdir(parents=True, exist_ok=True)
        others = [entry for entry in folder.iterdir() if entry.name not in (REPORT, RECORDING)]
    except OSError as error:
        raise InputError(f"Cannot use {out} as the test's folder: {error.strerror}. Choose another.") from error
    if others and not (folder / REPORT).exists():
        raise InputError(f"{out} holds other files, such as {others[0].name}. Choose a new or an empty folder.")
    return folder


def _named(kills: Sequence[Kill], name: str) -> list[Kill]:
    if named := [kill for kill in kills if kill.name == name]:
        return named
    examples = ", ".join(kill.name for kill in sample(kills, 3))
    raise InputError(f"The clean run has no point {name!r:.200}. --json lists them under `kills`, such as {examples}.")


def _redactor(runs: Sequence[History]) -> secrets.Redactor:
    seen = (value for run in runs for event in of_kind(Secrets, run.events) for value in event.values)
    return secrets.Redactor([*seen, *secrets.in_environment(os.environ)])


def _stored(test: _Test, summary: Summary, possible: int, seconds: float) -> CrashTest:
    app, findings = test.life.app, summary.findings()
    status = "failed" if findings else "incomplete" if test.reason else "passed"
    report = CrashTest(
        crashtest=str(test.folder),
        target=app.target.given,
        status=status,
        passed=status == "passed",
        points=sum(trial.was_killed for trial in summary.trials),
        possible_points=possible,
        durability=app.durability or "async",
        live=test.life.calls == "live",
        seconds=round(seconds, 1),
        findings=findings,
        races=summary.findings(races=True),
        costs=summary.costs(),
        unjudged=summary.unjudged(),
        reason=test.reason,
        watched=summary.watched(has_observer=app.observe is not None),
        not_watched=summary.not_watched(),
        kills=summary.kills(),
        timeline=timeline(test.first, summary.first.problems),
        graph=test.described.graph,
    )
    given = Secrets(frozenset(secrets.in_data([app.input, app.config, app.context, list(app.answers)])))
    redactor = _redactor([History([given]), *test.cleans, *(trial.run for trial in summary.trials)])
    report = CrashTest.model_validate(_brief(redactor.data(report.model_dump())))
    write_whole(test.folder / REPORT, json.dumps(report.model_dump(mode="json")).encode())
    if not report.live:
        write_recording(test.folder, test.life.thread, test.life.seed or 0, test.first.recording, redactor)
    return report


def _brief(data: Any, name: str = "") -> Any:
    """Return data with the app's own texts cut short. That comes last, so that no cut leaves half of a secret."""
    if isinstance(data, dict):
        return {key: _brief(value, key) for key, value in data.items()}
    if isinstance(data, list):
        return [_brief(each, name) for each in data]
    return shorten(data, _MOST_TEXT_CHARS) if name in ("detail", "effect", "text", "lines", "where") else data
