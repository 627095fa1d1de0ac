"""A time limit for code that may block, since LangGraph's own node timeout can only cancel a coroutine."""

import contextvars
import ctypes
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

_WATCH_SECONDS = 0.2


class DeadlineError(TimeoutError):
    pass


def within(
    seconds: float,
    work: Callable[[], T],
    *,
    context: contextvars.Context | None = None,
    on_expiry: Callable[[], None] = lambda: None,
    watch: Callable[[], None] = lambda: None,
    clock: Callable[[], float] = time.monotonic,
) -> T:
    """Do `work` on a thread of its own. `on_expiry` must cut it off from anything that it could leave half done.

    `watch` is called while it waits, and may raise to give the work up early.
    """
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 - it is raised again on the caller's thread
            outcome.set_exception(error)

    thread = threading.Thread(
        target=(contextvars.copy_context() if context is None else context).run, args=[attempt], daemon=True
    )
    thread.start()
    end = clock() + seconds
    try:
        while not wait([outcome], min(_WATCH_SECONDS, end - clock())).done:
            watch()
            if clock() >= end:
                raise DeadlineError(f"no answer within {seconds:g} s")
    except BaseException:
        on_expiry()
        _abandon(thread)
        raise
    return outcome.result()


def _abandon(thread: threading.Thread) -> None:
    if thread.is_alive():
        # Ends a busy loop, which would otherwise slow the rest of the run. A blocked call ends when it returns.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
    # The work may be stuck in a thread pool of its own, as LangGraph's tools are. Such workers inherit `daemon`, but
    # Python waits for them at exit all the same, and has no public way to be told not to.
    workers = getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", {})
    for worker in threading.enumerate():
        if worker.daemon:
            workers.pop(worker, None)
