"""Plays one case to its end, in as many processes as it takes.

A worker imports everything once and holds no run open, so each of a run's lives can be a fork of it: a real process
to kill, that costs no start-up.
"""

import contextlib
import logging
import multiprocessing
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path

from ...checkpoints.errors import InputError, RunError, TickgraphError
from ...checkpoints.runfile import FILE_NAME, reading
from ...graph import lifecycle
from ...graph.access import Access
from ...reports.summary import FINISHED, summarise
from ...runtime.approvals import Decision, approver_for
from ...runtime.models import compatible as compatible  # so that no fork has to import it
from ...runtime.models.scripted import ScriptedServer
from ..stand_in import stand_in
from .cases import Case
from .judging import Verdict, judge

_PROCESSES = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")


def play(case: Case, folder: Path) -> Verdict | None:
    """None if it waits for a person. Trouble with a user's own endpoint is raised, since it is no verdict."""
    error = supervise(case, folder)
    if case.model and isinstance(error, RunError | InputError):
        raise error
    if error is None and not _is_finished(folder):
        return None
    if error or not case.has_twin:
        return judge(case, folder, error)
    with tempfile.TemporaryDirectory(prefix="tickgraph-") as scratch:
        error = supervise(case.model_copy(update={"scenario": case.scenario | {"faults": []}}), Path(scratch))
        return judge(case, folder, error, twin=Path(scratch))


def supervise(case: Case, folder: Path) -> TickgraphError | None:
    """Resume the run each time that an injected fault ends its process, and at no other time."""
    while True:
        before = _fatal_faults(folder)
        receiver, sender = _PROCESSES.Pipe(duplex=False)
        process = _PROCESSES.Process(target=_live, args=(case, folder, sender))
        process.start()
        sender.close()
        error: TickgraphError | None = None
        with receiver, contextlib.suppress(EOFError):
            error = receiver.recv()
        process.join()
        if _is_finished(folder):
            return None
        if _fatal_faults(folder) == before:
            return TickgraphError(f"its process ended with code {process.exitcode}") if process.exitcode else error


def _is_finished(folder: Path) -> bool:
    if not (folder / FILE_NAME).exists():
        return False
    with reading(folder) as file:
        return summarise(file).status in FINISHED


def _fatal_faults(folder: Path) -> int:
    if not (folder / FILE_NAME).exists():
        return 0
    with reading(folder) as file:
        return int(file.rows("select count(*) from incidents where kind = 'fault' and detail like '% resume'")[0][0])


def _live(case: Case, folder: Path, errors: Connection) -> None:
    logging.getLogger("tickgraph").disabled = True
    try:
        with contextlib.ExitStack() as stack:
            url = stack.enter_context(ScriptedServer(stand_in)).url if case.drill else case.base_url
            access = Access(case.model, url)
            if (folder / FILE_NAME).exists():
                run = stack.enter_context(lifecycle.reopened(folder, access))
            else:
                run = stack.enter_context(lifecycle.created(folder, lifecycle.load(case.scenario, {}, access), access))
            run.exports_traces = bool(case.model)
            if case.drill and run.file.fact("state") == "pause" and run.approvals.pending():
                lifecycle.answer_pending(run, Decision(approved=True, by="policy"))
            lifecycle.carry_on(run, approver_for(case.approve), None)
    except Exception as error:  # noqa: BLE001 - whatever it is, it is this case's verdict
        errors.send(error if isinstance(error, TickgraphError) else TickgraphError(f"{type(error).__name__}: {error}"))
