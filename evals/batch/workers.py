"""Local worker processes, for the many runs of a bench or a sweep.

They are programs rather than a `multiprocessing` pool: a pool would run the caller's script again in each worker,
and one worker's death would break it for all.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, Protocol

from ...checkpoints.errors import InputError, RunError, TickgraphError
from ...runtime.models.environment import shell_environment

MAX_WORKERS = 1_000
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_PARENT = "TICKGRAPH_WORKER_OF"

Job = Callable[[Path], object]
"""It is pickled, and called with a folder that holds its run so far. It touches no other."""


class Pool(Protocol):
    """Where jobs are played. Once a job has ended, its run is in the caller's folder, wherever it was played."""

    def slots(self) -> int:
        """Return how many jobs it should be given at a time."""

    def submit(self, job: Job, folder: Path) -> None:
        """Start a job on the run in a folder, and return at once."""

    def take(self) -> tuple[Path, Any]:
        """Wait for a job to end, and return its folder and its result or `TickgraphError`."""

    def close(self) -> None:
        """Give up what is still running."""


class LocalPool:
    """The `Pool` of this machine."""

    def __init__(self, workers: int | None) -> None:
        self._slots = worker_count(workers)
        self._processes = WorkerProcesses()
        self._threads = ThreadPoolExecutor(self._slots)
        self._ended: SimpleQueue[tuple[Path, Future[bytes]]] = SimpleQueue()

    def slots(self) -> int:
        return self._slots

    def submit(self, job: Job, folder: Path) -> None:
        future = self._threads.submit(self._processes.call, pickle.dumps(job), folder.absolute())
        future.add_done_callback(lambda ended: self._ended.put((folder, ended)))

    def take(self) -> tuple[Path, Any]:
        folder, future = self._ended.get()
        return folder, pickle.loads(future.result())

    def close(self) -> None:
        self._processes.kill()
        self._threads.shutdown(cancel_futures=True)
        self._processes.reap()


class WorkerProcesses:
    """A process for each thread that calls. Jobs and results stay pickled, so the caller need not import them."""

    def __init__(self) -> None:
        self._own = threading.local()
        self._started: list[subprocess.Popen[bytes]] = []
        self._killed = False

    def call(self, job: bytes, folder: Path) -> bytes:
        """Run a pickled job in this thread's process, and return its pickled result or error."""
        if getattr(self._own, "process", None) is None:
            self._own.process = _start()
            self._started.append(self._own.process)
        process = self._own.process
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            if not self._killed:
                pickle.dump((job, folder), process.stdin)
                process.stdin.flush()
                return bytes(pickle.load(process.stdout))
        self._own.process = None
        _kill(process.pid)
        return pickle.dumps(RunError(f"its worker process ended with code {process.wait()}"))

    def kill(self) -> None:
        """Kill every process, and take no more jobs."""
        self._killed = True
        for process in self._started:
            if process.returncode is None:
                _kill(process.pid)  # a run may be killed anywhere

    def reap(self) -> None:
        """Wait for the killed processes to end."""
        for process in self._started:
            with contextlib.suppress(OSError):
                process.communicate()


def worker_count(workers: int | None) -> int:
    """Return the number of workers to use, by default one for each core, or raise `InputError`."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers is {workers}. Give a number from 1 to {MAX_WORKERS:,}.")
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return workers or usable or 1


def attempt(job: Job, folder: Path) -> object:
    """Return a job's result, or whatever it raised as a `TickgraphError`."""
    try:
        return job(folder)
    except TickgraphError as error:
        return error
    except Exception as error:  # noqa: BLE001 - one job's bug must not sink the others
        return RunError(f"{type(error).__name__}: {error}")


def parent_of_worker() -> int:
    """In a job, return the id of the process that gave it. `os.getppid()` may be a launcher, as in a Windows venv."""
    return int(os.environ[_PARENT])


def _start() -> "subprocess.Popen[bytes]":
    # -P: the user's folder may hold a module named like one of the standard library's.
    command = [sys.executable, "-P", "-m", __name__]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    variables = _ONE_THREAD | shell_environment() | {_PARENT: str(os.getpid())}
    return subprocess.Popen(command, env=variables, start_new_session=True, **pipes)


def _kill(worker: int) -> None:
    """With whatever it has started."""
    with contextlib.suppress(OSError):
        os.killpg(worker, signal.SIGKILL) if hasattr(os, "killpg") else os.kill(worker, signal.SIGTERM)


def _die() -> None:
    """Kill this worker and all that it has started. If a launcher started it, that leads their group."""
    _kill(os.getpgrp() if hasattr(os, "killpg") else os.getpid())


def _receive(pipe: IO[bytes], jobs: SimpleQueue[tuple[bytes, Path]]) -> None:
    """Pass on jobs until the pipe closes, as it does however the parent ends. Then die, even in mid-job."""
    try:
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                jobs.put(pickle.load(pipe))
    finally:
        _die()


def _serve() -> None:
    pipe, results = os.fdopen(os.dup(sys.stdin.fileno()), "rb"), os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())  # a job that reads its input must not take the next job
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a job prints must not land among the results
    jobs: SimpleQueue[tuple[bytes, Path]] = SimpleQueue()
    threading.Thread(target=_receive, args=[pipe, jobs], daemon=True).start()
    with contextlib.suppress(BrokenPipeError):  # the parent has gone
        while True:
            job, folder = jobs.get()
            pickle.dump(pickle.dumps(attempt(pickle.loads(job), folder)), results)
            results.flush()
    _die()


if __name__ == "__main__":
    _serve()
