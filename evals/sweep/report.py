"""What a sweep found. This is `sweep.json`."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, JsonValue

from ...runtime.approvals import Question
from ...runtime.reports.result import Part, Result
from ...runtime.reports.table import ResultTable
from ...runtime.reports.text import counted
from .paired import Difference
from .run_results import RunResult
from .selection import Best

REPORT = "sweep.json"


class SweepRun(RunResult):
    """One run of a sweep, with its result so far."""

    run: str
    """Its folder."""
    arm: str
    seed: int

    def in_words(self) -> str:
        return f"{self.arm}, seed {self.seed}, {self.status}, {counted(self.ticks, 'tick')}. {self.error or ''}".strip()


class SweepArm(Result):
    """One arm's settings and figures."""

    name: str
    settings: dict[str, JsonValue]
    finished: int
    mean_return: float | None
    sharpe: float | None
    differences: list[Difference]
    """From the first arm."""


class Sweep(Result):
    """A sweep's arms and runs, and how the arms differ."""

    sweep: str
    """Its folder."""
    status: Literal["completed", "failed", "waiting", "stopped", "unfinished"]
    """It has `failed` if any run has, and is `stopped` if its budget ran out. Only `open` finds it `unfinished`."""
    reason: str | None = None
    scenario: str
    seeds: int
    ranked: str
    """The group whose returns rank the arms. It is empty if the workflow has no returns."""
    comparisons: int
    arms: list[SweepArm] = Field(min_length=1)
    best: Best | None
    runs: list[SweepRun]
    reused: int = 0
    """How many of them an earlier command had finished."""
    pending: dict[str, Question] = {}
    """By the run's path within the sweep."""

    def tables(self) -> list[ResultTable]:
        """Return its arms, findings, best arm and failures as tables."""
        from .tables import tables

        return tables(self)

    def in_words(self) -> str:
        return f"{self.scenario}, {self.status}, {counted(len(self.arms), 'arm')}, {counted(self.seeds, 'seed')}"

    def in_detail(self) -> Sequence[Part]:
        return [f"It is in {self.sweep}.", self.reason or "", *self.tables()]
