"""Keeps a pool busy with runs until each has ended, or can go no further."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ...checkpoints.errors import InputError, needing
from ...checkpoints.runfile import reading, writing
from ...runtime.answers import checked_answer
from ...runtime.approvals import Approvals, Approver, Question
from ...runtime.installed import workflow_of
from .workers import Job, LocalPool, Pool


def pool_for(workers: int | None, cluster: str | None) -> contextlib.closing[Pool]:
    """Return a pool of so many local `workers`, or that of the Dask scheduler at the address `cluster`."""
    if cluster is None:
        return contextlib.closing(LocalPool(workers))
    if workers is not None:
        raise InputError("--workers counts local processes, and a cluster brings its own. Give one of the two.")
    with needing("cluster", "--cluster"):
        from ..cluster.client import ClusterPool
    return contextlib.closing(ClusterPool(cluster))


def play_all(
    pool: Pool, folders: Iterable[Path], job_for: Callable[[Path], Job | None], approver: Approver
) -> Iterator[tuple[Path, Any]]:
    """Yield each job's folder as it ends, with its result, error or unanswered `Question`, or None if it goes on.

    Where `job_for` gives None, the run waits for another job to end, and is left if there is none.
    """
    queued, busy = deque(folders), 0
    while True:
        while queued and busy < pool.slots() and (job := job_for(queued[0])):
            pool.submit(job, queued.popleft())
            busy += 1
        if not busy:
            return
        folder, result = pool.take()
        busy -= 1
        if isinstance(result, str):
            result = _unanswered(folder, approver) if result == "waiting" else None
        if result is None:
            queued.appendleft(folder)  # few runs are under way at a time, so an interruption leaves few half done
        yield folder, result


def _unanswered(run: Path, approver: Approver) -> Question | None:
    with reading(run) as file:
        question = Approvals(file).pending()
    if question is None or (decision := approver(question)) is None:
        return question
    with writing(run) as file:
        Approvals(file).decide(question, checked_answer(workflow_of(file), question, decision))
    return None
