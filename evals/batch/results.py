"""A finished run's result is kept beside its folder: `seed-3.json` beside `seed-3/`."""

from pathlib import Path

from pydantic import BaseModel

from ...checkpoints.files import write_whole
from ...checkpoints.runfile import FILE_NAME
from .plan_folder import M, stored


def save_result(run: Path, result: BaseModel) -> None:
    """Store a finished run's result beside its folder."""
    write_whole(run.with_suffix(".json"), result.model_dump_json(indent=2).encode())


def delete_result(run: Path) -> None:
    """Delete a run's stored result, which would otherwise vouch for the next run in its folder."""
    run.with_suffix(".json").unlink(missing_ok=True)


def stored_result(kind: type[M], run: Path) -> M | None:
    """Return a run's stored result, or None if the run has not finished or has been deleted."""
    return stored(kind, run.with_suffix(".json")) if (run / FILE_NAME).exists() else None
