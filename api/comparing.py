"""Setting two results side by side."""

from typing import TYPE_CHECKING

from tickgraph.inspection import RunRef, locate

if TYPE_CHECKING:
    from tickgraph.evals.compare.two_arms import ArmComparison
    from tickgraph.evals.compare.two_runs import Comparison


def compare(a: RunRef, b: RunRef) -> "Comparison | ArmComparison":
    """What differs in two runs' set-up, the first tick and decision that differ, and the effect. Each is B less A.

    Given the folders of two arms of a sweep, it gives their differences paired by seed, with intervals.
    """
    from tickgraph.evals.compare.two_arms import compare_arms, find_arm
    from tickgraph.evals.compare.two_runs import compare_runs

    if any(arms := (find_arm(a), find_arm(b))):
        return compare_arms(*arms)
    return compare_runs(locate(a), locate(b))
