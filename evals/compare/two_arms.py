"""`tickgraph compare` for two arms, of one sweep or of two."""

import os
from pathlib import Path

from pydantic import BaseModel

from ...checkpoints.errors import InputError
from ...checkpoints.folders import PLAN, RUNS
from ...checkpoints.runfile import FILE_NAME, reading
from ...runtime.reports.text import counted
from ..sweep.paired import Difference, differences
from ..sweep.run_results import ARM_FILE, finished_in, run_folder
from .divergence import Setting, first_different_tick, setup_differences


class ComparedArm(BaseModel):
    """One side of an `ArmComparison`, with how many of its runs have finished."""

    arm: str
    """Its folder."""
    finished: int


class ArmComparison(BaseModel):
    """How two arms differ, paired by seed. Each difference is B less A."""

    a: ComparedArm
    b: ComparedArm
    setup: list[Setting]
    seeds: list[int]
    """Those that both have finished."""
    first_different_tick: int | None
    """The earliest under any of them."""
    comparisons: int
    differences: list[Difference]
    verdict: str


def find_arm(reference: object) -> Path | None:
    """Return the folder of the arm that a path names, as given or within `runs/`. Return None if it names no arm."""
    if not isinstance(reference, str | os.PathLike):
        return None
    places = (Path(reference), RUNS / reference)
    for place in places:
        if os.path.isfile(place / FILE_NAME):  # noqa: PTH113 - it never raises
            return None
        if os.path.isfile(place / ARM_FILE):  # noqa: PTH113
            return place
        if os.path.isfile(place / PLAN) and (arms := sorted(place.glob(f"*/{ARM_FILE}"))):  # noqa: PTH113
            raise InputError(f"{place} is a whole sweep. Name one of its arms, such as {arms[0].parent}.")
    return None


def compare_arms(a: Path | None, b: Path | None) -> ArmComparison:
    """Compare the arms in two folders. Raise `InputError` if either is None, or they share no finished seed."""
    if a is None or b is None:
        raise InputError(f"{a or b} is an arm of a sweep, and the other is not. Name two arms, or two runs.")
    ours, theirs = finished_in(a), finished_in(b)
    if not (seeds := sorted(ours.keys() & theirs.keys())):
        raise InputError(f"{a} and {b} have no finished seed in common. Run their sweeps again, with the same seeds.")
    with reading(run_folder(a, seeds[0])) as one, reading(run_folder(b, seeds[0])) as other:
        setup = setup_differences(one, other)
    (found,), comparisons = differences(ours, [theirs])
    parted = (_parting(a, b, seed) for seed in seeds if ours[seed].digest != theirs[seed].digest)
    return ArmComparison(
        a=ComparedArm(arm=str(a.absolute()), finished=len(ours)),
        b=ComparedArm(arm=str(b.absolute()), finished=len(theirs)),
        setup=setup,
        seeds=seeds,
        first_different_tick=min(filter(None, parted), default=None),
        comparisons=comparisons,
        differences=found,
        verdict=_verdict(found, len(seeds)),
    )


def _parting(a: Path, b: Path, seed: int) -> int | None:
    with reading(run_folder(a, seed)) as ours, reading(run_folder(b, seed)) as theirs:
        return first_different_tick(ours, theirs)


def _verdict(found: list[Difference], seeds: int) -> str:
    findings, over = {each.finding for each in found}, f"over {counted(seeds, 'paired seed')}"
    if detected := sum(each.is_detected for each in found):
        return f"B differs from A in {detected:,} of {len(found):,} measures, {over}."
    if findings == {"identical"}:
        return f"There is no detectable difference {over}: every measure is identical."
    if "no detectable difference" in findings:
        return f"There is no detectable difference {over}. The intervals show how large one could still be."
    return f"There is no detectable difference {over}, which is too few to detect one."
