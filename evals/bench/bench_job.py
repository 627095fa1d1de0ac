"""Plays one case to its verdict, or one segment of it."""

import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ...checkpoints.errors import InputError, RunError, TickgraphError
from ...checkpoints.folders import Progress
from ...runtime import lifecycle
from ...runtime.access import Access
from ...runtime.approvals import Decision
from ...runtime.models.scripted import ScriptedServer
from ...runtime.run import Run
from ..batch.supervisor import Segment, Unfinished, preload, supervise
from .suite import BenchCase
from .verdicts import CaseVerdict, judge


def play(case: BenchCase, folder: Path, ticks: int | None = None) -> CaseVerdict | Unfinished:
    """Play a case and return its verdict, or why it is unfinished. Trouble with a user's own endpoint is raised."""
    ending = advance(case, folder, ticks)
    if case.model and isinstance(ending, RunError | InputError):
        raise ending
    return ending if isinstance(ending, str) else verdict_on(case, folder, ending)


def advance(
    case: BenchCase, folder: Path, ticks: int | None = None, watch: Progress | None = None
) -> Unfinished | TickgraphError | None:
    """Play a case for so many ticks, or to its end, and return what `supervise` does."""
    preload(case.workflow, case.scenario)
    return supervise(partial(_opened, case), folder, case.approve, Segment(ticks), watch)


def verdict_on(case: BenchCase, folder: Path, error: TickgraphError | None) -> CaseVerdict:
    """Return the verdict on a case that has ended. A drill is compared with a twin, played without faults."""
    if error or not case.drill or case.group in case.suite.other_checks:
        return judge(case, folder, error)
    with tempfile.TemporaryDirectory(prefix="tickgraph-") as scratch:
        ending = advance(case.model_copy(update={"scenario": case.scenario | {"faults": []}}), Path(scratch))
        return judge(case, folder, ending if isinstance(ending, TickgraphError) else None, twin=Path(scratch))


@contextlib.contextmanager
def _opened(case: BenchCase, folder: Path) -> Iterator[Run[Any]]:
    with contextlib.ExitStack() as stack:
        is_scripted = case.drill and "model" in case.scenario
        url = stack.enter_context(ScriptedServer(case.suite.scripted_reply)).url if is_scripted else case.base_url
        access = Access(case.model, url, vouched=True)
        run = stack.enter_context(
            lifecycle.open_or_create_run(folder, access, lambda: lifecycle.load(case.scenario, {}, access))
        )
        run.exports_traces = bool(case.model)
        if case.drill and run.file.fact("state") == "pause" and run.approvals.pending():
            lifecycle.answer_pending(run, Decision(approved=True, by="policy"))
        yield run
