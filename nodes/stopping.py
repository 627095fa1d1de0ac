"""Which questions end the run when they are rejected."""

from ..runtime.approvals import Question


def rejection_stops_run(question: Question) -> bool:
    """Return whether rejecting a market's question stops the run for good."""
    is_history = question.kind == "data_file" and question.subject.endswith(".history")
    return is_history or question.kind in ("budget", "runaway")
