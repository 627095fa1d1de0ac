"""A run from its creation to its artifacts, across however many processes it takes."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from ..agents import kinds as kinds
from ..agents.narrator import NARRATOR, narrate
from ..checkpoints.errors import InputError, TickgraphError
from ..checkpoints.runfile import RunFile, damaged, explain, writing
from ..nodes.context import RunContext
from ..nodes.questions import checked
from ..reports.artifacts import missing_artifacts, write_artifacts
from ..reports.narrative import plain_narrative
from ..reports.risk import risk_report
from ..reports.summary import FINISHED, committed_ticks
from ..runtime.approvals import Approvals, Approver, Decision
from ..runtime.gateway import TurnFailedError
from ..runtime.models.chat import Chat
from ..scenarios.fields import nearest
from ..scenarios.loading import load_scenario
from ..scenarios.schema import Scenario
from .access import Access, connect, prepared
from .driver import Driver, Ending, Progress, reporting
from .wiring import NODES

FAULT_POINTS = [*NODES, "commit", "decision", "artifacts"]


def load(
    source: str | os.PathLike[str] | Mapping[str, object], overrides: Mapping[str, object], access: Access
) -> Scenario:
    scenario = load_scenario(source, overrides)
    for i, fault in enumerate(scenario.faults):
        if fault.at not in FAULT_POINTS:
            raise InputError(f"faults.{i}.at: there is no point {fault.at!r}. {nearest(fault.at, FAULT_POINTS)}")
    return prepared(scenario, access)


@contextlib.contextmanager
def created(folder: Path, scenario: Scenario, access: Access | None) -> Iterator[RunContext]:
    """Without `access`, the run has no model but its journal."""

    def fill(file: RunFile) -> None:
        facts = {"scenario": scenario.model_dump(mode="json"), "created": time.time(), "version": version("tickgraph")}
        file.set_facts(**facts, state="new")
        RunContext(file, scenario).ledger.create()

    with writing(folder, create=fill) as file:
        yield _context(file, access)


@contextlib.contextmanager
def reopened(folder: Path, access: Access) -> Iterator[RunContext]:
    with writing(folder) as file:
        _check_approvals(file)
        yield _context(file, access)


def stored_scenario(file: RunFile) -> Scenario:
    try:
        return Scenario.model_validate(file.fact("scenario"))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise damaged(file.path, f"its scenario cannot be read at {where}: {first['msg']}") from error


def answer_pending(run: RunContext, decision: Decision) -> None:
    question = run.approvals.pending()
    if question is None:
        advice = "It has finished." if is_finished(run) else "Resume it to carry on."
        raise InputError(f"{run.file.folder} is not waiting for an approval. {advice}")
    run.approvals.decide(question, checked(question, decision))


def carry_on(run: RunContext, approver: Approver, progress: Progress | None) -> None:
    """Run until the end or an unanswered question, and leave a record of how it went."""
    file = run.file
    if is_finished(run):
        write_artifacts(file, missing_artifacts(file.folder))
        return
    try:
        begin(run)
        ending = Driver(run, approver).advance(run.scenario.ticks, reporting(progress, file.folder))
        if ending == "waiting":
            file.set_facts(state="pause")
        else:
            finish(run, ending)
    except KeyboardInterrupt:
        _leave(file, state="interrupt")
        raise
    except Exception as error:
        known = error if isinstance(error, TickgraphError) else explain(error, file.path)
        _leave(file, state="failure", error=str(known or f"{type(error).__name__}: {error}"))
        raise


def is_finished(run: RunContext) -> bool:
    return run.file.fact("state") in FINISHED


def begin(run: RunContext) -> None:
    """A run that still says `running` when it is opened was left by a crash."""
    with run.file.transaction():
        if (state := run.file.fact("state")) != "new":
            cause = "crash" if state == "running" else state
            run.incidents.record(committed_ticks(run.file) + 1, "resume", f"after {cause}")
        run.file.set_facts(state="running", error=None)


def finish(run: RunContext, ending: Ending) -> None:
    """A run counts as finished only once its artifacts are whole."""
    if alias := run.scenario.narrative.model:
        _narrate(run, alias)
    write_artifacts(run.file, after_each=lambda: run.faults.trip("artifacts", run.scenario.ticks))
    run.file.set_facts(state=ending)


def _context(file: RunFile, access: Access | None) -> RunContext:
    run = RunContext(file, stored_scenario(file))
    if access and not is_finished(run):
        connect(run, access)
    return run


def _narrate(run: RunContext, alias: str) -> None:
    chat, text, failure = Chat(run.models, alias, run.market.tick, NARRATOR, NARRATOR, max_calls=1), "", None
    try:
        text = narrate(chat, plain_narrative(run.file, risk_report(run.file)))
    except TurnFailedError as error:
        failure = str(error)
    run.file.set_facts(model_narrative={"model": run.models.settings[alias].name, "text": text, "failure": failure})


def _check_approvals(file: RunFile) -> None:
    try:
        Approvals(file).pending()
        Approvals(file).decided()
    except ValidationError as error:
        raise damaged(file.path, "one of its approvals cannot be read") from error


def _leave(file: RunFile, **facts: object) -> None:
    with contextlib.suppress(sqlite3.Error):  # the disk may be full, in which case it will look like a crash
        file.set_facts(**facts)
