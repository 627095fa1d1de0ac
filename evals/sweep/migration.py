"""Brings the folder of a sweep that format 1's release began up to date, so that the same command resumes it."""

import json
from pathlib import Path

from ...checkpoints.files import write_whole
from ...checkpoints.folders import PLAN
from ...runtime.installed import DEFAULT_WORKFLOW
from ...runtime.models.settings import without_retired_keys
from ..batch.plan_folder import stored
from .arms import Arm
from .run_results import ARM_FILE


def migrate_plan(folder: Path) -> None:
    """Give the plan today's hash of each arm. The scenarios that were hashed then had other keys."""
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
    current = {"model": without_retired_keys(arm.scenario["model"]), "models": models}
    scenario = {"workflow": DEFAULT_WORKFLOW} | arm.scenario | current
    return arm.model_copy(update={"scenario": scenario})
