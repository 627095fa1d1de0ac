"""Reads the files that a market's scenario names, so that the scenario needs no file any more."""

import hashlib
from typing import Any

from ..checkpoints.errors import InputError
from ..runtime.settings.document import MAX_BYTES, parse_bytes, read_bytes
from ..runtime.settings.limits import BYTES, VALUES
from ..runtime.settings.loading import ScenarioSource
from ..runtime.settings.problems import validate_located
from ..runtime.settings.refusals import KeyPath, place, refusal
from .events import MAX_EVENT_FILES
from .extensions import MAX_EXTENSIONS, read_extensions
from .history_files import fill_in_histories
from .limits import check_entries, check_totals, count_code
from .schema import MarketScenario


def read_market(data: dict[str, Any], source: ScenarioSource) -> MarketScenario:
    """Return the scenario with its event files, code and price histories in it, or raise `InputError`."""
    if source.shadows_bundled and _names_code(data):
        name = source.where
        raise refusal(f"The file {name} has a bundled scenario's name, and would run code. To run it, write ./{name}")
    check_entries(data, source.where)
    _count_files(data, source)
    for path, entry in _event_files(data):
        _fill_in(entry, path, source)
        check_entries(data, source.locate(path))
    if data.get("extensions") is not None:
        try:
            data["extensions"] = [code.model_dump() for code in read_extensions(data["extensions"], source.folder)]
        except InputError as error:
            raise refusal(f"{source.locate(('extensions',))}: {error}") from error
    fill_in_histories(data, source.folder, source.locate)  # after the extensions, whose kinds get its defaults too
    scenario = validate_located(MarketScenario, data, source.locate)
    check_totals(scenario, source.locate)
    for (section, i), group in scenario.groups():
        try:
            group = (group.by_the_day() if scenario.histories else group).with_files(source.folder)
        except InputError as error:
            raise refusal(f"{source.locate((section, i))}: {error}") from error
        getattr(scenario, section)[i] = group
        source.tally.add(BYTES, count_code(group), source.locate((section, i)))
    return scenario


def _names_code(data: dict[str, Any]) -> bool:
    groups = [group for key in ("traders", "market_makers") if isinstance(data.get(key), list) for group in data[key]]
    return bool(data.get("extensions")) or any(isinstance(g, dict) and {"factory", "run"} & g.keys() for g in groups)


def _event_files(data: dict[str, Any]) -> list[tuple[KeyPath, dict[str, Any]]]:
    """Return the entries of `event_files` under their paths. Of a list that validation will refuse, return none."""
    entries = data.get("event_files")
    if not isinstance(entries, list) or len(entries) > MAX_EVENT_FILES:
        return []
    return [(("event_files", i), entry) for i, entry in enumerate(entries) if isinstance(entry, dict)]


def _count_files(data: dict[str, Any], source: ScenarioSource) -> None:
    """Count the sizes of the event files and extensions, before any of them is parsed or run."""
    names: list[tuple[KeyPath, Any]] = [(path, entry.get("file")) for path, entry in _event_files(data)]
    if isinstance(extensions := data.get("extensions"), list):
        names += [(("extensions", i), name) for i, name in enumerate(extensions[:MAX_EXTENSIONS])]
    for path, name in names:
        try:
            size = (source.folder / name).stat().st_size
        except (OSError, TypeError, ValueError):
            continue  # reading or validating it says what is wrong
        if size <= MAX_BYTES:  # and so it does of a file that is too large by itself
            source.tally.add(BYTES, size, source.locate(path))


def _fill_in(entry: dict[str, Any], path: KeyPath, source: ScenarioSource) -> None:
    for key in ("events", "sha256"):
        if key in entry:
            raise refusal(f"{source.locate((*path, key))}: this key is filled in from the file. Remove it.")
    if not (isinstance(name := entry.get("file"), str) and name):
        return
    file = source.folder / name
    raw = read_bytes(file, f"{source.locate((*path, 'file'))}: {file}")
    events = parse_bytes(raw, str(file))
    source.tally.add(VALUES, events.size, source.locate(path))
    if isinstance(events.value, dict):
        if stray := [key for key in events.value if key != "events"]:
            located = place(str(file), events.line_of((stray[0],)), (stray[0],))
            raise refusal(f"{located}: unknown key. Write a list of events, alone or under the one key `events`.")
        events = events.value.get("events", events)
    entry.update(events=events.plain(), sha256=hashlib.sha256(raw).hexdigest())
    source.included[(*path, "events")] = str(file), events
