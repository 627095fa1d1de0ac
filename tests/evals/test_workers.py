import contextlib
import os
from functools import partial
from pathlib import Path

from tickgraph import RunError
from tickgraph.evals.batch.workers import LocalPool


def test_a_job_that_prints_fails_or_dies_does_not_disturb_the_next():
    results = []
    with contextlib.closing(LocalPool(1)) as pool:
        for job in (print, int, partial(os.execl, "/bin/sh", "sh", "-c", "exit 7"), str):
            pool.submit(job, Path("run"))
            results.append(pool.take()[1])
    assert (results[0], results[3]) == (None, str(Path("run").absolute()))
    assert isinstance(results[1], RunError)
    assert "TypeError" in str(results[1])
    assert "its worker process ended" in str(results[2])
