"""Turns a bundled name, a file or a mapping into a scenario that needs no file any more."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..installed import DEFAULT_WORKFLOW, MissingWorkflowError, bundled_scenario, bundled_scenarios, workflow_named
from ..seats.callables import with_references
from .document import Node, parse_bytes, read_bytes
from .fields import nearest
from .limits import BYTES, VALUES, Tally, count_values
from .overrides import apply_overrides
from .problems import plain_copy
from .refusals import KeyPath, dotted, place, refusal, shorten
from .scenario import Scenario

_MAX_NAME = 200


@dataclass
class ScenarioSource:
    """Where each part of a scenario was written, so that a message blames the right file or override."""

    where: str
    folder: Path = Path()
    """What the files that it names are relative to."""
    root: Node | None = None
    overrides: list[KeyPath] = field(default_factory=list)
    included: dict[KeyPath, tuple[str, Node]] = field(default_factory=dict)
    """The parts that came from other files, each with that file's name."""
    tally: Tally = field(default_factory=Tally)
    """How much has been read so far."""
    shadows_bundled: bool = False
    """Whether the user gave a bundled scenario's name, and a file of that name was found first."""

    def locate(self, path: KeyPath) -> str:
        """Return how a message about the key at `path` begins."""
        for key, (where, node) in self.included.items():
            if path[: len(key)] == key:
                return place(where, node.line_of(path[len(key) :]), path[len(key) - 1 :])
        if any(path[: len(key)] == key for key in self.overrides):
            return f"override {dotted(path)}"
        located = place(self.where, self.root.line_of(path) if self.root else None, path)
        inside = [dotted(key) for key in self.overrides if key[: len(path)] == path]
        return f"{located} (after override {', '.join(inside)})" if inside else located


def load_scenario(
    given: str | os.PathLike[str] | Mapping[str, object],
    overrides: Mapping[str, object] | None = None,
    *,
    where: str = "scenario",
    folder: Path = Path(),
) -> Scenario:
    """Read and check a scenario, or raise `InputError`. The keys of `overrides` are dotted paths into it.

    A file wins over a bundled scenario of the same name. A mapping is called `where` in messages, and its files are
    relative to `folder`.
    """
    if isinstance(given, Mapping):
        source = ScenarioSource(where, folder)
        source.tally.add(VALUES, count_values(given), where)
        data = with_references(plain_copy(given, where))
    else:
        data, source = _read(os.fspath(given))
    overrides = overrides or {}
    try:
        workflow = workflow_named(str(overrides.get("workflow") or data.get("workflow") or DEFAULT_WORKFLOW))
    except MissingWorkflowError as error:
        raise refusal(f"{source.locate(('workflow',))}: {error}") from error
    source.tally.add(VALUES, count_values(overrides), "overrides")
    source.overrides = apply_overrides(workflow.settings, data, with_references(dict(overrides)))
    if data.get("exam") is not None:
        raise refusal(f"{source.locate(('exam',))}: `tickgraph exam` fills this key in. Remove it.")
    return workflow.settings.from_source(data | {"workflow": workflow.name}, source)


def _read(where: str) -> tuple[dict[str, Any], ScenarioSource]:
    # Unlike Path's methods, these return False for a name that is too long or may not be looked at.
    is_file, exists = os.path.isfile(where), os.path.lexists(where)  # noqa: PTH113
    is_bare_name = Path(where).name == where
    bundled = bundled_scenario(where) if is_bare_name and not where.endswith((".yaml", ".yml")) else None
    if is_bare_name and not (exists or bundled):
        choices = [*bundled_scenarios(), *sorted(file.name for file in Path().glob("*.y*ml"))[:20]]
        raise refusal(f"{shorten(where)!r} is neither a file nor a bundled scenario. {nearest(where, choices)}")
    if not bundled and exists and not is_file and Path(where, "pyproject.toml").is_file():
        raise refusal(f"{where} is a package. Install it with pip, and then name one of its scenarios.")
    file = bundled[1] if bundled and not is_file else Path(where)
    raw = read_bytes(file, where)
    root = parse_bytes(raw, where)
    is_ours = bundled and not is_file and bundled[0].package == "tickgraph"  # those name no file, but an override may
    source = ScenarioSource(where, Path() if is_ours else file.parent, root, shadows_bundled=bool(bundled) and is_file)
    source.tally.add(BYTES, len(raw), where)
    source.tally.add(VALUES, root.size, where)
    if not isinstance(data := root.plain(), dict):
        found = "a list" if isinstance(data, list) else "plain text"
        raise refusal(f"{source.locate(())}: found {found}; expected keys such as `ticks:` and `seed:`.")
    if data.get("name") is None:
        data["name"] = Path(where).stem.encode(errors="replace").decode()[:_MAX_NAME]
    if bundled and not is_file:
        data.setdefault("workflow", bundled[0].name)
    return data, source
