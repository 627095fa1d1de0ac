"""Lets a graph have async nodes, while the engine itself stays synchronous.

Coroutines run on one event loop for the whole process, so that an author's async clients outlive any tick. Whatever
would block that loop goes to a thread, and a tick is not over until those threads are.
"""

import asyncio
import contextvars
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from ..checkpoints.errors import RunError

T = TypeVar("T")

_MOST_THREADS = 1_024
_THREADS: contextvars.ContextVar[ThreadPoolExecutor | None] = contextvars.ContextVar("threads", default=None)


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the shared loop, and return its result once it and the threads that it began have ended."""
    loop, thread = _loop(os.getpid())
    if threading.current_thread() is thread:
        work.close()
        raise RunError("An async node called an async tool without `await`. Use: await turn.acall(...)")
    threads, context = ThreadPoolExecutor(_MOST_THREADS), contextvars.copy_context()
    context.run(_THREADS.set, threads)
    future = context.run(asyncio.run_coroutine_threadsafe, work, loop)
    try:
        return future.result()
    finally:
        threads.shutdown(wait=not future.cancel())  # it is still running only after a second Ctrl-C


def completed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Call a function, sync or async, and return its result."""
    result = function(*arguments, **keywords)
    return wait_for(result) if inspect.iscoroutine(result) else result


async def in_thread(function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> T:
    """Await a blocking call. If the caller is cancelled, the call still runs to its end, and so is journalled."""
    call = partial(contextvars.copy_context().run, function, *arguments, **keywords)
    return await asyncio.get_running_loop().run_in_executor(_THREADS.get(), call)


@cache
def _loop(process: int) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    """A forked process inherits no threads, so it gets a loop of its own."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="tickgraph-loop", daemon=True)
    thread.start()
    return loop, thread
