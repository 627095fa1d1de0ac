"""How each run of a sweep ended. `SWEEP/ARM/seed-3/` is a run, and `seed-3.json` beside it is its result."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...checkpoints.files import write_whole
from ...checkpoints.runfile import FILE_NAME
from ...runtime.reports.summary import Status
from ..batch.plan_folder import stored

ARM_FILE = "arm.json"


class RunResult(BaseModel):
    """How far one run came and, once it has finished, its measures."""

    status: Status | Literal["not_started"]
    digest: str = ""
    ticks: int = 0
    error: str | None = None
    scripted: bool = False
    """Whether replies came from tickgraph's scripted server, which is not a model."""
    measures: dict[str, int | float | None] = {}
    returns: dict[str, float] = {}
    """By group, for a workflow whose arms can be ranked."""


def run_folder(arm: Path, seed: int) -> Path:
    """Return the folder of an arm's run with this seed."""
    return arm / f"seed-{seed}"


def save_result(run: Path, outcome: RunResult) -> None:
    """Store a finished run's result beside its folder."""
    write_whole(run.with_suffix(".json"), outcome.model_dump_json(indent=2).encode())


def delete_result(run: Path) -> None:
    """Delete a run's stored result, which would otherwise vouch for the next run in its folder."""
    run.with_suffix(".json").unlink(missing_ok=True)


def stored_result(run: Path) -> RunResult | None:
    """Return a run's stored result, or None if the run has not finished or has been deleted."""
    return stored(RunResult, run.with_suffix(".json")) if (run / FILE_NAME).exists() else None


def finished_in(arm: Path) -> dict[int, RunResult]:
    """Return the results of an arm's finished runs, by seed."""
    seeds = sorted(int(seed) for run in arm.glob("seed-*") if (seed := run.name.removeprefix("seed-")).isdecimal())
    return {seed: outcome for seed in seeds if (outcome := stored_result(run_folder(arm, seed)))}
