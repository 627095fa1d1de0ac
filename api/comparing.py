"""Setting two results side by side."""

from typing import TYPE_CHECKING

from tickgraph.inspecting import RunRef, locate

if TYPE_CHECKING:
    from tickgraph.evals.comparison import Comparison


def compare(a: RunRef, b: RunRef) -> "Comparison":
    """What differs in two runs' set-up, the first tick and decision that differ, and the effect. Each is B less A."""
    from tickgraph.evals.comparison import compare_runs

    return compare_runs(locate(a), locate(b))
