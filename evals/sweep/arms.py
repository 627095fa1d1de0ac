"""From varied settings to arms: one scenario for each combination, all checked before anything runs."""

import hashlib
import itertools
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, JsonValue

from ...checkpoints.errors import InputError
from ...runtime.access import Access, ready_to_run
from ...runtime.fault_plan import with_faults
from ...runtime.installed import workflow_named
from ...runtime.lifecycle import check_needs_no_client
from ...runtime.seats.callables import with_references
from ...runtime.settings.limits import STORED_VALUES, count_values
from ...runtime.settings.loading import load_scenario
from ...runtime.settings.problems import plain_copy
from ...runtime.settings.scenario import Scenario
from ..analysis import analysis_of

MAX_ARMS = 1_000
MAX_RUNS = 100_000

_LONGEST_NAME = 80


class Arm(BaseModel):
    """One combination of the varied settings, with its scenario. It is stored as `arm.json`."""

    name: str
    """The name of its folder."""
    settings: dict[str, JsonValue]
    groups: dict[str, str]
    """The names that `--rank` takes, by the keys of the scenario that define them."""
    scenario: dict[str, Any]
    """It needs no file any more. Its seed is the sweep's first, and its faults have no ticks yet."""

    @property
    def fingerprint(self) -> str:
        """A hash of its scenario."""
        return hashlib.sha256(json.dumps(self.scenario, sort_keys=True).encode()).hexdigest()


def arms_of(
    source: str | os.PathLike[str] | Mapping[str, object],
    overrides: Mapping[str, object],
    vary: Mapping[str, Sequence[object]],
    seeds: int,
    access: Access,
) -> list[Arm]:
    """Return an arm for each combination in `vary`, or raise `InputError`. The first has every key's first value."""
    _check(overrides, vary, seeds, access)
    combinations = [
        with_references(dict(zip(vary, values, strict=True))) for values in itertools.product(*vary.values())
    ]
    scenarios = [_loaded(source, {"seed": 1, **overrides, **settings}, len(combinations)) for settings in combinations]
    if scenarios[0].seed + seeds > 2**63:
        raise InputError(f"{seeds:,} seeds from {scenarios[0].seed} go past the largest seed. Begin at a smaller one.")
    seated = any(scenario.models_named() for scenario in scenarios)
    arms: dict[str, Arm] = {}
    for settings, scenario in zip(combinations, scenarios, strict=True):
        resolved = _resolved(scenario, access if scenario.models_named() or not seated else Access())
        values = {key: _as_read(resolved, key, given) for key, given in settings.items()}
        names = (_name(values) + (f"+{n}" if n > 1 else "") for n in itertools.count(1))
        name = next(name for name in names if name.lower() not in arms)  # some file systems ignore case
        groups = dict(analysis_of(workflow_named(scenario.workflow)).groups(scenario))
        arms[name.lower()] = Arm(name=name, settings=values, groups=groups, scenario=resolved)
    return list(arms.values())


def ranked_group(arms: Sequence[Arm], wanted: str | None) -> str | None:
    """Return the group whose returns rank the arms: the `wanted` one, else the first that is varied, else None."""
    everywhere = [name for name in arms[0].groups.values() if all(name in arm.groups.values() for arm in arms)]
    if wanted is not None and not arms[0].groups:
        raise InputError(f"--rank {wanted}: this workflow has no returns to rank by. Its arms are compared by measure.")
    if wanted is not None and wanted not in everywhere:
        raise InputError(f"--rank {wanted}: not every arm has such a group. Choose from: {', '.join(everywhere[:50])}.")
    varied = (arms[0].groups.get(".".join(key.split(".")[:2])) for key in arms[0].settings)
    return wanted or next((name for name in varied if name in everywhere), None)


def shown(value: JsonValue) -> str:
    """Return a setting's value as short text."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _check(overrides: Mapping[str, object], vary: Mapping[str, Sequence[object]], seeds: int, access: Access) -> None:
    if not isinstance(access.model, str | None):
        raise InputError("A sweep plays its runs in other processes, so its model is a name at an endpoint.")
    for key, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise InputError(f"--vary {key}: expected a list of values.")
        if key == "seed":
            raise InputError("--vary seed: every arm plays the same seeds. Use --seeds N, and --set seed=FIRST.")
        if key == "workflow":
            raise InputError("--vary workflow: the arms of a sweep are compared, so they must be of one workflow.")
        if key in overrides or (key == "model.name" and access.model):
            raise InputError(f"{key} is both varied and fixed. Leave out one of the two.")
    if seeds < 1:
        raise InputError(f"seeds is {seeds}. Give how many seeds each arm is to play, at least 1.")
    if (arms := math.prod(map(len, vary.values()))) > MAX_ARMS or arms * seeds > MAX_RUNS:
        raise InputError(
            f"That is {arms:,} arms and {arms * seeds:,} runs, and a sweep takes at most {MAX_ARMS:,} arms and "
            f"{MAX_RUNS:,} runs. Vary less, or use fewer seeds."
        )


def _loaded(
    source: str | os.PathLike[str] | Mapping[str, object], overrides: Mapping[str, object], arms: int
) -> Scenario:
    """Return one arm's scenario. It is refused if so many of its size would be too much, before the rest are loaded."""
    scenario, where = load_scenario(source, overrides), f"the sweep's {arms:,} arms, at the size of its largest"
    analysis_of(workflow_named(scenario.workflow)).check_arms(scenario, arms)
    STORED_VALUES.check(arms * count_values(scenario.model_dump()), where)
    return scenario


def _resolved(scenario: Scenario, access: Access) -> dict[str, Any]:
    """--base-url is checked but left out, so that a sweep can resume when its endpoint has moved."""
    workflow_named(scenario.workflow).check(scenario)
    check_needs_no_client(scenario)
    ready_to_run(with_faults(scenario, ()), access)
    return ready_to_run(scenario, Access(access.model, elsewhere=True)).model_dump(mode="json")


def _as_read(scenario: dict[str, Any], key: str, given: object) -> JsonValue:
    """A single value as the scenario has it, so that `10` from a command line is a number. Others as given."""
    value: Any = scenario
    try:
        for part in key.split("."):
            value = value[int(part) if isinstance(value, list) else part]
    except (LookupError, TypeError, ValueError):
        value = []
    read: JsonValue = plain_copy(given, key) if isinstance(value, list | dict | None) else value
    return read


def _name(settings: Mapping[str, JsonValue]) -> str:
    """Safe as a folder's name, and in a shell without quotes."""
    parts = (f"{_safe(key)}={_safe(shown(value))}" for key, value in settings.items())
    return ",".join(parts)[:_LONGEST_NAME].rstrip(".") or "base"


def _safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text).strip("_")
