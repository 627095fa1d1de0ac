"""Plays one case to its verdict, or one segment of it."""

import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...agents.stand_in import stand_in
from ...checkpoints.errors import InputError, RunError, TickgraphError
from ...checkpoints.folders import Progress
from ...graph.context import RunContext
from ...runtime import lifecycle
from ...runtime.access import Access
from ...runtime.approvals import Decision
from ...runtime.models import compatible as compatible  # so that no fork has to import it
from ...runtime.models.scripted import ScriptedServer
from ..batch.supervisor import Segment, Unfinished, supervise
from .cases import BenchCase
from .verdicts import CaseVerdict, judge


def play(case: BenchCase, folder: Path, ticks: int | None = None) -> CaseVerdict | Unfinished:
    """Trouble with a user's own endpoint is raised, since it is no verdict."""
    ending = advance(case, folder, ticks)
    if case.model and isinstance(ending, RunError | InputError):
        raise ending
    return ending if isinstance(ending, str) else verdict_on(case, folder, ending)


def advance(
    case: BenchCase, folder: Path, ticks: int | None = None, watch: Progress | None = None
) -> Unfinished | TickgraphError | None:
    return supervise(partial(_opened, case), folder, case.approve, Segment(ticks), watch)


def verdict_on(case: BenchCase, folder: Path, error: TickgraphError | None) -> CaseVerdict:
    if error or not case.has_twin:
        return judge(case, folder, error)
    with tempfile.TemporaryDirectory(prefix="tickgraph-") as scratch:
        ending = advance(case.model_copy(update={"scenario": case.scenario | {"faults": []}}), Path(scratch))
        return judge(case, folder, ending if isinstance(ending, TickgraphError) else None, twin=Path(scratch))


@contextlib.contextmanager
def _opened(case: BenchCase, folder: Path) -> Iterator[RunContext]:
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(ScriptedServer(stand_in)).url if case.drill else case.base_url
        access = Access(case.model, url, vouched=True)
        run = stack.enter_context(
            lifecycle.open_or_create_run(folder, access, lambda: lifecycle.load(case.scenario, {}, access))
        )
        run.exports_traces = bool(case.model)
        if case.drill and run.file.fact("state") == "pause" and run.approvals.pending():
            lifecycle.answer_pending(run, Decision(approved=True, by="policy"))
        yield run
