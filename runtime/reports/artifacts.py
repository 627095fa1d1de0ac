"""A finished run's files. Each is a stream of bytes computed from the run file, so none needs the run in memory."""

import json
from collections.abc import Callable, Iterable

from pydantic import BaseModel

from ...checkpoints.files import write_whole
from ...checkpoints.runfile import RunFile
from ..installed import workflow_of
from ..trace import Trace
from ..workflow import Artifacts
from .cost import cost_report
from .recovery import recovery_report
from .summary import committed_ticks
from .timeline import timeline


def artifacts_of(file: RunFile) -> Artifacts:
    """Return the four artifacts that every run has, and those of its workflow."""
    return {
        "events.jsonl": lambda: (f"{json.dumps(line)}\n".encode() for line in timeline(file)),
        "trace.jsonl.gz": lambda: Trace(file).compressed(1, committed_ticks(file)),
        "recovery.json": lambda: as_json(recovery_report(file)),
        "cost.json": lambda: as_json(cost_report(file)),
        **workflow_of(file).artifacts(file),
    }


def write_artifacts(
    file: RunFile, names: Iterable[str] | None = None, after_each: Callable[[], None] = lambda: None
) -> None:
    """Write the named artifacts, or all of them, into the run's folder."""
    contents = artifacts_of(file)
    for name in contents if names is None else names:
        write_whole(file.folder / name, contents[name]())
        after_each()


def missing_artifacts(file: RunFile) -> list[str]:
    """Return the names of the artifacts that are not in the run's folder."""
    return [name for name in artifacts_of(file) if not (file.folder / name).is_file()]


def stale_artifacts(file: RunFile) -> dict[str, str]:
    """Return, by its name, what is wrong with each artifact that is not exactly what the run file gives."""
    problems = {name: f"{name} is missing; resume writes it again" for name in missing_artifacts(file)}
    for name, content in artifacts_of(file).items():
        if name not in problems:
            with (file.folder / name).open("rb") as saved:
                if any(saved.read(len(chunk)) != chunk for chunk in content()) or saved.read(1):
                    problems[name] = f"{name} does not agree with the run file; delete it, and resume writes it again"
    return problems


def as_json(report: BaseModel) -> list[bytes]:
    """Return a report as the content of an artifact."""
    return [report.model_dump_json(indent=2).encode(), b"\n"]
