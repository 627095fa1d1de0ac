"""Why a run has halted short of its end, and how to resume it."""

from typing import TYPE_CHECKING, NamedTuple

from ..runtime.reports.progress import answer_not_acted_on, why_halted
from .formats import command

if TYPE_CHECKING:
    from .open_run import OpenRun

ANSWERED = "answered"
STOP_PENDING = "stop pending"


class Interruption(NamedTuple):
    """The state of a halted run, its cause as a sentence, and the command that resumes it."""

    state: str
    """`crashed`, `failed`, `interrupted`, `answered` or `stop pending`."""
    cause: str
    command: str


def interruption_of(run: "OpenRun") -> Interruption | None:
    """Return None unless the run crashed, failed, was interrupted, or has an answer that nothing has acted on."""
    file, summary = run.file, run.summary
    if summary.status not in ("interrupted", "failed"):
        return None
    in_python = bool(file.fact("python_models"))
    how = f"tickgraph.resume({summary.run!r}, model=...)" if in_python else command("resume", summary)
    if not (answered := answer_not_acted_on(file, summary)):
        crashed = (summary.status, file.fact("state")) == ("interrupted", "running")
        return Interruption("crashed" if crashed else summary.status, why_halted(file), how)
    question, answer = answered
    where = " Its model was made in Python, so it must be passed again from there." if in_python else ""
    if not answer.approved and any(part.rejection_stops_run(question) for part in run.pages):
        cause = "The rejection is final, and no further tick will be played. The artifacts have yet to be written."
        return Interruption(STOP_PENDING, cause + where, how)
    return Interruption(ANSWERED, "The run has yet to act on the answer." + where, how)
