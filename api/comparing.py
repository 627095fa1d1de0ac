"""Setting two results side by side."""

from typing import TYPE_CHECKING

from tickgraph.inspecting import RunRef, locate

if TYPE_CHECKING:
    from tickgraph.evals.comparison import Comparison
    from tickgraph.evals.sweep.comparing import ArmComparison


def compare(a: RunRef, b: RunRef) -> "Comparison | ArmComparison":
    """What differs in two runs' set-up, the first tick and decision that differ, and the effect. Each is B less A.

    Given the folders of two arms of a sweep, it gives their differences paired by seed, with intervals.
    """
    from tickgraph.evals.comparison import compare_runs
    from tickgraph.evals.sweep.comparing import compare_arms, find_arm

    if any(arms := (find_arm(a), find_arm(b))):
        return compare_arms(*arms)
    return compare_runs(locate(a), locate(b))
