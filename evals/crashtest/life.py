"""One life of the app: a process of its own, from its start to its end or its kill.

A worker imports the app's libraries once, and each life is a fork of it. The app's own modules are imported afresh in
every life, so that what they hold in memory is lost at a kill, as it would really be.
"""

import contextlib
import gc
import importlib
import multiprocessing
import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Literal

from ...runtime.seats.warden import adopt_orphans, kill_descendants
from .app import App
from .events import IMPORT, Asked, Event, Failed, Finished, Killed, Point, Recorded, Stopped, of_kind

_PROCESSES = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
_SECONDS_TO_SAY_WHERE = 2

Calls = Literal["record", "replay", "live"]
"""`record` makes each call once, `replay` makes none, and `live` makes them all."""


@dataclass(frozen=True)
class Life:
    """A job for a worker. Its folder holds the checkpoints and the scratch copies, for the next life to go on from."""

    app: App
    thread: str
    calls: Calls
    seconds: float
    recording: Sequence[Recorded] = ()
    questions: Sequence[Asked] | None = None
    """The clean run's. With None, the answers are given in their order."""
    earlier: Sequence[Event] = ()
    """What happened in the life before."""
    kill_at: str | None = None
    slow_from: str | None = None
    """The point from which the checkpointer lags behind the graph."""
    seed: int | None = None
    """For `random`, so that a run that is to be killed takes the clean run's way to its point."""
    is_async: bool = False
    libraries: tuple[str, ...] = ()

    def __call__(self, folder: Path) -> list[Event]:
        """Play it, and return all that happened. No process that it started is left."""
        _preload(self.libraries)
        receiver, sender = _PROCESSES.Pipe(duplex=False)
        process = _PROCESSES.Process(target=_live, args=(self, folder, sender))
        process.start()
        sender.close()
        events: list[Event] = []
        deadline = time.monotonic() + self.seconds + _SECONDS_TO_SAY_WHERE
        with receiver, contextlib.suppress(EOFError, OSError):
            while receiver in wait([receiver, process.sentinel], deadline - time.monotonic()):
                events.append(receiver.recv())
        hung = time.monotonic() >= deadline
        process.join(0 if hung else 1)
        code = process.exitcode
        process.kill()
        process.join()
        kill_descendants()
        return events + self._ending(events, code, hung)

    def _ending(self, events: list[Event], code: int | None, hung: bool) -> list[Event]:
        points = of_kind(Point, events)
        if points and points[-1].name == self.kill_at and code == -signal.SIGKILL:
            return [Killed()]
        if any(isinstance(event, Finished | Failed | Stopped) for event in events):
            return []
        cause = f"it did not end within {self.seconds:.0f} s" if hung else f"its process ended with code {code}"
        return [Failed(points[-1].task if points else IMPORT, cause, hung=hung)]


@cache
def _preload(libraries: tuple[str, ...]) -> None:
    adopt_orphans()
    for module in (f"{__package__}.inside.main", *libraries):
        with contextlib.suppress(Exception):  # the life that needs it will say why
            importlib.import_module(module)
    gc.freeze()


def _live(life: Life, folder: Path, events: Connection) -> None:
    from .inside.main import live

    live(life, folder, events)
