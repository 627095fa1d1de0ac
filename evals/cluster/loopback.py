"""A real cluster on this machine, for drills that kill its nodes. It admits only the process that starts it."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator
from typing import Any

import dask
import distributed

_dask: Any = distributed  # most of it has no annotations
_CREDENTIALS: dict[str, Any] = {}


def credentials_for(address: str) -> Any:
    """Return the TLS credentials of a cluster that this process is running, or None for any other address."""
    return _CREDENTIALS.get(address)


@contextlib.contextmanager
def loopback_cluster(nodes: int) -> Iterator[Any]:
    """Start a cluster of `nodes` processes, each with a folder of its own, and each replaced if it dies.

    Every user of a machine can reach its loopback ports, and Dask runs whatever it is sent. So each connection must
    show a certificate that is made for this cluster and ends with it.
    """
    with (
        tempfile.TemporaryDirectory(prefix="tickgraph-", ignore_cleanup_errors=True) as scratch,
        dask.config.set(_private_settings(scratch)),
        _dask.LocalCluster(
            n_workers=nodes,
            threads_per_worker=1,
            host="127.0.0.1",
            security=_dask.Security.temporary(),
            dashboard_address="127.0.0.1:0",  # with None, Dask still opens an HTTP port, and takes 8787 for it
            scheduler_kwargs={"dashboard": False},
            memory_limit=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        address = cluster.scheduler_address
        _CREDENTIALS[address] = cluster.security
        try:
            yield cluster
        finally:
            del _CREDENTIALS[address]


def _private_settings(scratch: str) -> dict[str, object]:
    return {
        # The HTTP ports ask for no certificate, and by default show tasks, logs and call stacks.
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        # Dask imports from its scratch folders, which by default lie in one that any user can have made first.
        "temporary-directory": scratch,
    }
