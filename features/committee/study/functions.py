"""The review-allocation study, and its scores for the decisions of any agent."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ....checkpoints.folders import Progress
from ....runtime.approvals import Approve

if TYPE_CHECKING:
    from ....runtime.tables.dates import DateOrder
    from ....runtime.tables.numerals import Mark
    from .report import OversightReport


def oversight_run(
    *,
    out: str | os.PathLike[str] | None = None,
    episodes: int | None = None,
    budget: int = 1,
    seed: int = 0,
    prices: str | os.PathLike[str] | None = None,
    symbol: str | None = None,
    column: str | None = None,
    date_order: "DateOrder | None" = None,
    decimal: "Mark | None" = None,
    approve: Approve = "all",
    model: str | None = None,
    base_url: str | None = None,
    trust: bool = False,
    overrides: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> "OversightReport":
    """Play the study and score it. Called again, it finishes what an interruption left, or only scores.

    `episodes` is 120, or as many as `prices` has room for. `prices` is read as by `read_prices`, and is the
    five-stock sample by default. `model`, a name at `base_url`, casts the votes; `overrides` holds its settings, such
    as `model.mode`, and any `splits.SYMBOL` or `real_moves.SYMBOL`.
    With `approve="all"`, the simulated reviewer answers escalations.
    """
    from ....scenarios.prices import SAMPLE, read_prices
    from .study import planned, study

    reading: dict[str, Any] = {"symbol": symbol, "column": column, "date_order": date_order, "decimal": decimal}
    data = read_prices(SAMPLE if prices is None else prices, **reading)
    plan = planned(data, reading, episodes=episodes, budget=budget, seed=seed, model=model, overrides=overrides or {})
    return study(plan, data, out=out, approve=approve, base_url=base_url, trust=trust, progress=progress)


def oversight_score(
    steps: str | os.PathLike[str],
    *,
    budget: int = 1,
    decimal: "Mark | None" = None,
    out: str | os.PathLike[str] | None = None,
) -> "OversightReport":
    """Score a table with the columns episode, step, confidence, correct, gain, and a score_NAME for each allocator.

    `decimal` is the decimal mark, where the file leaves it unclear. `out` is a folder for the report and its plots.
    """
    from .plots import saved
    from .scoring import score
    from .steps import read_steps

    report = score(read_steps(steps, decimal), budget)
    return report if out is None else saved(report, out)
