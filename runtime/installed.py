"""Finds workflows and their bundled scenarios. A workflow is found by its installed name, never by a path in a file."""

import contextlib
from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile, damaged
from .settings.fields import nearest
from .settings.refusals import refusal, shorten
from .workflow import Workflow

GROUP = "tickgraph.workflows"
DEFAULT_WORKFLOW = "market"


class MissingWorkflowError(InputError):
    """A scenario or a run needs a workflow that is not installed, or that cannot be imported."""


@cache
def _entry_points() -> EntryPoints:
    return entry_points(group=GROUP)


def workflow_names() -> list[str]:
    """Return the names of the installed workflows, the default first. None of them is imported."""
    return sorted(_entry_points().names, key=lambda name: (name != DEFAULT_WORKFLOW, name))


def workflow_packages() -> set[str]:
    """Return the top-level packages that define workflows."""
    return {entry.module.partition(".")[0] for entry in _entry_points()}


@cache
def workflow_named(name: str) -> Workflow:
    """Return the installed workflow of this name, or raise `MissingWorkflowError`."""
    entries = {entry.value: entry for entry in _entry_points().select(name=name)}
    if not entries:
        raise MissingWorkflowError(
            f"No workflow named {shorten(name)!r} is installed. {nearest(name, workflow_names())}"
        )
    if len(entries) > 1:
        raise MissingWorkflowError(f"The workflow {name!r} is installed twice: {' and '.join(entries)}. Remove one.")
    (entry,) = entries.values()
    try:
        kind = entry.load()
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise MissingWorkflowError(f"The workflow {name!r} cannot be imported from {entry.value}. {cause}") from error
    if not (isinstance(kind, type) and issubclass(kind, Workflow)):
        raise MissingWorkflowError(f"The workflow {name!r} names {entry.value}, which is no subclass of Workflow.")
    return kind(name, entry.dist.name if entry.dist else name)


def workflows() -> Iterator[Workflow]:
    """Yield each workflow that can be imported, the default first. Each is imported only when it is reached."""
    for name in workflow_names():
        with contextlib.suppress(MissingWorkflowError):
            yield workflow_named(name)


def workflow_name_of(file: RunFile) -> str:
    """Return the name of a run's workflow, whether or not it is installed."""
    rows = file.rows("select json_extract(value, '$.workflow') from run where key = 'scenario' and json_valid(value)")
    if not rows:
        raise damaged(file.path, "its scenario cannot be read")
    return str(rows[0][0] or DEFAULT_WORKFLOW)


def workflow_of(file: RunFile) -> Workflow:
    """Return a run's workflow, or raise a `MissingWorkflowError` that names the package to install."""
    if (name := workflow_name_of(file)) not in workflow_names():
        package = shorten(str(file.fact("package") or name))
        raise MissingWorkflowError(
            f"This run's workflow, {shorten(name)!r}, is not installed. Install the package {package!r} "
            "from where the run's author keeps it, as with: pip install PATH"
        )
    return workflow_named(name)


def bundled_scenarios() -> dict[str, tuple[Workflow, Path]]:
    """Return the workflow and the file of every bundled scenario, by name."""
    names = sorted({file.stem for workflow in workflows() for file in workflow.scenario_files()})
    return {name: found for name in names if (found := bundled_scenario(name))}


def bundled_scenario(name: str) -> tuple[Workflow, Path] | None:
    """Return the workflow and the file of one bundled scenario. A workflow has first claim to its own name."""
    for candidates in ([workflow_named(name)] if name in workflow_names() else [], workflows()):
        for workflow in candidates:
            for file in workflow.scenario_files():
                if file.stem == name:
                    return workflow, file
    return None


def bundled_text(name: str) -> str:
    """Return a bundled scenario's YAML, or raise `InputError`."""
    if not (found := bundled_scenario(name)):
        raise refusal(f"{name}: no bundled scenario has this name. {nearest(name, list(bundled_scenarios()))}")
    return found[1].read_text(encoding="utf-8")
