"""The task that a Dask worker runs.

The job goes on to a process of its own, as it does without a cluster. So a worker's threads do not share an
interpreter, and a run that is killed does not take its node with it.
"""

import tempfile
from pathlib import Path

from distributed import get_worker

from ..batch.workers import WorkerProcesses

_PROCESSES = WorkerProcesses()


def segment(job: bytes) -> bytes:
    """Run a pickled job in a scratch folder on this worker, and return its pickled result."""
    with tempfile.TemporaryDirectory(prefix="tickgraph-", dir=get_worker().local_directory) as scratch:
        return _PROCESSES.call(job, Path(scratch))
