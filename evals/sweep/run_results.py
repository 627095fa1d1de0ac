"""How each run of a sweep ended. `SWEEP/ARM/seed-3/` is a run, and `seed-3.json` beside it is its outcome."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...checkpoints.files import write_whole
from ...checkpoints.runfile import FILE_NAME
from ...runtime.reports.summary import Status
from ..batch.plan_folder import stored

ARM_FILE = "arm.json"
ALL_TRADERS = "all traders, pooled"
"""No group can have this name."""


class RunResult(BaseModel):
    status: Status | Literal["not_started"]
    digest: str = ""
    ticks: int = 0
    error: str | None = None
    scripted: bool = False
    """Whether replies came from tickgraph's scripted server, which is not a model."""
    measures: dict[str, int | float | None] = {}
    returns: dict[str, float] = {}
    """By group: its profit over its opening equity."""


def run_folder(arm: Path, seed: int) -> Path:
    return arm / f"seed-{seed}"


def keep(run: Path, outcome: RunResult) -> None:
    write_whole(run.with_suffix(".json"), outcome.model_dump_json(indent=2).encode())


def forget(run: Path) -> None:
    """The outcome of a deleted run would otherwise vouch for its successor, however far that got."""
    run.with_suffix(".json").unlink(missing_ok=True)


def kept(run: Path) -> RunResult | None:
    """Only a finished run has one. Deleting the run has it played again."""
    return stored(RunResult, run.with_suffix(".json")) if (run / FILE_NAME).exists() else None


def finished_in(arm: Path) -> dict[int, RunResult]:
    seeds = sorted(int(seed) for run in arm.glob("seed-*") if (seed := run.name.removeprefix("seed-")).isdecimal())
    return {seed: outcome for seed in seeds if (outcome := kept(run_folder(arm, seed)))}
