"""Turns a bundled name, a file or a mapping into a scenario that needs no file any more."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..checkpoints.errors import InputError
from ..runtime.settings.document import MAX_BYTES, Node, parse_bytes, read_bytes
from ..runtime.settings.fields import nearest
from ..runtime.settings.overrides import apply_overrides
from ..runtime.settings.problems import plain_copy, validate_located
from ..runtime.settings.refusals import KeyPath, dotted, place, refusal, shorten
from .events import MAX_EVENT_FILES
from .extensions import MAX_EXTENSIONS, read_extensions
from .history_files import fill_in_histories
from .library import BUNDLED, bundled_names, bundled_text
from .limits import BYTES, VALUES, Tally, check_entries, check_totals, count_code, count_values
from .schema import Scenario

_MAX_NAME = 200


@dataclass
class _Origins:
    """Where each part of a scenario was written, so that a message blames the right file or override."""

    where: str
    root: Node | None = None
    overrides: list[KeyPath] = field(default_factory=list)
    event_files: dict[KeyPath, tuple[str, Node]] = field(default_factory=dict)

    def locate(self, path: KeyPath) -> str:
        if path[:3] in self.event_files:
            where, events = self.event_files[path[:3]]
            return place(where, events.line_of(path[3:]), path[2:])
        if any(path[: len(key)] == key for key in self.overrides):
            return f"override {dotted(path)}"
        located = place(self.where, self.root.line_of(path) if self.root else None, path)
        inside = [dotted(key) for key in self.overrides if key[: len(path)] == path]
        return f"{located} (after override {', '.join(inside)})" if inside else located


def load_scenario(
    source: str | os.PathLike[str] | Mapping[str, object], overrides: Mapping[str, object] | None = None
) -> Scenario:
    """Read and check a scenario, or raise `InputError`. The keys of `overrides` are dotted paths into it.

    A file wins over a bundled scenario of the same name. A mapping's event files are relative to the working folder.
    """
    tally = Tally()
    if isinstance(source, Mapping):
        tally.add(VALUES, count_values(source), "scenario")
        data, origins, folder = plain_copy(source, "scenario"), _Origins("scenario"), Path()
    else:
        where = os.fspath(source)
        raw, folder = _find(where)
        root = parse_bytes(raw, where)
        tally.add(BYTES, len(raw), where)
        tally.add(VALUES, root.size, where)
        data, origins = root.plain(), _Origins(where, root)
        if not isinstance(data, dict):
            found = "a list" if isinstance(data, list) else "plain text"
            raise refusal(f"{origins.locate(())}: found {found}; expected keys such as `assets:` and `traders:`.")
        if where in bundled_names() and folder != Path(str(BUNDLED)) and _names_code(data):
            raise refusal(
                f"The file {where} has a bundled scenario's name, and would run code. To run it, write ./{where}"
            )
        if data.get("name") is None:
            data["name"] = Path(where).stem.encode(errors="replace").decode()[:_MAX_NAME]
    tally.add(VALUES, count_values(overrides), "overrides")
    origins.overrides = apply_overrides(Scenario, data, overrides or {})
    check_entries(data, origins.where)
    _count_files(data, folder, origins, tally)
    for path, entry in _event_files(data):
        _fill_in(entry, path, folder, origins, tally)
        check_entries(data, origins.locate(path))
    if data.get("extensions") is not None:
        try:
            data["extensions"] = [code.model_dump() for code in read_extensions(data["extensions"], folder)]
        except InputError as error:
            raise refusal(f"{origins.locate(('extensions',))}: {error}") from error
    fill_in_histories(data, folder, origins.locate)  # after the extensions, whose kinds get its defaults too
    scenario = validate_located(Scenario, data, origins.locate)
    check_totals(scenario, origins.locate)
    for (section, i), group in scenario.groups():
        try:
            getattr(scenario, section)[i] = (group.by_the_day() if scenario.histories else group).with_files(folder)
        except InputError as error:
            raise refusal(f"{origins.locate((section, i))}: {error}") from error
        tally.add(BYTES, count_code(getattr(scenario, section)[i]), origins.locate((section, i)))
    return scenario


def _names_code(data: dict[str, Any]) -> bool:
    groups = [group for key in ("traders", "market_makers") if isinstance(data.get(key), list) for group in data[key]]
    return bool(data.get("extensions")) or any(isinstance(group, dict) and "factory" in group for group in groups)


def _find(source: str) -> tuple[bytes, Path]:
    """A scenario's bytes, and the folder of its event files."""
    names = bundled_names()
    # Unlike Path's methods, these return False for a name that is too long or may not be looked at.
    is_file, exists = os.path.isfile(source), os.path.lexists(source)  # noqa: PTH113
    if source in names and not is_file:
        return bundled_text(source).encode(), Path(str(BUNDLED))
    if not exists and Path(source).parent == Path():
        choices = names + sorted(file.name for file in Path().glob("*.y*ml"))[:20]
        raise refusal(f"{shorten(source)!r} is neither a file nor a bundled scenario. {nearest(source, choices)}")
    return read_bytes(Path(source), source), Path(source).parent


def _event_files(data: dict[str, Any]) -> list[tuple[KeyPath, dict[str, Any]]]:
    """Return the entries of `event_files` under their paths. Of a list that validation will refuse, return none."""
    entries = data.get("event_files")
    if not isinstance(entries, list) or len(entries) > MAX_EVENT_FILES:
        return []
    return [(("event_files", i), entry) for i, entry in enumerate(entries) if isinstance(entry, dict)]


def _count_files(data: dict[str, Any], folder: Path, origins: _Origins, tally: Tally) -> None:
    """Count the sizes of the event files and extensions, before any of them is parsed or run."""
    names: list[tuple[KeyPath, Any]] = [(path, entry.get("file")) for path, entry in _event_files(data)]
    if isinstance(extensions := data.get("extensions"), list):
        names += [(("extensions", i), name) for i, name in enumerate(extensions[:MAX_EXTENSIONS])]
    for path, name in names:
        try:
            size = (folder / name).stat().st_size
        except (OSError, TypeError, ValueError):
            continue  # reading or validating it says what is wrong
        if size <= MAX_BYTES:  # and so it does of a file that is too large by itself
            tally.add(BYTES, size, origins.locate(path))


def _fill_in(entry: dict[str, Any], path: KeyPath, folder: Path, origins: _Origins, tally: Tally) -> None:
    for key in ("events", "sha256"):
        if key in entry:
            raise refusal(f"{origins.locate((*path, key))}: this key is filled in from the file. Remove it.")
    if not (isinstance(name := entry.get("file"), str) and name):
        return
    file = folder / name
    raw = read_bytes(file, f"{origins.locate((*path, 'file'))}: {file}")
    events = parse_bytes(raw, str(file))
    tally.add(VALUES, events.size, origins.locate(path))
    if isinstance(events.value, dict):
        if stray := [key for key in events.value if key != "events"]:
            located = place(str(file), events.line_of((stray[0],)), (stray[0],))
            raise refusal(f"{located}: unknown key. Write a list of events, alone or under the one key `events`.")
        events = events.value.get("events", events)
    entry.update(events=events.plain(), sha256=hashlib.sha256(raw).hexdigest())
    origins.event_files[(*path, "events")] = str(file), events
