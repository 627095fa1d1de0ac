"""What scoring gives, as it is stored in `oversight.json`."""

from collections.abc import Sequence
from typing import Literal

from ....evals.intervals import Interval
from ....runtime.approvals import Question
from ....runtime.reports.result import Part, Result
from ....runtime.reports.text import counted


class AllocatorDifference(Result):
    """A difference in regret, paired by episode. Below 0 is better."""

    mean: float
    interval: Interval | None


class Allocation(Result):
    """One allocator's figures under one budget."""

    regret: float
    binary_regret: float
    reviews: float
    """Fractional for an allocator that tosses a coin."""
    regret_interval: Interval | None
    binary_regret_interval: Interval | None
    versus_random: AllocatorDifference
    versus_never: AllocatorDifference
    versus_equal_spend: AllocatorDifference
    """Against random picks, as many in each episode as this allocator made."""
    regret_if_corrected: float | None
    regret_if_corrected_interval: Interval | None


class Bin(Result):
    """The steps whose confidence lies in one tenth, and how often they were right."""

    low: float
    steps: int
    confidence: float
    accuracy: float
    interval: Interval | None


class OversightReport(Result):
    """The figures of a study or of a table of steps. While a study is `waiting`, it has none."""

    status: Literal["completed", "waiting"] = "completed"
    folder: str | None = None
    pending: dict[str, Question] = {}
    """By run."""
    episodes: int = 0
    steps: int = 0
    blocks: int = 0
    """The units that were resampled."""
    budget: int
    accuracy: float | None = None
    ece: float | None = None
    verdict: str = ""
    allocators: dict[str, Allocation] = {}
    by_budget: dict[int, dict[str, Allocation]] = {}
    reliability: list[Bin] = []
    ranking: list[str] = []
    """Lowest regret first, without the oracles."""
    ranking_if_corrected: list[str] | None = None
    ranking_survives: bool | None = None
    notes: list[str] = []

    def in_words(self) -> str:
        return f"{self.status}, {counted(self.episodes, 'episode')}, {counted(self.steps, 'step')}"

    def in_detail(self) -> Sequence[Part]:
        return [self.verdict, f"Lowest regret first: {', '.join(self.ranking)}." * bool(self.ranking), *self.notes]
