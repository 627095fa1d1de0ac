"""A run from its creation to its artifacts, across however many processes it takes."""

import contextlib
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..checkpoints.errors import InputError
from ..checkpoints.folders import Progress
from ..checkpoints.formats import upgrade
from ..checkpoints.runfile import FILE_NAME, RunFile, damaged, writing
from .access import Access, connect, ready_to_run
from .answers import checked_answer
from .approvals import Approvals, Approver, Decision
from .code import Code, forget_idle_code
from .consent import check_code, check_keys
from .driver import Driver, Ending, OnTick, running
from .fault_plan import with_faults
from .installed import workflow_named, workflow_of
from .kept_code import CodeKeeper, progress_marker, restore, stored_code
from .models.addresses import last_used
from .reports.artifacts import missing_artifacts, write_artifacts
from .reports.stakes import all_code, extension_code, played_stakes
from .reports.summary import FINISHED, committed_ticks
from .run import Run
from .seats.client_turn import ClientAbsentError
from .settings.loading import load_scenario
from .settings.scenario import Scenario


class Handover(Exception):  # noqa: N818 - it is no error
    """Raised by a `Progress` to leave the run between two ticks. Whoever opens it next records no resume."""


def load(
    source: str | os.PathLike[str] | Mapping[str, object],
    overrides: Mapping[str, object],
    access: Access,
    faults: Sequence[str | Mapping[str, object]] = (),
) -> Scenario:
    """Return the scenario that the user launches, checked and with its models named. This runs its code."""
    forget_idle_code()
    scenario = load_scenario(source, overrides)
    if workflow_named(scenario.workflow).package != "tickgraph":
        scenario.check_can_be_stored()
    check_keys(scenario, access.naming(source, overrides), None, stored=False)
    return ready_to_run(with_faults(scenario, faults), access)


def check_needs_no_client(scenario: Scenario) -> None:
    """Raise `InputError` if the scenario has a seat that only an MCP client can take."""
    if workflow_named(scenario.workflow).client_tools(scenario) is not None:
        raise InputError(
            f"{scenario.name} has a seat of `kind: mcp`, and so is played by an MCP client. "
            "Have the client start: tickgraph mcp SCENARIO"
        )


@contextlib.contextmanager
def create_run(
    folder: Path, scenario: Scenario, access: Access | None, past: Callable[[Run[Any]], None] = lambda run: None
) -> Iterator[Run[Any]]:
    """Make a run and open it for sole use. `past` fills it in first. Without `access`, it asks no model."""

    def fill(file: RunFile) -> None:
        workflow = workflow_named(scenario.workflow)
        file.set_facts(scenario=scenario.model_dump(mode="json"), package=workflow.package, id=uuid.uuid4().hex)
        file.set_facts(created=time.time(), version=version("tickgraph"))
        run = workflow.open(file, scenario)
        run.ledger.create()
        past(run)
        for stake in played_stakes(file) if access else ():  # the user has launched them
            stake.remember()

    with writing(folder, create=fill) as file, _ready(stored_run(file), access) as run:
        yield run


@contextlib.contextmanager
def open_run(folder: Path, access: Access) -> Iterator[Run[Any]]:
    """Open a stored run for sole use. None of its code runs until the user's consent to it is checked."""
    with writing(folder) as file:
        check_approvals(file)
        run = trusted_run(file, access, plays=file.fact("state") not in FINISHED, resumes=True)
        if not is_finished(run):
            for era in run.eras_from(committed_ticks(file) + 1):
                check_keys(era, access, last_used(file), stored=True)
        with _ready(run, access):
            yield run


def trusted_run(file: RunFile, access: Access, *, plays: bool, resumes: bool = False) -> Run[Any]:
    """Return a stored run with its extensions loaded, once the user has agreed to all the code that will run.

    Its own agents run only if it `plays` on. If it `resumes`, code that it left paused in this process is kept.
    """
    workflow_of(file)  # before any question of trust, which would be pointless without it
    check_code(file, all_code(file) if plays else extension_code(file), access, plays=plays)
    forget_idle_code(progress_marker(file) if resumes else None)
    restore(file, extension_code(file))
    run = stored_run(file)
    run.ledger.check_layout()
    return run


