"""A time limit for code that may block, since LangGraph's own node timeout can only cancel a coroutine."""

import contextvars
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

_WATCH_SECONDS = 0.2
_SWITCH_SECONDS = 0.0001


class DeadlineError(TimeoutError):
    """The work did not finish in time."""


def within(
    seconds: float,
    work: Callable[[], T],
    *,
    context: contextvars.Context | None = None,
    on_expiry: Callable[[], None] = lambda: None,
    watch: Callable[[], None] = lambda: None,
    clock: Callable[[], float] = time.monotonic,
    running: set[object] | None = None,
) -> T:
    """Return what `work` returns on a daemon thread, or raise `DeadlineError` once `clock` has moved on by `seconds`.

    `watch` is called during the wait, and may raise to give up early. Python cannot stop a thread, so work that is
    given up runs on and its result is dropped. `on_expiry` must cut it off from everything that it could change.
    `running` holds an entry for as long as the work runs.
    """
    outcome: Future[T] = Future()
    if running is not None:
        running.add(outcome)
        outcome.add_done_callback(running.discard)

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 - it is raised again on the caller's thread
            outcome.set_exception(error)

    context = contextvars.copy_context() if context is None else context
    threading.Thread(target=context.run, args=[attempt], daemon=True).start()
    end = clock() + seconds
    try:
        while not wait([outcome], min(_WATCH_SECONDS, end - clock())).done:
            watch()
            if clock() >= end:
                raise DeadlineError(f"no answer within {seconds:g} s")
    except BaseException:
        on_expiry()
        _abandon_thread()
        raise
    return outcome.result()


def _abandon_thread() -> None:
    # A busy loop that is left running would otherwise hold up each of the run's reads and writes for 5 ms.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # The work may be stuck in a thread pool of its own, as LangGraph's tools are. Such workers inherit `daemon`, but
    # Python waits for them at exit all the same, and has no public way to be told not to.
    workers = getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", {})
    for worker in threading.enumerate():
        if worker.daemon:
            workers.pop(worker, None)
