"""How each run of a sweep ended. `SWEEP/ARM/seed-3/` is a run, and `seed-3.json` beside it is its result."""

from pathlib import Path
from typing import Literal

from ...runtime.models.fallbacks import Fallback
from ...runtime.reports.result import Result
from ...runtime.reports.summary import Status
from ..batch.results import stored_result

ARM_FILE = "arm.json"


class RunResult(Result):
    """How far one run came and, once it has finished, its measures."""

    status: Status | Literal["not_started"]
    digest: str = ""
    ticks: int = 0
    error: str | None = None
    scripted: bool = False
    """Whether replies came from tickgraph's scripted server, which is not a model."""
    fallbacks: list[Fallback] = []
    """How models were asked otherwise than their settings say."""
    measures: dict[str, int | float | None] = {}
    returns: dict[str, float] = {}
    """By group, for a workflow whose arms can be ranked."""


def run_folder(arm: Path, seed: int) -> Path:
    """Return the folder of an arm's run with this seed."""
    return arm / f"seed-{seed}"


def seeds_in(arm: Path) -> list[int]:
    """Return the seeds of the runs that an arm has begun, in order."""
    return sorted(int(seed) for run in arm.glob("seed-*") if (seed := run.name.removeprefix("seed-")).isdecimal())


def finished_in(arm: Path) -> dict[int, RunResult]:
    """Return the results of an arm's finished runs, by seed."""
    return {seed: outcome for seed in seeds_in(arm) if (outcome := stored_result(RunResult, run_folder(arm, seed)))}
