"""How often `compare --margin 0.1` passes a simulated version that is worse by the margin, and one that is as good.

The two versions' luck is independent, which is the hardest case: real ones fail on the same hard seeds.
"""

import argparse
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tickgraph.evals.compare.gate import MISS, finding_of, of_shares
from tickgraph.evals.exam import DEFAULT_SEEDS

MARGIN, TASKS = 0.1, 7

Scores = Callable[[np.random.Generator, int, float], NDArray[np.float64]]
"""Given the seeds, and how much worse the version is on average, it returns a row of scores for each task."""


def passes_and_fails(*chances: float) -> Scores:
    """Return scores of 1 or 0, with one chance of a 1 for all tasks, or one for each."""
    return lambda luck, seeds, worse: (luck.random((TASKS, seeds)) < np.array(chances)[:, None] - worse) * 1.0


def graded(luck: np.random.Generator, seeds: int, worse: float) -> NDArray[np.float64]:
    """Return partial scores around 0.7."""
    return luck.beta(4 * (0.7 - worse), 4 * (0.3 + worse), (TASKS, seeds))


def one_task_breaks(luck: np.random.Generator, seeds: int, worse: float) -> NDArray[np.float64]:
    """Return scores that pass nine times in ten, with all of the loss in one task."""
    return passes_and_fails(0.9 - TASKS * worse, *[0.9] * (TASKS - 1))(luck, seeds, 0)


def passes_some_tasks(luck: np.random.Generator, seeds: int, worse: float) -> NDArray[np.float64]:
    """Return scores that always pass three tasks and never the others, with all of the loss in those three."""
    return passes_and_fails(*[1 - worse * TASKS / 3] * 3, *[0] * (TASKS - 3))(luck, seeds, 0)


AGENTS: dict[str, Scores] = {
    "always passes": passes_and_fails(1),
    "passes 9 in 10": passes_and_fails(0.9),
    "passes half": passes_and_fails(0.5),
    "differs by task": passes_and_fails(0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 1),
    "partial scores": graded,
    "one task breaks": one_task_breaks,
    "passes some tasks": passes_some_tasks,
}


def pass_rate(scores: Scores, seeds: int, worse: float, trials: int) -> float:
    """Return the share of trials in which the gate passes."""
    luck = np.random.default_rng([seeds, trials])
    gaps = (scores(luck, seeds, worse) - scores(luck, seeds, 0) for _ in range(trials))
    return sum(finding_of(of_shares(each.tolist(), MISS), MARGIN) in ("better", "no worse") for each in gaps) / trials


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    trials, sizes = parser.parse_args().trials, (2, 8, DEFAULT_SEEDS)
    print("| version A |", *(f"worse, {seeds} seeds |" for seeds in sizes), f"as good, {DEFAULT_SEEDS} seeds |")
    print("|---|" + "--:|" * (len(sizes) + 1))
    for name, scores in AGENTS.items():
        rates = [pass_rate(scores, seeds, MARGIN, trials) for seeds in sizes]
        print(f"| {name} |", *(f"{rate:.1%} |" for rate in [*rates, pass_rate(scores, DEFAULT_SEEDS, 0, trials)]))


if __name__ == "__main__":
    main()
