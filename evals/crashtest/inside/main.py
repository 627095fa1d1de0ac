"""One life of the app, from inside: guard the process, import the app, play its graph, and report how it ended."""

import asyncio
import contextlib
import inspect
import os
import random
import sys
import threading
import time
from collections.abc import Awaitable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Queue
from types import FrameType
from typing import Any, NoReturn

import langsmith
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.memory import InMemoryStore
from vcr.patch import patch_cassette

from ....checkpoints.errors import InputError
from .. import secrets
from ..events import BACKGROUND, IMPORT, OBSERVE, Described, Failed, Finished, Observed
from ..life import Life
from . import landlock, other_calls
from .contents import plain
from .driver import steps
from .http_calls import SwitchedCassette, record_failures
from .saver import Store, WatchedSaver
from .scratch_files import ScratchFiles
from .switchboard import Switchboard
from .user_code import Graph, built, compiled, load, needs_async
from .watch import Attempt, Watch

_SECONDS_FOR_BACKGROUND_WORK = 3


def live(life: Life, folder: Path, events: Connection) -> NoReturn:
    """Play the app in this process, and end it."""
    watch = Watch(life, events)
    _prepare_process(life, folder)
    threading.Thread(target=_give_up_in_time, args=[watch], daemon=True).start()
    player, board = _Player(watch, folder), Switchboard(watch)
    watch.follow_threads()
    player.files.install()
    other_calls.switch_programs(board, player.files.redirected)
    other_calls.switch_mail(board)
    other_calls.switch_connections(board)
    with patch_cassette(SwitchedCassette(board)):
        record_failures(board)
        try:
            ending: Finished | Failed = player.play()
        except BaseException as error:  # noqa: BLE001 - whatever the app raises, even SystemExit, is its result
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            ending = Failed(watch.errors.get(error, watch.outside_tasks.task), cause, watch.code.stack_of(error))
        board.note_secrets(secrets.in_environment(os.environ))
        if life.questions is None and player.graph:
            watch.report(_description(watch, player.graph, player.is_async))
        watch.end_with(ending)


class _Player:
    """Holds the graph, on our checkpointer in place of its own."""

    def __init__(self, watch: Watch, folder: Path) -> None:
        self.watch, self.app = watch, watch.life.app
        self.saver, self.store, self.files = (
            WatchedSaver(folder, watch),
            Store(folder, watch),
            ScratchFiles(watch, folder),
        )
        self.graph: Graph | None = None
        self.is_async = watch.life.is_async
        configurable = self.app.config.get("configurable", {}) | {"thread_id": watch.life.thread}
        self.config: Any = self.app.config | {"configurable": configurable}

    def play(self) -> Finished:
        """Import the app, and take its graph to the end."""
        made = built(load(self.app.target), self.config, self.saver)
        observe = load(self.app.observe) if self.app.observe else None
        if observe and self.watch.life.calls == "live" and not self.watch.life.earlier:
            self._observe(observe)
        with contextlib.ExitStack() as stack:
            made = stack.enter_context(made) if hasattr(made, "__enter__") else made
            self.is_async |= inspect.isawaitable(made) or hasattr(made, "__aenter__") or needs_async(self._adopt(made))
            state = asyncio.run(self._play_async(made)) if self.is_async else self._play_sync(self._adopt(made))
        deadline = time.monotonic() + _SECONDS_FOR_BACKGROUND_WORK
        while _has_background_work(self.watch) and time.monotonic() < deadline:
            time.sleep(0.02)
        files = self.files.contents() | self.store.contents()
        if observe:
            self._observe(observe)
        return Finished(plain(state), files)

    def _adopt(self, made: object) -> Graph:
        if self.graph is None:
            graph = compiled(made)
            if isinstance(graph.checkpointer, BaseCheckpointSaver):
                self.saver.serde = graph.checkpointer.serde
            self.graph = graph.copy({"checkpointer": self.saver, "store": graph.store or self.store})
            self.watch.outside_tasks = Attempt(BACKGROUND)
        return self.graph

    def _options(self) -> dict[str, Any]:
        config = self.config | {"callbacks": [self.watch]}
        return {"config": config, "context": self.app.context, "durability": self.app.durability}

    def _play_sync(self, graph: Graph) -> Any:
        plan, result = steps(self.watch), None
        while True:
            try:
                verb, given = plan.send(result)
            except StopIteration as end:
                return end.value
            result = graph.invoke(given, **self._options()) if verb == "invoke" else graph.get_state(self.config)

    async def _play_async(self, made: Any) -> Any:
        async with contextlib.AsyncExitStack() as stack:
            made = await stack.enter_async_context(made) if hasattr(made, "__aenter__") else made
            graph = self._adopt(await made if inspect.isawaitable(made) else made)
            plan, result, before = steps(self.watch), None, asyncio.all_tasks()
            while True:
                try:
                    verb, given = plan.send(result)
                except StopIteration as end:
                    if begun := [task for task in asyncio.all_tasks() - before if _is_users(self.watch, task)]:
                        await asyncio.wait(begun, timeout=_SECONDS_FOR_BACKGROUND_WORK)
                    return end.value
                step: Awaitable[Any] = (
                    graph.ainvoke(given, **self._options()) if verb == "invoke" else graph.aget_state(self.config)
                )
                result = await step

    def _observe(self, observe: Any) -> None:
        before, self.watch.outside_tasks = self.watch.outside_tasks, Attempt(OBSERVE)
        value = observe()
        self.watch.report(Observed(plain(asyncio.run(value) if inspect.iscoroutine(value) else value)))
        self.watch.outside_tasks = before


