"""Work that takes many runs. Calling the same function again finishes what an interruption left."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tickgraph.checkpoints.folders import Progress
from tickgraph.execution import Approve

if TYPE_CHECKING:
    from tickgraph.evals.bench.scorecard import Scorecard
    from tickgraph.evals.sweep.report import Sweep


def bench(
    *,
    quick: bool = False,
    out: str | os.PathLike[str] | None = None,
    approve: Approve = "all",
    model: str | None = None,
    base_url: str | None = None,
    trust: bool = False,
    overrides: Mapping[str, object] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> "Scorecard":
    """Play the golden workflows and the fault drills, and give the scorecard.

    `model`, a name at `base_url`, gets a seat in every golden workflow, and `overrides` sets its keys, such as
    `model.mode`. `workers` is one for each core by default. `cluster` is a Dask scheduler's address, to use instead.
    `progress` is called with the folder, the runs judged and the runs planned.
    """
    from tickgraph.evals.bench import run_bench as running

    return running.bench(
        quick=quick,
        out=out,
        approve=approve,
        model=model,
        base_url=base_url,
        trust=trust,
        overrides=overrides or {},
        workers=workers,
        cluster=cluster,
        progress=progress,
    )


def sweep(
    scenario: str | os.PathLike[str] | Mapping[str, object],
    *,
    seeds: int,
    vary: Mapping[str, Sequence[object]] | None = None,
    ticks: int | None = None,
    overrides: Mapping[str, object] | None = None,
    rank: str | None = None,
    out: str | os.PathLike[str] | None = None,
    approve: Approve = "all",
    model: str | None = None,
    base_url: str | None = None,
    trust: bool = False,
    budget: Mapping[str, object] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    segment: int | None = None,
    progress: Progress | None = None,
) -> "Sweep":
    """Play every combination of the values in `vary` with seeds 1 to `seeds`, and compare these arms.

    `vary` maps dotted keys to lists of values. `rank` names the group whose returns pick the best arm. `budget`, such
    as `{"usd": 5}`, is for all runs together. `cluster` is the address of a Dask scheduler, whose nodes play `segment`
    ticks at a time. A run that fails is reported in the result. All else is as for `run` and `bench`.
    """
    from tickgraph.evals.sweep import run_sweep as running

    return running.sweep(
        scenario,
        seeds=seeds,
        vary=vary or {},
        overrides={**(overrides or {}), **({} if ticks is None else {"ticks": ticks})},
        rank=rank,
        out=out,
        approve=approve,
        model=model,
        base_url=base_url,
        trust=trust,
        budget=budget or {},
        workers=workers,
        cluster=cluster,
        segment=segment,
        progress=progress,
    )
