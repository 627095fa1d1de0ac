"""Which settings held when. A fork changes them between two ticks, and keeps those under which its past was played.

All of this is plain JSON, so it needs none of a scenario's code.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from ...checkpoints.runfile import RunFile, damaged
from ..installed import DEFAULT_WORKFLOW

Stored = dict[str, Any]
"""A scenario as a run file holds it."""


class Change(BaseModel, extra="allow"):
    """A fork's change of settings. A workflow's `fork_notes` are further fields."""

    after: int
    """The last tick under the old settings."""
    before: dict[str, JsonValue]
    """Those settings, by top-level key, where they are not the run's latest."""

    def note(self, name: str) -> dict[str, Any]:
        """Return one of the workflow's notes, or an empty one."""
        return dict((self.model_extra or {}).get(name) or {})


_CHANGES = TypeAdapter(list[Change])


def stored_changes(file: RunFile) -> list[Change]:
    """Return the changes of settings that forks have made in a run's past, earliest first."""
    try:
        return _CHANGES.validate_python(file.fact("changes") or [])
    except ValidationError as error:
        raise damaged(file.path, "its record of changed settings cannot be read") from error


def eras(latest: Stored, changes: Sequence[Change]) -> dict[int, Stored]:
    """Return each version of the scenario by the first tick in which it holds, starting with tick 1."""
    firsts = [1, *(change.after + 1 for change in changes)]
    return dict(zip(firsts, [*(latest | change.before for change in changes), latest], strict=True))


def stored_eras(file: RunFile) -> dict[int, Stored]:
    """Return the `eras` of a stored run."""
    if not isinstance(latest := file.fact("scenario"), dict):
        raise damaged(file.path, "its scenario cannot be read")
    return eras({"workflow": DEFAULT_WORKFLOW} | latest, stored_changes(file))


def era_of(tick: int, firsts: Mapping[int, object]) -> int:
    """Return the first tick of the era that `tick` is in."""
    return max(first for first in firsts if first <= max(tick, 1))


def differences(a: Any, b: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield each dotted key at which two JSON values differ, with both values. What one of them lacks is None."""
    if a == b:
        return
    if isinstance(a, list) and isinstance(b, list) and all(isinstance(item, dict) for item in (*a, *b)):
        a, b = dict(enumerate(a)), dict(enumerate(b))
    if isinstance(a, dict) and isinstance(b, dict):
        for part in a | b:
            yield from differences(a.get(part), b.get(part), f"{key}.{part}" if key else str(part))
    else:
        yield key, a, b
