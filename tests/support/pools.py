"""One worker process for all the tests that play batches."""

import contextlib

import pytest

from tickgraph.evals.batch.dispatch import pool_for
from tickgraph.evals.batch.workers import LocalPool


@pytest.fixture(scope="session")
def shared_pool():
    with contextlib.closing(LocalPool(1)) as pool:
        yield pool


@pytest.fixture(scope="module")
def one_worker_for_all(shared_pool):
    """Starting a worker costs as much as ten tiny runs, so the sweeps, benches and exams that ask for one share it."""

    def pool(workers, cluster):
        return contextlib.nullcontext(shared_pool) if (workers, cluster) == (1, None) else pool_for(workers, cluster)

    with pytest.MonkeyPatch.context() as patch:
        for module in ("sweep.run_sweep", "bench.run_bench", "exam.run_exam"):
            patch.setattr(f"tickgraph.evals.{module}.pool_for", pool)
        yield
