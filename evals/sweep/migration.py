"""Brings the folder of a sweep that format 1's release began up to date, so that the same command carries it on."""

import json
from pathlib import Path

from ...checkpoints.files import write_whole
from ...checkpoints.folders import PLAN
from ...runtime.models.settings import without_retired_keys
from ..batch.plan_folder import stored
from .arms import Arm
from .run_results import ARM_FILE


def migrate_plan(folder: Path) -> None:
    """Give the plan today's hash of each arm. The scenarios that were hashed then had a key that is gone."""
    try:
        plan = json.loads((folder / PLAN).read_bytes())
        arms = [stored(Arm, folder / name / ARM_FILE) for name in plan["arms"]]
        hashes = [_current(arm).fingerprint for arm in arms if arm]
        outdated = plan["scenario"] == [arm.fingerprint for arm in arms if arm] != hashes
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return  # it is no sweep's folder
    if outdated:
        write_whole(folder / PLAN, json.dumps(plan | {"scenario": hashes}, indent=2).encode())


def _current(arm: Arm) -> Arm:
    models = {alias: without_retired_keys(model) for alias, model in arm.scenario["models"].items()}
    scenario = (
        {"workflow": "market"} | arm.scenario | {"model": without_retired_keys(arm.scenario["model"]), "models": models}
    )
    return arm.model_copy(update={"scenario": scenario})
