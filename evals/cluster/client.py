"""The `Pool` of a Dask cluster. Dask places each job, and plays it again elsewhere if its node is lost.

A job carries its run file so far, and the scheduler keeps the job until its result is here. So a lost node costs only
the segments that it held, and the only lasting copy of a run is the one in the caller's folder.
"""

import contextlib
import importlib.metadata
import logging
import pickle
import warnings
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import distributed

from ...checkpoints.errors import InputError, RunError, TickgraphError
from ...runtime.deadline import within
from ..batch.workers import Job
from . import node
from .loopback import credentials_for
from .parcels import Parcel, RemoteJob, pack, unpack

CONNECT_SECONDS = 5

_dask: Any = distributed  # most of it has no annotations
_LOG = logging.getLogger("tickgraph")


class ClusterPool:
    """The `Pool` of the Dask scheduler at an address. Making one raises `InputError` if it cannot be used."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._folders: dict[str, Path] = {}
        self._fresh: dict[Path, Parcel] = {}
        """Runs that have just come back and go out again as they are. Packing is most of this process's work."""
        self._unsent: list[tuple[Path, TickgraphError]] = []
        with contextlib.ExitStack() as stack:
            # Dask logs pages of tracebacks for trouble that is reported here in a line.
            stack.enter_context(_dask.utils.silence_logging_cmgr(logging.CRITICAL))
            self._client = _connect(address)
            stack.callback(self._client.close)
            self._running = _dask.as_completed(loop=self._client.loop)
            self._check_installations()
            self._threads = self._count_threads()
            self._on_close = stack.pop_all()
        if not self._threads:
            _LOG.warning("The cluster at %s has no workers yet. Waiting for one.", address)

    def slots(self) -> int:
        """Return two for each thread, so that none is idle while a result travels."""
        return 2 * max(self._threads, 1)

    def submit(self, job: Job, folder: Path) -> None:
        try:
            sealed = pickle.dumps(RemoteJob(job, self._fresh.pop(folder, {}) or pack(folder), str(folder)))
        except TickgraphError as error:
            self._unsent.append((folder, error))
            return
        if self._client.status != "running":
            raise self._lost()
        with warnings.catch_warnings():
            # Dask would have large data scattered to a worker, where it would be lost with that worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(node.segment, sealed, pure=False)
        self._folders[future.key] = folder
        self._running.add(future)

    def take(self) -> tuple[Path, Any]:
        if self._unsent:
            return self._unsent.pop()
        future = next(self._running)
        folder = self._folders.pop(future.key)
        try:
            returned = pickle.loads(future.result())
        except _dask.KilledWorker:
            return folder, RunError("Several nodes in a row were lost while they played it.")
        except CancelledError as error:
            raise self._lost() from error
        except Exception as error:  # noqa: BLE001 - one node's trouble, such as a full disk, must not sink the rest
            return folder, RunError(f"Its node failed with {type(error).__name__}: {error}")
        finally:
            future.release()
        if isinstance(returned, TickgraphError):
            return folder, returned
        result, parcel = returned
        try:
            unpack(parcel, folder)
        except TickgraphError as error:
            return folder, error
        if result == "handed over":
            self._fresh[folder] = parcel
        with contextlib.suppress(OSError, RuntimeError):  # a lost scheduler is reported at the next step
            self._threads = self._count_threads()
        return folder, result

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._on_close.close()

    def _count_threads(self) -> int:
        return sum(self._client.nthreads().values())

    def _check_installations(self) -> None:
        version = importlib.metadata.version
        found = self._client.run(version, "tickgraph", on_error="return")
        try:
            found["its scheduler"] = self._client.run_on_scheduler(version, "tickgraph")
        except ImportError as error:
            found["its scheduler"] = error
        for machine, theirs in found.items():
            if theirs != version("tickgraph") and not isinstance(theirs, OSError):  # that one is only unreachable
                has = f"tickgraph {theirs}" if isinstance(theirs, str) else "no tickgraph"
                raise InputError(
                    f"In the cluster at {self._address}, {machine} has {has}. "
                    f"Install tickgraph {version('tickgraph')} with its `cluster` extra on every machine."
                )

    def _lost(self) -> RunError:
        return RunError(f"The scheduler at {self._address} is gone. All that came back from it is kept.")


def _connect(address: str) -> Any:
    advice = "Give the address that `dask scheduler` prints, such as tls://127.0.0.1:8786."
    if not address.strip():
        raise InputError(f"--cluster has no address. {advice}")
    options = {"timeout": CONNECT_SECONDS, "set_as_default": False, "security": credentials_for(address)}
    try:
        # Dask's own timeout does not cover its greeting, which another kind of server never answers.
        return within(2 * CONNECT_SECONDS, lambda: _dask.Client(address, **options))
    except OSError as error:
        raise InputError(f"No Dask scheduler answered at {address}. {advice}") from error
    except Exception as error:
        raise InputError(f"--cluster {address} cannot be used ({error!s:.200}). {advice}") from error
