"""Why a run has halted short of its end, and how to resume it."""

from typing import NamedTuple

from ..checkpoints.runfile import RunFile
from ..nodes.stopping import rejection_stops_run
from ..runtime.reports.progress import answer_not_acted_on, has_ledger, why_halted
from ..runtime.reports.summary import RunSummary
from .formats import command

ANSWERED = "answered"
STOP_PENDING = "stop pending"


class Standstill(NamedTuple):
    state: str
    """`crashed`, `failed`, `interrupted`, `answered` or `stop pending`."""
    cause: str
    command: str | None
    """None for a run of another workflow, which has a command of its own."""


def standstill(file: RunFile, run: RunSummary) -> Standstill | None:
    """Return None unless the run crashed, failed, was interrupted, or has an answer that nothing has acted on."""
    if run.status not in ("interrupted", "failed"):
        return None
    in_python = f"tickgraph.resume({run.run!r}, model=...)" if file.fact("python_models") else None
    how = in_python or (command("resume", run) if has_ledger(file) else None)
    if not (answered := answer_not_acted_on(file, run)):
        crashed = (run.status, file.fact("state")) == ("interrupted", "running")
        return Standstill("crashed" if crashed else run.status, why_halted(file), how)
    question, answer = answered
    where = " Its model was made in Python, so it must be passed again from there." * bool(in_python)
    if has_ledger(file) and not answer.approved and rejection_stops_run(question):
        cause = "The rejection is final, and no further tick will be played. The artifacts have yet to be written."
        return Standstill(STOP_PENDING, cause + where, how)
    return Standstill(ANSWERED, "The run has yet to act on the answer." + where, how)