def open_or_create_run(
    folder: Path, access: Access, scenario: Callable[[], Scenario]
) -> contextlib.AbstractContextManager[Run[Any]]:
    """Open the run that is in the folder, or else a new one of the `scenario`, which is loaded only then."""
    return open_run(folder, access) if (folder / FILE_NAME).exists() else create_run(folder, scenario(), access)


def stored_run(file: RunFile) -> Run[Any]:
    """Return the run that a file holds, with no model but its journal. This runs any code that its scenario names."""
    workflow, stored = workflow_of(file), file.fact("scenario")
    try:
        return workflow.open(file, workflow.settings.from_stored(stored))
    except ValidationError as error:
        first = error.errors()[0]
        if "unknown kind" in first["msg"]:
            raise InputError(
                f"{file.folder} has a kind of agent or fault that the program which began it defined. "
                "Resume it from that program. A kind that is in a file of `extensions` travels with its run. "
                "One of a feature needs that feature to be registered."
            ) from error
        where = ".".join(map(str, first["loc"]))
        if workflow.package != "tickgraph":
            raise InputError(
                f"{file.folder} was stored under other settings than its workflow now has. {where}: {first['msg']}. "
                f"Nothing is lost. Install the version of {workflow.package} that began it."
            ) from error
        raise damaged(file.path, f"its scenario cannot be read at {where}: {first['msg']}") from error


def answer_pending(run: Run[Any], decision: Decision) -> None:
    """Store the answer to the question that the run waits at, or raise `InputError`."""
    question = run.approvals.pending()
    if question is None:
        advice = "It has finished." if is_finished(run) else "Resume it to go on."
        raise InputError(f"{run.file.folder} is not waiting for an approval. {advice}")
    run.approvals.decide(question, checked_answer(run.workflow, question, decision))


def play(run: Run[Any], approver: Approver, progress: Progress | None) -> None:
    """Play to the end, or to a question that nobody answers. A finished run only gets back any missing artifact."""
    if is_finished(run):
        write_artifacts(run.file, missing_artifacts(run.file))
        return
    with running(run):
        try:
            ending = Driver(run, run.approver(approver)).advance(
                run.scenario.ticks, reporting(progress, run.file.folder)
            )
        except Handover:
            run.file.set_facts(state=None)
            return
        except ClientAbsentError:
            run.file.set_facts(awaits_client=True)
            return
        if ending != "waiting":
            finish(run, ending)


def reporting(progress: Progress | None, folder: Path) -> OnTick:
    """Return what tells `progress` of each tick of the run in `folder`."""
    return lambda committed, planned: progress(folder, committed, planned) if progress else None


def is_finished(run: Run[Any]) -> bool:
    """Return whether the run has completed, or was stopped for good."""
    return run.file.fact("state") in FINISHED


def finish(run: Run[Any], ending: Ending) -> None:
    """Write the artifacts. Only once they are whole does the run count as finished."""
    run.finish()
    write_artifacts(run.file, after_each=lambda: run.faults.trip("artifacts", run.scenario.ticks))
    run.file.set_facts(state=ending)


def code_of(scenarios: Iterable[Scenario]) -> list[Code]:
    """Return every file of a user's code that the scenarios hold."""
    return stored_code([scenario.model_dump(exclude=set(scenario.timeless)) for scenario in scenarios])


@contextlib.contextmanager
def _ready(run: Run[Any], access: Access | None) -> Iterator[Run[Any]]:
    """Give a run that is to play on its models, and hold it to the code that it has used."""
    if access and not is_finished(run):
        codes = code_of(run.eras_from(committed_ticks(run.file) + 1))
        restore(run.file, codes)
        upgrade(run.file)
        connect(run, access)
        run.code = CodeKeeper(run.file, codes)
    with run.code.recording():
        yield run


def check_approvals(file: RunFile) -> None:
    """Raise `DamagedRunError` unless every question and answer can be read."""
    try:
        Approvals(file).pending()
        Approvals(file).decided()
    except ValidationError as error:
        raise damaged(file.path, "one of its approvals cannot be read") from error
