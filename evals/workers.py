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
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

from ..checkpoints.errors import InputError, RunError, TickgraphError

T = TypeVar("T")

MAX_WORKERS = 1_000
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def workers_for(requested: int | None) -> int:
    if requested is not None and not 1 <= requested <= MAX_WORKERS:
        raise InputError(f"workers is {requested}. Give a number from 1 to {MAX_WORKERS:,}.")
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return requested or usable or 1


def in_processes(jobs: Sequence[Callable[[], T]], workers: int) -> Generator[tuple[int, T | TickgraphError]]:
    """Each job's index and its result or error, as it ends. Closing the generator kills what is still running."""
    own, started, closed = threading.local(), [], threading.Event()

    def run(job: Callable[[], T]) -> Any:
        if getattr(own, "process", None) is None:
            own.process = _start()
            started.append(own.process)
        try:
            if not closed.is_set():
                pickle.dump(job, own.process.stdin)
                own.process.stdin.flush()
                return pickle.load(own.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            pass
        dead, own.process = own.process, None
        _kill(dead.pid)
        return RunError(f"its worker process ended with code {dead.wait()}")

    pool = ThreadPoolExecutor(workers)
    try:
        futures = {pool.submit(run, job): index for index, job in enumerate(jobs)}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        closed.set()
        pool.shutdown(wait=False, cancel_futures=True)
        for process in started:
            if process.returncode is None:
                _kill(process.pid)  # a run may be killed anywhere
        pool.shutdown()
        for process in started:
            with contextlib.suppress(OSError):
                process.communicate()


def _start() -> "subprocess.Popen[bytes]":
    # -P: the user's folder may hold a module named like one of the standard library's.
    command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=_ONE_THREAD | dict(os.environ), start_new_session=True, **pipes)


def _kill(worker: int) -> None:
    """With whatever it has started."""
    with contextlib.suppress(OSError):
        os.killpg(worker, signal.SIGKILL) if hasattr(os, "killpg") else os.kill(worker, signal.SIGTERM)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    _kill(os.getpid())


def _serve(parent: int) -> None:
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a job prints must not land among the results
    threading.Thread(target=_die_with, args=[parent], daemon=True).start()
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        try:
            result = pickle.load(sys.stdin.buffer)()
        except TickgraphError as error:
            result = error
        except Exception as error:  # noqa: BLE001 - one job's bug must not sink the others
            result = RunError(f"{type(error).__name__}: {error}")
        pickle.dump(result, results)
        results.flush()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
