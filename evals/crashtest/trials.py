"""Plays the app on the workers: for the first time, again without a kill, and with each kill."""

import pickle
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from ...checkpoints.errors import TickgraphError
from ..batch.workers import WorkerProcesses, worker_count
from .events import Event, Killed, Point, of_kind, recording_after
from .judge import History
from .life import Life
from .points import Kill

T = TypeVar("T")

_SECONDS_BEFORE_A_RESUME = 1.0
"""So that a key that is made from the clock has changed."""


class Trials:
    """The workers are in two groups, and no run is resumed in the one that it began in.

    A fork has its worker's seed for `hash`, which a really new process would not.
    """

    def __init__(self, workers: int | None, *, is_live: bool) -> None:
        size = 1 if is_live else -(-worker_count(workers) // 2)
        self._processes = WorkerProcesses()
        self._groups = [ThreadPoolExecutor(size), ThreadPoolExecutor(size)]
        self._runs = ThreadPoolExecutor(1 if is_live else 8 * size)  # live runs share one sandbox
        self._scratch = Path(tempfile.mkdtemp(prefix="tickgraph-crashtest-"))
        self._numbers = count()

    def clean(self, life: Life) -> History:
        """Return a run without a kill."""
        return self._play(life, None)

    def killed(self, life: Life, kill: Kill) -> History:
        """Return a run that is killed at a point and resumed. If it never comes to the point, it has no `Killed`."""
        return self._play(life, kill)

    def each(self, play: Callable[[T], History], items: Iterable[T]) -> Iterator[History]:
        """Yield a run for each item, in order, while later ones are being played."""
        return self._runs.map(play, items)

    def close(self) -> None:
        """End every process, and delete the scratch copies."""
        self._processes.kill()
        for threads in (self._runs, *self._groups):
            threads.shutdown(cancel_futures=True, wait=False)
        self._runs.shutdown()
        self._processes.reap()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _play(self, life: Life, kill: Kill | None) -> History:
        number = next(self._numbers)
        (folder := self._scratch / str(number)).mkdir()
        life = replace(life, thread=str(uuid4())) if life.calls == "live" else life
        first = replace(life, kill_at=kill.point.name, slow_from=kill.slow_from) if kill else life
        events = self._live(first, folder, number)
        if isinstance(events[-1], Killed):
            assert kill
            acted = [point.task for point in of_kind(Point, events[:-2]) if point.what in ("call", "write")]
            time.sleep(_SECONDS_BEFORE_A_RESUME * (kill.point.task in acted and kill.point.what in ("call", "node")))
            resumed = replace(life, earlier=events, recording=recording_after(life.recording, events), seed=None)
            events = events + self._live(resumed, folder, number + 1)
        shutil.rmtree(folder, ignore_errors=True)
        return History(events, life.recording)

    def _live(self, life: Life, folder: Path, turn: int) -> list[Event]:
        result = pickle.loads(self._groups[turn % 2].submit(self._processes.call, pickle.dumps(life), folder).result())
        if isinstance(result, TickgraphError):
            raise result
        return list(result)
