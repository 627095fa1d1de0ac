"""Why a run has halted short of its end, and how to resume it."""

from typing import NamedTuple

from ..checkpoints.runfile import RunFile
from ..reports.course import has_ledger, why_halted
from ..reports.summary import RunSummary
from .formats import command


class Standstill(NamedTuple):
    cause: str
    command: str | None
    """None for a run of another workflow, which has a command of its own."""


def standstill(file: RunFile, run: RunSummary) -> Standstill | None:
    """Return None unless the run crashed, failed or was interrupted."""
    if run.status not in ("interrupted", "failed"):
        return None
    in_python = f"tickgraph.resume({run.run!r}, model=...)" if file.fact("python_models") else None
    return Standstill(why_halted(file), in_python or (command("resume", run) if has_ledger(file) else None))
