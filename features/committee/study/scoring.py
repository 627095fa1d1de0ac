"""Regret against two hindsight oracles, calibration, and a verdict that claims no more than the intervals do."""

from itertools import combinations

import numpy as np

from ....checkpoints.errors import InputError
from ....evals.intervals import Interval, wilson
from .allocators import at_random, online, online_at_random, ranked
from .report import Allocation, AllocatorDifference, Bin, OversightReport
from .steps import MAX_STEPS, Floats, Steps

BUDGETS = (1, 2, 3, 4, 8, 16, 32)
ORACLES = ("oracle", "binary_oracle")
RESAMPLES, MIN_BLOCKS, MAX_BLOCKS = 2_000, 10, 2_000
ONLINE = "_online"

_DIGITS = 10


class _Resampler:
    """Every figure is taken over the same draws of whole blocks, so that differences are paired."""

    def __init__(self, steps: Steps) -> None:
        blocks = np.arange(len(steps.lengths)) if steps.block is None else steps.block[steps.starts]
        found, block = np.unique(blocks, return_inverse=True)
        self.blocks = min(len(found), MAX_BLOCKS)
        self._block = block * self.blocks // len(found)  # neighbours are merged to keep within the limit
        chances = np.full(self.blocks, 1 / self.blocks)
        self._draws = np.random.default_rng(0).multinomial(self.blocks, chances, size=RESAMPLES).astype(np.float64)
        self._episodes = self._draws @ np.bincount(self._block)

    def interval(self, by_episode: Floats) -> Interval | None:
        if self.blocks < MIN_BLOCKS:
            return None
        low, high = np.quantile(self._draws @ np.bincount(self._block, by_episode) / self._episodes, [0.025, 0.975])
        return _rounded(low), _rounded(high)

    def difference(self, by_episode: Floats) -> AllocatorDifference:
        return AllocatorDifference(mean=_rounded(by_episode.mean()), interval=self.interval(by_episode))


def check_budget(budget: int) -> None:
    """Raise `InputError` unless the budget is a whole number of reviews within the limit."""
    if isinstance(budget, bool) or not isinstance(budget, int) or not 1 <= budget <= MAX_STEPS:
        raise InputError(
            f"budget is {budget!r}. Give a whole number of reviews in an episode, from 1 to {MAX_STEPS:,}."
        )


def score(steps: Steps, budget: int = 1, *, judged: list[str] | None = None) -> OversightReport:
    """Score every allocator on the steps. The verdict is on the `judged` ones, by default all that have a score."""
    check_budget(budget)
    budgets = sorted({budget, *(k for k in BUDGETS if k <= steps.lengths.max())})
    resampler = _Resampler(steps)
    unforeseen = {
        name: online(steps, own, budgets) for name, own in steps.scores.items() if _has_online_form(name, steps)
    }
    by_budget = {}
    for k in budgets:
        picks = {"never": np.zeros(len(steps.gain)), "random": at_random(steps, k)}
        picks |= {name: ranked(steps, own, k) for name, own in steps.scores.items()}
        picks.setdefault(f"random{ONLINE}", online_at_random(steps, k))
        picks |= {name + ONLINE: chances[k] for name, chances in unforeseen.items()}
        for name, hindsight in zip(ORACLES, (steps.gain, 1 - steps.correct), strict=True):
            picks.setdefault(name, ranked(steps, hindsight, k))
        by_budget[k] = _judge(steps, picks, k, resampler)

    allocators, bins = by_budget[budget], reliability(steps.confidence, steps.correct)
    regrets = {name: each.regret for name, each in allocators.items() if name not in ORACLES}
    corrected = {name: r for name in regrets if (r := allocators[name].regret_if_corrected) is not None}
    own = [name for name in steps.scores if name not in ("never", "random", *ORACLES)]
    return OversightReport(
        episodes=len(steps.lengths),
        steps=len(steps.gain),
        blocks=resampler.blocks,
        budget=budget,
        accuracy=_rounded(steps.correct.mean()),
        ece=_rounded(sum(each.steps * abs(each.accuracy - each.confidence) for each in bins) / len(steps.gain)),
        verdict=" ".join(verdict(name, allocators[name], budget) for name in judged or own)
        or "There is no allocator to judge: add a score_NAME column for each.",
        allocators=allocators,
        by_budget=by_budget,
        reliability=bins,
        ranking=sorted(regrets, key=regrets.__getitem__),
        ranking_if_corrected=sorted(corrected, key=corrected.__getitem__) or None,
        ranking_survives=_same_order(regrets, corrected) if corrected else None,
        notes=[
            f"{name} is the file's own score_{name}, not the built-in one." for name in steps.scores if name not in own
        ],
    )


