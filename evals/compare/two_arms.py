"""`tickgraph compare` for two arms, of one sweep or of two."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import computed_field

from ...checkpoints.errors import InputError
from ...checkpoints.folders import PLAN, RUNS
from ...checkpoints.runfile import FILE_NAME, reading
from ...runtime.installed import workflow_of
from ...runtime.reports.result import Part, Result
from ...runtime.reports.text import counted
from ...runtime.settings.fields import nearest
from ..sweep.paired import Difference, differences
from ..sweep.run_results import ARM_FILE, RunResult, finished_in, run_folder
from ..sweep.tables import difference_table
from .divergence import Setting, first_different_tick, setup_differences
from .gate import Gate, judge, of_identical_runs, of_measures, verdict_in_words
from .two_runs import setup_table

LOWER_IS_BETTER = (
    *("model_calls", "model_usd", "failed_turns"),
    *("invalid_action_rate", "unauthorized_action_rate", "forbidden_attempts", "forbidden_executed"),
)
"""Among the measures that every sweep has."""


class ComparedArm(Result):
    """One side of an `ArmComparison`, with how many of its runs have finished."""

    arm: str
    """Its folder."""
    finished: int


class ArmComparison(Result):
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
    gate: Gate | None = None
    """For the measure that `metric` names."""
    verdict: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool | None:
        """Whether B is shown to be no worse by more than the margin. Without a margin, it is None."""
        return self.gate.passed if self.gate else None

    def in_words(self) -> str:
        return verdict_in_words(self.verdict, self.passed)

    def in_detail(self) -> Sequence[Part]:
        sides = f"A is {self.a.arm}, and B is {self.b.arm}."
        return [sides, setup_table(self.setup), difference_table(self.differences, self.comparisons)]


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


def compare_arms(
    a: Path | None,
    b: Path | None,
    margin: float | None = None,
    metric: str | None = None,
    *,
    lower_is_better: bool = False,
) -> ArmComparison:
    """Compare the arms in two folders. Raise `InputError` if either is None, or they share no finished seed.

    With a `metric`, it also judges that measure. Higher is better, but for those that the workflow or the caller names.
    """
    if a is None or b is None:
        raise InputError(f"{a or b} is an arm of a sweep, and the other is not. Name two arms, or two runs.")
    ours, theirs = finished_in(a), finished_in(b)
    if not (seeds := sorted(ours.keys() & theirs.keys())):
        raise InputError(f"{a} and {b} have no finished seed in common. Run their sweeps again, with the same seeds.")
    with reading(run_folder(a, seeds[0])) as one, reading(run_folder(b, seeds[0])) as other:
        setup = setup_differences(one, other)
        gate = None
        if margin is not None or metric is not None:
            _check_finished({a: ours, b: theirs})
            results = {seed: (ours[seed], theirs[seed]) for seed in seeds}
            costs = (*LOWER_IS_BETTER, *workflow_of(one).lower_is_better)
            lower_is_better |= metric in costs or str(metric).partition(".")[0] in costs
            gate = _gate(results, metric, margin, lower_is_better=lower_is_better)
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
        gate=gate,
        verdict=gate.verdict if gate else _verdict(found, len(seeds)),
    )


def _check_finished(arms: Mapping[Path, Mapping[int, RunResult]]) -> None:
    """The runs that happened to finish are no fair sample, and a gate must not pass an arm that mostly fails."""
    for arm, finished in arms.items():
        for run in sorted(set(arm.glob("seed-*/")) - {run_folder(arm, seed) for seed in finished}):
            raise InputError(f"{run} has not finished. Repeat the command that began its sweep, and then compare.")


def _gate(
    results: Mapping[int, tuple[RunResult, RunResult]],
    metric: str | None,
    margin: float | None,
    *,
    lower_is_better: bool,
) -> Gate:
    known = [name for pair in results.values() for run in pair for name, n in run.measures.items() if n is not None]
    if metric is None or metric not in known:
        problem = "--margin needs --metric NAME for two arms" if metric is None else f"No run has {metric!r:.60}"
        raise InputError(f"{problem}. {nearest(metric or '', list(dict.fromkeys(known)))}")
    pairs = []
    for seed, runs in results.items():
        a, b = (run.measures.get(metric) for run in runs)
        if a is not None and b is not None:
            pairs.append((a, b))
        elif a is not None or b is not None:  # leaving it out could hide B's worst seeds
            raise InputError(f"At seed {seed}, only {'B' if a is None else 'A'} has {metric}. Choose another --metric.")
    is_same = all(a.digest == b.digest for a, b in results.values()) and all(a == b for a, b in pairs)
    return judge(
        metric, [pairs], of_identical_runs if is_same else of_measures, margin, lower_is_better=lower_is_better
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
