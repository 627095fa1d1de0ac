"""Takes one run forward, in as many processes as it takes.

A worker imports everything once and holds no run open, so each of a run's lives can be a fork of it: a real process
to kill, that costs no start-up.
"""

import contextlib
import gc
import importlib
import logging
import math
import multiprocessing
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ...checkpoints.errors import TickgraphError
from ...checkpoints.folders import Progress
from ...checkpoints.runfile import FILE_NAME, reading
from ...runtime import lifecycle
from ...runtime.approvals import approver_for
from ...runtime.budget import ShareSpentError
from ...runtime.kept_code import stored_code, stored_programs
from ...runtime.models.clients import import_packages
from ...runtime.reports.summary import FINISHED, committed_ticks, summarise
from ...runtime.run import Run
from ...runtime.workflow import Workflow
from ..analysis import analysis_of

MOST_SEGMENTS = 10
SHORTEST_SEGMENT = 50

Opener = Callable[[Path], contextlib.AbstractContextManager[Run[Any]]]
"""Creates the run in a folder, or opens the one that is there."""
Unfinished = Literal["waiting", "handed over"]

_PROCESSES = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class Segment:
    """How far a run goes before it is handed back. By default, to its end."""

    ticks: int | None = None
    ceilings: Mapping[str, float] = field(default_factory=dict)
    """By the keys of `budget`. It ends, even in mid-tick, when the run's whole spending reaches one of them."""


def usual_segment(ticks: int) -> int:
    """Return the ticks that a node plays at a time, for a run of so many ticks.

    Each segment moves the whole run file, so they are few. They end at snapshots, so nothing is applied again.
    """
    return SHORTEST_SEGMENT * math.ceil(ticks / (SHORTEST_SEGMENT * MOST_SEGMENTS))


def preload(workflow: Workflow, scenario: Mapping[str, Any]) -> None:
    """Import what a scenario's runs need, its models' clients included, so that no forked process has to."""
    models = [scenario.get("model") or {}, *(scenario.get("models") or {}).values()]
    _preload(workflow, frozenset(each.get("name") for each in models if each.get("name") or len(models) > 1))


@cache
def _preload(workflow: Workflow, models: frozenset[str | None]) -> None:
    for module in analysis_of(workflow).preloaded:
        importlib.import_module(module)
    import_packages(models)
    gc.freeze()  # a forked process that searched these for garbage would have to copy every page of them


def supervise(
    opener: Opener, folder: Path, approve: str, segment: Segment, watch: Progress | None = None
) -> Unfinished | TickgraphError | None:
    """Play a run to the end of its segment, resuming it each time that an injected fault ends its process.

    Return None if it finished, and otherwise its error or why it is unfinished.
    """
    began, _ = _progress(folder)
    while True:
        _, before = _progress(folder)
        receiver, sender = _PROCESSES.Pipe(duplex=False)
        process = _PROCESSES.Process(
            target=_play_until_stopped, args=(opener, folder, approve, segment, began, watch, sender.send)
        )
        process.start()
        sender.close()
        error: TickgraphError | None = None
        with receiver, contextlib.suppress(EOFError):
            error = receiver.recv()
        process.join()
        if (ending := _ending(folder)) is None:
            return None
        if _progress(folder)[1] == before:
            died = TickgraphError(f"its process ended with code {process.exitcode}")
            return died if process.exitcode else error or ending


def needs_no_process(workflow: Workflow, scenario: Mapping[str, Any]) -> bool:
    """Return whether a run can be played in the worker itself: nothing will kill it, and no user's code is in it."""
    has_models = scenario["model"]["name"] or scenario["models"]
    is_ours = workflow.package == "tickgraph" and not (stored_code(scenario) or stored_programs(scenario))
    is_a_local_worker = threading.current_thread() is threading.main_thread()  # a Dask worker must stay responsive
    return is_ours and is_a_local_worker and not (has_models or scenario["faults"])


def play_here(opener: Opener, folder: Path, approve: str, segment: Segment) -> Unfinished | TickgraphError | None:
    """Like `supervise`, without the process. A fork costs a short run as much again, in copied pages."""
    errors: list[TickgraphError] = []
    _play_until_stopped(opener, folder, approve, segment, _progress(folder)[0], None, errors.append)
    return errors[0] if errors else _ending(folder)


def _ending(folder: Path) -> Unfinished | None:
    if not (folder / FILE_NAME).exists():
        return "handed over"
    with reading(folder) as file:
        status = summarise(file).status
    return None if status in FINISHED else "waiting" if status == "waiting" else "handed over"


def _progress(folder: Path) -> tuple[int, int]:
    """The ticks committed, and the faults so far that have ended its process."""
    if not (folder / FILE_NAME).exists():
        return 0, 0
    with reading(folder) as file:
        ((fatal,),) = file.rows("select count(*) from incidents where remedy = 'resume'")
        return committed_ticks(file), fatal


def _play_until_stopped(
    opener: Opener,
    folder: Path,
    approve: str,
    segment: Segment,
    began: int,
    watch: Progress | None,
    report: Callable[[TickgraphError], None],
) -> None:
    def between_ticks(folder: Path, committed: int, planned: int) -> None:
        if watch:
            watch(folder, committed, planned)
        if committed < planned and committed - began >= (segment.ticks or math.inf):
            raise lifecycle.Handover

    log = logging.getLogger("tickgraph")
    was_disabled, log.disabled = log.disabled, True
    try:
        with opener(folder) as run:
            run.budget.share = segment.ceilings
            try:
                lifecycle.play(run, approver_for(approve), between_ticks)
            except ShareSpentError:
                run.file.set_facts(state=None, error=None)  # it is handed over, and has not failed
    except Exception as error:  # noqa: BLE001 - whatever it is, it is this run's result
        report(error if isinstance(error, TickgraphError) else TickgraphError(f"{type(error).__name__}: {error}"))
    finally:
        log.disabled = was_disabled  # under `play_here`, this process goes on