def reliability(confidence: Floats, correct: Floats) -> list[Bin]:
    """Return a bin for each tenth of confidence that has a step."""
    place, bins = np.minimum(np.floor(10 * confidence), 9), []
    for i in np.unique(place).tolist():
        rows = place == i
        count, right = int(rows.sum()), int(correct[rows].sum())
        stated = float(confidence[rows].mean())
        bins.append(
            Bin(low=i / 10, steps=count, confidence=stated, accuracy=right / count, interval=wilson(right, count))
        )
    return bins


def verdict(name: str, allocation: Allocation, budget: int) -> str:
    """Return a sentence on whether an allocator beats reviewing at random and never reviewing."""
    opening = f"With {budget:,} {'review' if budget == 1 else 'reviews'} in an episode, {name}"
    if allocation.versus_random.interval is None:
        return f"{opening} cannot be said to beat random or never: an interval needs {MIN_BLOCKS} blocks to resample."
    return f"{opening} {compared(allocation.versus_random, 'random')} and {compared(allocation.versus_never, 'never')}."


def compared(difference: AllocatorDifference, rival: str) -> str:
    """Return a clause on how an allocator did against a rival."""
    if difference.interval is None:
        return f"has too few blocks to be compared with {rival} (regret {difference.mean:+.4f})"
    low, high = difference.interval
    finding = "beat" if high < 0 else "did worse than" if low > 0 else "could not be told apart from"
    return f"{finding} {rival} (regret {difference.mean:+.4f}, 95% interval {low:+.4f} to {high:+.4f})"


def _judge(steps: Steps, picks: dict[str, Floats], budget: int, resampler: _Resampler) -> dict[str, Allocation]:
    gains = {"plain": steps.gain, "binary": 1 - steps.correct, "corrected": steps.gain_if_corrected}
    best = {kind: (gain, ranked(steps, gain, budget)) for kind, gain in gains.items() if gain is not None}

    def regret(chances: Floats, kind: str = "plain") -> Floats:
        gain, oracle = best[kind]
        lost = steps.totals((oracle - chances) * gain)
        # Where equal gains cancel, what is left is rounding, which would pass for a regret or a difference.
        return np.where(np.abs(lost) <= 1e-12 * steps.totals(np.abs(gain)), 0.0, lost) / steps.lengths

    def allocation(chances: Floats) -> Allocation:
        own, binary = regret(chances), regret(chances, "binary")
        corrected = regret(chances, "corrected") if "corrected" in best else None
        return Allocation(
            regret=_rounded(own.mean()),
            binary_regret=_rounded(binary.mean()),
            reviews=round(float(chances.sum()), 2),
            regret_interval=resampler.interval(own),
            binary_regret_interval=resampler.interval(binary),
            versus_random=resampler.difference(own - of_random),
            versus_never=resampler.difference(own - of_never),
            versus_equal_spend=resampler.difference(own - regret(at_random(steps, steps.totals(chances)))),
            regret_if_corrected=None if corrected is None else _rounded(corrected.mean()),
            regret_if_corrected_interval=None if corrected is None else resampler.interval(corrected),
        )

    of_random, of_never = regret(picks["random"]), regret(picks["never"])
    return {name: allocation(chances) for name, chances in picks.items()}


def _has_online_form(name: str, steps: Steps) -> bool:
    return not (name.endswith(ONLINE) or name + ONLINE in steps.scores or name in ("never", *ORACLES))


def _same_order(first: dict[str, float], second: dict[str, float]) -> bool:
    return all((first[a] - first[b]) * (second[a] - second[b]) >= 0 for a, b in combinations(first, 2))


def _rounded(number: float) -> float:
    return round(float(number), _DIGITS) + 0.0
