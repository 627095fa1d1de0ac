"""A run's scenario with a fork's overrides. What would rewrite the shared past is refused, with the reason."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..checkpoints.errors import InputError
from ..runtime.seats.callables import with_references
from ..runtime.settings.changes import Stored, differences
from ..runtime.settings.limits import BYTES, VALUES, Tally, count_values
from ..runtime.settings.overrides import apply_overrides
from ..runtime.settings.problems import validate_located
from ..runtime.settings.refusals import KeyPath, dotted, refusal
from .faults import Overload
from .feature import features
from .limits import check_entries, check_totals, count_code, count_entries
from .schema import MarketScenario

_GROUP = r"(traders|market_makers)"
_TOOL_KEYS = [rf"{_GROUP}\.\d+\.(publishes|reads_book)", *(key for each in features() for key in each.tool_keys)]
_FIXED = {
    r"assets(\.\d+(\.(?!volatility$|name$).+)?)?": "the market opened with these assets, prices and grids",
    rf"{_GROUP}(\.\d+(\.(kind|name|count|cash|shares|borrowed))?)?": "the accounts were opened with the market, "
    "and only how they trade can change (`activity: 0` stops a group)",
    r"event_files(\.\d+(\.(?!events\b).+)?)?": "outside files were read when the run began (`events` takes new ones)",
    r"extensions(\..+)?": "their nodes, tools and kinds have played the shared ticks",
}
_FIXED_ONCE_PLAYED = {
    rf"roles(\..+)?|{_GROUP}\.\d+\.(expected_trajectory|forbidden_tools)": "the shared turns are scored against it",
    rf"{_GROUP}\.\d+\.reads_first(\..+)?": "the shared turns' scores leave those calls out",
    "|".join(_TOOL_KEYS): "it decided which tools the shared turns had",
}


def revised(scenario: MarketScenario, overrides: Mapping[str, object], at: int) -> MarketScenario:
    """Return the scenario for the ticks after `at`. An override's files are relative to the working folder."""
    VALUES.check(count_values(overrides), "overrides")
    data, tally = scenario.model_dump(mode="json"), Tally()
    entries = count_entries(data)
    paths = apply_overrides(MarketScenario, data, with_references(dict(overrides)))
    check_entries(data, "overrides", before=entries)
    try:
        changed = validate_located(MarketScenario, data, lambda path: f"override {dotted(path)}".strip())
    except InputError:
        # A renamed asset, say, would otherwise be blamed on the events that name it.
        _refuse_fixed((dotted(path) for path in paths if len(path) > 2 or path == ("extensions",)), at)
        raise
    _refuse_fixed(
        (key for key, *_ in differences(scenario.model_dump(mode="json"), changed.model_dump(mode="json"))), at
    )
    check_totals(changed, lambda path: f"{dotted(path)} (after the overrides)", before=scenario)
    for (section, i), group in changed.groups():
        if any(_names_files(path, (section, i)) for path in paths):
            getattr(changed, section)[i] = group.with_files(Path())
            tally.add(BYTES, count_code(getattr(changed, section)[i]), f"override {section}.{i}")
    return changed


def check_timetables(before: MarketScenario, after: MarketScenario, at: int) -> None:
    """Raise `InputError` unless whatever is due by tick `at` stays as it was."""
    old, new = _due(before, at), _due(after, at)
    for tick, key in sorted(due for due in old | new if old.get(due) != new.get(due)):
        raise refusal(
            f"{key}: this would rewrite the past, since it changes tick {tick:,}, which the fork shares. "
            f"Leave the entries up to tick {at:,} as and where they are, or fork at {tick - 1:,}."
        )


def _refuse_fixed(keys: Iterable[str], at: int) -> None:
    for key in keys:
        for pattern, reason in (_FIXED | (_FIXED_ONCE_PLAYED if at else {})).items():
            if re.fullmatch(pattern, key):
                raise refusal(f"{key}: this would rewrite the past, since {reason}. Start a new run to change it.")


def _names_files(path: KeyPath, group: KeyPath) -> bool:
    return path in (group[:1], group) or path[:3] in ((*group, key) for key in ("factory", "run", "pass_env"))


def _due(scenario: MarketScenario, at: int) -> dict[tuple[int, str], list[object]]:
    """By tick and list, in order."""
    due: dict[tuple[int, str], list[object]] = {}
    for key, entries in _timetables(scenario.model_dump(mode="json")):
        for i, entry in enumerate(entries):
            if entry["tick"] <= at:
                asks = entry.get("approval") or entry.get("risk")  # its answer is stored under its place in the list
                due.setdefault((entry["tick"], key), []).append((entry, i if asks else None))
    for fault in scenario.faults:
        if fault.changes_outcome and (tick := fault.tick or 1) <= at:
            so_far = {"duration": min(fault.duration, at + 1 - tick)} if isinstance(fault, Overload) else {}
            due.setdefault((tick, "faults"), []).append(fault.model_dump() | so_far)
    return due


def _timetables(scenario: Stored) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Every list whose entries each have a tick: events, and the orders of scripts and of users' own kinds."""
    yield "events", scenario["events"]
    for section in ("event_files", "traders", "market_makers"):
        for i, part in enumerate(scenario[section]):
            for key, value in part.items():
                if isinstance(value, list) and all(isinstance(e, dict) and type(e.get("tick")) is int for e in value):
                    yield f"{section}.{i}.{key}", value
