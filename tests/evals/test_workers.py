import os
from functools import partial

from tickgraph import RunError
from tickgraph.evals.workers import in_processes


def test_a_job_that_prints_fails_or_dies_does_not_disturb_the_next():
    jobs = [partial(print, "noise"), partial(int, "x"), partial(os._exit, 7), partial(pow, 2, 10)]
    results = dict(in_processes(jobs, workers=1))
    assert (results[0], results[3]) == (None, 1024)
    assert isinstance(results[1], RunError)
    assert "ValueError" in str(results[1])
    assert "its worker process ended" in str(results[2])