def _prepare_process(life: Life, folder: Path) -> None:
    with Path(os.devnull).open("wb") as nothing:
        for descriptor in (1, 2):
            os.dup2(nothing.fileno(), descriptor)
    sys.dont_write_bytecode = True
    sys.path[:] = dict.fromkeys([*life.app.import_path, *sys.path])
    sys.argv[:] = [str(life.app.target.file)]
    os.environ.update(life.app.variables | dict(os.environ))
    langsmith.configure(enabled=False)  # a hundred runs do not belong in the user's project
    random.seed(life.seed)
    if life.calls == "replay" and landlock.is_available():
        landlock.confine(folder)


def _give_up_in_time(watch: Watch) -> None:
    """Say where the app is if it does not end. If it keeps even this thread from running, the worker kills it."""
    time.sleep(watch.life.seconds)
    stack = max(map(watch.code.stack, sys._current_frames().values()), key=len)
    task = [IMPORT, *(attempt.task for attempt in [*watch.attempts[-1:], *watch.running.values()])][-1]
    watch.end_with(Failed(task, f"it did not end within {watch.life.seconds:.0f} s", stack, hung=True))


def _has_background_work(watch: Watch) -> bool:
    """A server would outlive the graph, so the work that a node has left to a pool, a thread or a queue is awaited."""
    others = (frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident())
    return (
        not all(future.done() for future in watch.futures)
        or any(thread.is_alive() and _runs_users_code(watch, thread) for thread in watch.threads)
        or any(watch.code.stack(frame) and not _waits_for_work(frame) for frame in others)
    )


def _waits_for_work(frame: FrameType) -> bool:
    queue = frame.f_back.f_locals.get("self") if frame.f_back else None
    return isinstance(queue, Queue) and not queue.queue


def _runs_users_code(watch: Watch, thread: threading.Thread) -> bool:
    work = getattr(thread, "_target", None) or getattr(thread, "function", None) or type(thread).run
    module = sys.modules.get(getattr(work.func if isinstance(work, partial) else work, "__module__", ""))
    return not thread.daemon or watch.code.owns(getattr(module, "__file__", None) or "<none>")


def _is_users(watch: Watch, task: asyncio.Task[Any]) -> bool:
    code = getattr(task.get_coro(), "cr_code", None)
    return code is not None and (watch.code.owns(code.co_filename) or code.co_name in ("post", "request", "to_thread"))


def _description(watch: Watch, graph: Graph, is_async: bool) -> Described:
    picture: dict[str, Any] = {"nodes": list(graph.nodes), "edges": []}
    with contextlib.suppress(Exception):  # drawing runs the graph's reducers on empty values
        drawn = graph.get_graph()
        picture = {"nodes": list(drawn.nodes), "edges": [(e.source, e.target, e.conditional) for e in drawn.edges]}
    forgets = isinstance(graph.store, InMemoryStore)
    return Described(picture, watch.code.definitions(graph), watch.code.libraries(), is_async, forgets)
