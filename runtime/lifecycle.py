"""A run from its creation to its artifacts, across however many processes it takes."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from ..agents import kinds as kinds  # importing it registers the built-in traders
from ..agents.narrator import NARRATOR, narrate
from ..checkpoints.errors import InputError
from ..checkpoints.folders import Progress
from ..checkpoints.runfile import FILE_NAME, RunFile, damaged, writing
from ..graph.context import RunContext
from ..graph.state import STATE_TYPES
from ..graph.wiring import Host, build_graph
from ..nodes.escalations import with_simulated_reviewer
from ..nodes.extra import extra_nodes
from ..reports.narrative import plain_narrative
from ..reports.risk import risk_report
from ..scenarios.extensions import activated
from ..tools.catalogue import check_expectations
from .access import Access, connect, ready_to_run
from .approvals import Approvals, Approver, Decision
from .budget import BudgetSpentError
from .code import Code, forget_idle_code
from .consent import check_code, check_keys
from .driver import Driver, Ending, OnTick, running
from .fault_plan import with_faults
from .gateway import TurnFailedError
from .installed import workflow_of
from .kept_code import CodeKeeper, restore, standing_of, stored_code
from .models.chat import Chat
from .reports.artifacts import missing_artifacts, write_artifacts
from .reports.stakes import all_code, extension_code
from .reports.summary import FINISHED, committed_ticks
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
    check_expectations(scenario)
    check_keys(scenario, access.naming(source, overrides), None, stored=False)
    return ready_to_run(with_faults(scenario, faults), access)


@contextlib.contextmanager
def create_run(
    folder: Path, scenario: Scenario, access: Access | None, past: Callable[[RunContext], None] = lambda run: None
) -> Iterator[RunContext]:
    """Without `access`, the run has no model but its journal. `past` fills it in before it counts as a run."""

    def fill(file: RunFile) -> None:
        facts = {"scenario": scenario.model_dump(mode="json"), "created": time.time(), "version": version("tickgraph")}
        file.set_facts(**facts)
        run = RunContext(file, scenario)
        run.ledger.create()
        past(run)

    with writing(folder, create=fill) as file, _ready(stored_run(file), access) as run:
        yield run


@contextlib.contextmanager
def open_run(folder: Path, access: Access) -> Iterator[RunContext]:
    """Open a stored run for sole use. None of its code runs until the user's consent to it is checked."""
    with writing(folder) as file:
        check_approvals(file)
        run = trusted_run(file, access, plays=file.fact("state") not in FINISHED, resumes=True)
        if not is_finished(run):
            for era in run.eras_from(committed_ticks(file) + 1):
                check_keys(era, access, file.fact("last_url"), stored=True)
        with _ready(run, access):
            yield run


def trusted_run(file: RunFile, access: Access, *, plays: bool, resumes: bool = False) -> RunContext:
    """Return a stored run with its extensions loaded, once the user has agreed to all the code that will run.

    Its own agents run only if it `plays` on. If it `resumes`, code that it left paused in this process is kept.
    """
    check_code(file, all_code(file) if plays else extension_code(file), access, plays=plays)
    forget_idle_code(standing_of(file) if resumes else None)
    restore(file, extension_code(file))
    return stored_run(file)


def open_or_create_run(
    folder: Path, access: Access, scenario: Callable[[], Scenario]
) -> contextlib.AbstractContextManager[RunContext]:
    """The run that is in the folder, or else a new one of the `scenario`, which is loaded only then."""
    return open_run(folder, access) if (folder / FILE_NAME).exists() else create_run(folder, scenario(), access)


def stored_scenario(file: RunFile) -> Scenario:
    """This runs the run's copies of its extensions."""
    stored = file.fact("scenario")
    try:
        activated(map(Code.model_validate, stored.get("extensions", ()) if isinstance(stored, dict) else ()))
        return workflow_of(file).settings.from_stored(stored)
    except ValidationError as error:
        first = error.errors()[0]
        if "unknown kind" in first["msg"]:
            raise InputError(
                f"{file.folder} has a kind of trader or fault that the program which began it defined. "
                "Carry on from that program. A kind that is in a file of `extensions` travels with its run."
            ) from error
        where = ".".join(map(str, first["loc"]))
        raise damaged(file.path, f"its scenario cannot be read at {where}: {first['msg']}") from error


def answer_pending(run: RunContext, decision: Decision) -> None:
    question = run.approvals.pending()
    if question is None:
        advice = "It has finished." if is_finished(run) else "Resume it to carry on."
        raise InputError(f"{run.file.folder} is not waiting for an approval. {advice}")
    run.approvals.decide(question, run.checked(question, decision))


def play(run: RunContext, approver: Approver, progress: Progress | None) -> None:
    """Run until the end or an unanswered question."""
    if is_finished(run):
        write_artifacts(run.file, missing_artifacts(run.file))
        return
    with running(run):
        try:
            driving = driver(run, with_simulated_reviewer(approver))
            ending = driving.advance(run.scenario.ticks, reporting(progress, run.file.folder))
        except Handover:
            run.file.set_facts(state=None)
            return
        if ending != "waiting":
            finish(run, ending)


def driver(run: RunContext, approver: Approver) -> Driver:
    graph = build_graph(Host(), extra_nodes(run.scenario), watched=run.is_watched)
    return Driver(run, graph, STATE_TYPES, approver)


def reporting(progress: Progress | None, folder: Path) -> OnTick:
    return lambda committed, planned: progress(folder, committed, planned) if progress else None


def is_finished(run: RunContext) -> bool:
    return run.file.fact("state") in FINISHED


def finish(run: RunContext, ending: Ending) -> None:
    """A run counts as finished only once its artifacts are whole."""
    if alias := run.scenario.narrative.model:
        _narrate(run, alias)
    write_artifacts(run.file, after_each=lambda: run.faults.trip("artifacts", run.scenario.ticks))
    run.file.set_facts(state=ending)


def stored_run(file: RunFile) -> RunContext:
    try:
        return RunContext(file, stored_scenario(file))
    except ValidationError as error:
        raise damaged(file.path, "its record of changed settings cannot be read") from error


def code_of(scenarios: Iterable[Scenario]) -> list[Code]:
    return stored_code(
        [scenario.model_dump(include={"extensions", "traders", "market_makers"}) for scenario in scenarios]
    )


@contextlib.contextmanager
def _ready(run: RunContext, access: Access | None) -> Iterator[RunContext]:
    """Give a run that is to play on its models, and hold it to the code that it has used."""
    if access and not is_finished(run):
        codes = code_of(run.eras_from(committed_ticks(run.file) + 1))
        restore(run.file, codes)
        connect(run, access)
        run.code = CodeKeeper(run.file, codes)
    with run.code.keeping():
        yield run


def _narrate(run: RunContext, alias: str) -> None:
    chat, text, failure = Chat(run.models, alias, run.market.tick, NARRATOR, NARRATOR, max_calls=1), "", None
    chat.repeats_a_turn = run.file.fact("unchanged_from") == run.market.digest  # a later version words the report anew
    try:
        if run.budget.was_refused():
            raise BudgetSpentError
        text = narrate(chat, plain_narrative(run.file, risk_report(run.file)))
    except BudgetSpentError:
        failure = "the budget was spent"
    except TurnFailedError as error:
        failure = str(error)
    run.file.set_facts(model_narrative={"model": run.models.settings[alias].name, "text": text, "failure": failure})


def check_approvals(file: RunFile) -> None:
    try:
        Approvals(file).pending()
        Approvals(file).decided()
    except ValidationError as error:
        raise damaged(file.path, "one of its approvals cannot be read") from error
