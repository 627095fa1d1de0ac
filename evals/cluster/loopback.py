"""A real cluster on this machine, for drills that kill its nodes."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator
from typing import Any

import distributed


@contextlib.contextmanager
def loopback_cluster(nodes: int) -> Iterator[Any]:
    """Each node is a process with a folder of its own, and is replaced if it dies. There is no dashboard."""
    dask: Any = distributed
    with (
        tempfile.TemporaryDirectory(prefix="tickgraph-", ignore_cleanup_errors=True) as scratch,
        dask.LocalCluster(
            n_workers=nodes,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # with None, Dask still serves its health check, on port 8787
            scheduler_kwargs={"dashboard": False},
            local_directory=scratch,
            memory_limit=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster
