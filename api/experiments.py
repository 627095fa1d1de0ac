"""Work that takes many runs. Calling the same function again finishes what an interruption left."""

import os
from typing import TYPE_CHECKING

from tickgraph.running import Approve, Progress

if TYPE_CHECKING:
    from tickgraph.evals.bench.scorecard import Scorecard


def bench(
    *,
    quick: bool = False,
    out: str | os.PathLike[str] | None = None,
    approve: Approve = "all",
    model: str | None = None,
    base_url: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> "Scorecard":
    """Play the golden workflows and the fault drills, and give the scorecard.

    `model`, a name at `base_url`, gets a seat in every golden workflow. `workers` is one for each core by default.
    `progress` is called with the folder, the runs judged and the runs planned.
    """
    from tickgraph.evals.bench import running

    return running.bench(
        quick=quick, out=out, approve=approve, model=model, base_url=base_url, workers=workers, progress=progress
    )
