"""LangGraph's SQLite checkpointer and store, for sync and async graphs, with a point on each side of every write."""

import asyncio
import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.pregel._executor import AsyncBackgroundExecutor, BackgroundExecutor
from langgraph.store.base import Op, PutOp, Result
from langgraph.store.sqlite import SqliteStore

from ..events import Task, What
from .watch import Watch

STORE = "the store"

_SLOW_WRITE_SECONDS = 1.0
_WRITERS = ("put_writes", "aput_writes", "_put_checkpoint_after_previous")


def connect(path: Path, **options: Any) -> sqlite3.Connection:
    """Return a connection to a database that must outlive a kill, but no power cut."""
    connection: sqlite3.Connection = sqlite3.connect(path, check_same_thread=False, **options)
    connection.execute("pragma synchronous = off")
    return connection


class WatchedSaver(SqliteSaver):
    """Each task begins only once all earlier writes are made, so that a point means the same in every run.

    That is the best that `durability="async"` can do. While the watch `is_slow`, it shows the worst.
    """

    def __init__(self, folder: Path, watch: Watch) -> None:
        super().__init__(connect(folder / "checkpoints.db"))
        self._watch = watch
        self._unwritten: set[object] = set()
        self._written = threading.Condition()
        for executor in (BackgroundExecutor, AsyncBackgroundExecutor):
            executor.submit = self._counting(executor.submit)  # type: ignore[method-assign]
        watch.settle = self._settle

    def put(self, config: RunnableConfig, checkpoint: Any, metadata: Any, new_versions: Any) -> RunnableConfig:
        time.sleep(self._delay())
        with self._points("checkpoint", self._step(config, metadata["step"])):
            return super().put(config, checkpoint, metadata, new_versions)

    def put_writes(self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = "") -> None:
        time.sleep(self._delay())
        attempts = [attempt for name, attempt in list(self._watch.by_namespace.items()) if name.endswith(task_id)]
        with self._points("result", attempts[0].task) if attempts else contextlib.nullcontext():
            super().put_writes(config, writes, task_id, task_path)

    async def aput(self, config: RunnableConfig, checkpoint: Any, metadata: Any, new_versions: Any) -> RunnableConfig:
        return await self._in_turn(lambda: self.put(config, checkpoint, metadata, new_versions))  # type: ignore[no-any-return]

    async def aput_writes(self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = "") -> None:
        await self._in_turn(lambda: self.put_writes(config, writes, task_id, task_path))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def alist(self, config: RunnableConfig | None, **filters: Any) -> AsyncIterator[CheckpointTuple]:
        for each in list(self.list(config, **filters)):
            yield each

    async def _in_turn(self, write: Callable[[], Any]) -> Any:
        return await asyncio.to_thread(write) if self._delay() else write()

    def _delay(self) -> float:
        return _SLOW_WRITE_SECONDS * self._watch.is_slow

    @contextlib.contextmanager
    def _points(self, what: What, task: Task) -> Iterator[None]:
        self._watch.reach("before", what, task)
        yield
        self._watch.reach("after", what, task)

    def _step(self, config: RunnableConfig, step: int) -> Task:
        """A checkpoint is shown with the node whose step it ends."""
        namespace = config["configurable"].get("checkpoint_ns", "")
        parent = self._watch.by_namespace.get(namespace.rstrip("0123456789").removesuffix("|") or namespace)
        parent = self._watch.by_namespace.get(namespace, parent)
        last = next((each.task for each in self._watch.attempts[::-1] if each.parent is parent), None)
        shown = last or (parent.task if parent else Task("", "__start__", "__start__"))
        return shown._replace(key=f"{parent.task.key + '/' if parent else ''}step@{step}")

    def _counting(self, submit: Callable[..., Any]) -> Callable[..., Any]:
        """LangGraph writes in the background, and has no public way to order those writes or to wait for them."""

        def submit_and_count(executor: object, function: Any, *arguments: Any, **keywords: Any) -> Any:
            if getattr(function, "__name__", "") not in _WRITERS:
                return submit(executor, function, *arguments, **keywords)
            earlier = [each for each in list(self._unwritten) if isinstance(each, Future)]

            def in_order(*given: Any) -> Any:
                wait(earlier)
                return function(*given)

            is_threaded = isinstance(executor, BackgroundExecutor)  # an event loop keeps the order by itself
            self._unwritten.add(
                future := submit(executor, in_order if is_threaded else function, *arguments, **keywords)
            )
            future.add_done_callback(self._note_written)
            return future

        return submit_and_count

    def _note_written(self, future: object) -> None:
        with self._written:
            self._unwritten.discard(future)
            self._written.notify_all()

    def _settle(self) -> None:
        if asyncio._get_running_loop() is None:  # the loop's own thread would wait for itself
            with self._written:
                self._written.wait_for(lambda: self._watch.is_slow or not self._unwritten, _SLOW_WRITE_SECONDS)


class Store(SqliteStore):
    """For a graph that has no store of its own, as LangGraph's server would give it one."""

    def __init__(self, folder: Path, watch: Watch) -> None:
        super().__init__(connect(folder / "store.db", isolation_level=None))
        self._watch = watch

    def contents(self) -> dict[str, Any]:
        """Return what it holds, as if it were one of the app's databases."""
        self.setup()
        rows = self.conn.execute(
            "select prefix, key, cast(value as text) from store order by prefix, created_at, rowid"
        )
        return {STORE: [[prefix, key, json.loads(value)] for prefix, key, value in rows]}

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        if any(isinstance(op, PutOp) for op in ops):
            self._watch.before_write(STORE, None)
        return super().batch(ops)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return self.batch(ops)
