"""Ways to spend a budget of reviews in each episode. Each gives, for every step, the chance that it is reviewed."""

from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from .steps import Floats, Ints, Steps

MEMORY = 500
"""The earlier steps from which an online allocator sets its threshold."""


def ranked(steps: Steps, score: Floats, budget: int) -> Floats:
    """Return the reviews that go, after the fact, to the highest scores above 0. Ties go to the earlier step."""
    rank = np.empty_like(steps.place)
    rank[np.lexsort((steps.place, -score, steps.episode))] = steps.place
    return ((rank < budget) & (score > 0)).astype(np.float64)


def at_random(steps: Steps, reviews: Floats | int) -> Floats:
    """Return each step's chance under random picks, so that no comparison rests on one lucky seed."""
    chance: Floats = np.minimum(reviews / steps.lengths, 1.0)
    return chance[steps.episode]


def online(steps: Steps, score: Floats, budgets: Sequence[int]) -> dict[int, Floats]:
    """Return, by budget, the steps whose score is in the top budget/length of earlier ones, while the budget lasts."""
    time = np.arange(len(score)) if steps.time is None else steps.time
    scores, lengths = score.tolist(), steps.lengths[steps.episode]
    below, known = np.zeros(len(score), dtype=np.int64), np.zeros(len(score), dtype=np.int64)
    recent: deque[float] = deque()
    by_size: list[float] = []
    for _, group in groupby(np.argsort(time, kind="stable").tolist(), time.tolist().__getitem__):
        rows = list(group)
        for row in rows:
            below[row], known[row] = bisect_right(by_size, scores[row]), len(by_size)
        for row in rows:
            recent.append(scores[row])
            insort(by_size, scores[row])
            if len(recent) > MEMORY:
                del by_size[bisect_left(by_size, recent.popleft())]
    higher = known - below
    return {k: _while_it_lasts(steps, (score > 0) & (higher * lengths <= k * known), k) for k in budgets}


def online_at_random(steps: Steps, budget: int) -> Floats:
    """Return each step's chance if each is reviewed with chance budget/length, while the budget lasts."""
    chances = {length: _coin_tosses(length, budget) for length in set(steps.lengths.tolist())}
    return np.concatenate([chances[length] for length in steps.lengths.tolist()])


def _while_it_lasts(steps: Steps, wanted: NDArray[np.bool_], budget: int) -> Floats:
    before: Ints = np.cumsum(wanted) - wanted
    return (wanted & (before - before[steps.starts][steps.episode] < budget)).astype(np.float64)


def _coin_tosses(length: int, budget: int) -> Floats:
    if budget >= length:
        return np.ones(length)
    p, chances = budget / length, np.zeros(length)
    spent = np.eye(1, budget)[0]  # the chance of having spent 0, 1, ... and still having some left
    for step in range(length):
        chances[step] = p * spent.sum()
        spent = (1 - p) * spent + p * np.append(0.0, spent[:-1])
    return chances
