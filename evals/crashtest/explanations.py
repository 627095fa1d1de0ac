"""What a crash test tells its user when it cannot go on, and how to repeat a part of it."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path

from ...runtime.reports.text import counted
from .app import App
from .events import IMPORT, OBSERVE, Asked, Failed, Stopped, of_kind
from .judge import History
from .summary import place_of


def why_no_clean_run(app: App, run: History) -> str:
    """Return why the first run did not come to its end."""
    end, name = run.ending, app.target.given
    if isinstance(end, Stopped):
        return f"{name} makes a call that is not in the recording: {end.request}. Leave out --replay to record it."
    assert isinstance(end, Failed)
    where = f" ({place_of(end.stack[-1])})" if end.stack else ""
    if unanswered := [each for each in of_kind(Asked, run.events) if each.number is None]:
        question, given = json.dumps(unanswered[0].value, ensure_ascii=False), counted(len(app.answers), "answer")
        advice = "Add an --answer JSON for each interrupt, in order."
        return f"{name} asks {question:.2000} in {end.task.path}{where}, and has been given {given}. {advice}"
    if end.task == IMPORT:
        return f"{name} cannot be loaded{where}: {end.error:.2000}"
    if end.task == OBSERVE:
        return f"The function to --observe fails{where}: {end.error:.2000}"
    advice = " Raise --timeout, if it needs longer." if end.hung else ""
    within = "" if end.task.node.startswith("(") else f" in {end.task.path}"
    return f"{name} fails without any kill{within}{where}: {end.error:.2000}.{advice}"


def why_no_replay(first: History) -> str | None:
    """Return what the first run did that cannot be replayed, if it did any such thing."""
    stopped = [first.ending.request] if isinstance(first.ending, Stopped) else []
    for request in (*stopped, *(call.request for call in first.recording if call.request.channel == "connection")):
        where = f" at {place_of(request.stack[-1])}" if request.stack else ""
        advice = (
            "Open it with Python's own functions." if request.method == "write to" else "With a sandbox, use --live."
        )
        return f"No kill was made, since {request.task.path}{where} would {request}, which cannot be replayed. {advice}"
    return None


def why_no_second_run(run: History, is_live: bool) -> str:
    """Return why a clean run did not end as the first one did."""
    if isinstance(run.ending, Stopped):
        cause = f"it makes a call that the first run did not, {run.ending.request}, which was stopped"
    else:
        assert isinstance(run.ending, Failed)
        cause = f"it fails in {run.ending.task.path}: {run.ending.error:.2000}"
    advice = "" if is_live else " A compiled library may not connect or write under replay. With a sandbox, use --live."
    return f"No kill was made, since the app cannot be run a second time: {cause}.{advice}"


def repeating_command(app: App, folder: Path, live: bool) -> Callable[[str | None], str]:
    """Return a function that gives the command for the kill of a name, or for the clean run alone."""
    options = [
        *([("--input", app.input)] if app.input != {} else []),
        *(("--answer", answer) for answer in app.answers),
        *((flag, value) for flag, value in [("--config", app.config), ("--context", app.context)] if value),
    ]
    words = [word for flag, value in options for word in (flag, json.dumps(value, ensure_ascii=False, default=repr))]
    words += [word for pattern in app.reads for word in ("--read", pattern)]
    words += [word for name in app.key_names for word in ("--key", name)]
    words += ["--observe", app.observe.given] if app.observe else []
    words += ["--durability", app.durability] if app.durability else []
    words += ["--live"] if live else ["--replay", str(folder)]
    start = ["tickgraph", "crashtest", app.target.given, *words]
    return lambda name: shlex.join([*start, *(["--only", name] if name else ["--points", "0"])])
