"""Reads where a stored sweep stands. Its report is written only when its command ends, and so may be out of date."""

import json
import os
from pathlib import Path

from ...checkpoints.errors import DamagedRunError
from ...checkpoints.folders import PLAN, RUNS
from ...checkpoints.runfile import is_live
from ..batch.plan_folder import BATCH_LOCK, stored
from ..batch.results import stored_result
from .report import REPORT, Sweep, SweepRun
from .run_results import ARM_FILE, RunResult, run_folder, seeds_in


def find_sweep(given: Path) -> Path | None:
    """Return the folder of the sweep that a path or a name in `runs/` names, or None if it names none."""
    folder = given.parent if given.name == REPORT else given if os.path.lexists(given) else RUNS / given
    is_begun = os.path.isfile(folder / PLAN) and any(folder.glob(f"*/{ARM_FILE}"))  # noqa: PTH113 - it never raises
    return folder if is_begun or os.path.isfile(folder / REPORT) else None  # noqa: PTH113


def standing(folder: Path) -> Sweep:
    """Return a sweep's report, or if its runs have moved on from that, an `unfinished` one of them as they stand."""
    report, arms = stored(Sweep, folder / REPORT), _arm_names(folder)
    begun = {(arm, seed) for arm in arms for seed in seeds_in(folder / arm)}
    results = {cell: stored_result(RunResult, run_folder(folder / cell[0], cell[1])) for cell in begun}
    if report and not is_live(folder, BATCH_LOCK) and _is_current(report, results):
        for run in report.runs:  # it may have been moved
            run.run = str(run_folder(folder / run.arm, run.seed).absolute())
        return report.model_copy(update={"sweep": str(folder.absolute())})

    from .arms import Arm  # these two load LangGraph
    from .run_sweep import concluded, so_far

    if not (described := [arm for name in arms if (arm := stored(Arm, folder / name / ARM_FILE))]):
        raise DamagedRunError(f"{folder} cannot be read as a sweep. To write it again, repeat the sweep command.")
    runs = []
    for seed in sorted({seed for _, seed in begun}):
        for arm in described:
            place = run_folder(folder / arm.name, seed).absolute()
            result = results.get((arm.name, seed)) or so_far(place)
            runs.append(SweepRun(**dict(result), run=str(place), arm=arm.name, seed=seed))
    reason = "It is running, or was interrupted. These are the seeds that it has begun, and no arm is ranked yet."
    return concluded(folder, described, runs, "").model_copy(update={"status": "unfinished", "reason": reason})


def _arm_names(folder: Path) -> list[str]:
    """Return the arms in the plan's order, in which the first is the baseline. No path is taken from the file."""
    here = {path.parent.name for path in folder.glob(f"*/{ARM_FILE}")}
    try:
        return [name for name in json.loads((folder / PLAN).read_bytes())["arms"] if name in here]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _is_current(report: Sweep, results: dict[tuple[str, int], RunResult | None]) -> bool:
    """Return whether no later command has finished one of its runs, or left another unfinished."""
    reported = {(run.arm, run.seed): (run.status, run.digest) for run in report.runs}
    return all(
        result is None or reported[cell] == (result.status, result.digest) if cell in reported else result is not None
        for cell, result in results.items()
    )
