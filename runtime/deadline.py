"""A time limit for code that may block, since LangGraph's own node timeout can only cancel a coroutine."""

import contextvars
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


class DeadlineError(TimeoutError):
    pass


def within(
    seconds: float,
    work: Callable[[], T],
    *,
    context: contextvars.Context | None = None,
    on_expiry: Callable[[], None] = lambda: None,
) -> T:
    """Do `work` on a thread of its own. `on_expiry` must cut it off from anything that it could leave half done."""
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
    thread.join(seconds)
    if not outcome.done():
        on_expiry()
        # Ends a busy loop, which would otherwise slow the rest of the run. A blocked call ends when it returns.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
        raise DeadlineError(f"no answer within {seconds:g} s")
    return outcome.result()
