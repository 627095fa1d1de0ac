"""The commands `run`, `resume`, `approve` and `fork`."""

import contextlib
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

import tickgraph
from tickgraph import DamagedRunError, InputError, RunSummary, TickgraphError
from tickgraph.inspection import unreadable_run

from ..runtime.code import user_code_location
from . import options
from .options import Mode
from .progress import ProgressBar
from .summary import print_summary
from .terminal import FAILED, INTERRUPTED, WAITING, assignments, err, plain, print_error, reporting_errors, short, typed


def run(
    scenario: options.Scenario = "demo",
    seed: options.Seed = None,
    ticks: options.Ticks = None,
    settings: options.Overrides = None,
    faults: Annotated[
        list[str] | None,
        typer.Option("--fault", metavar="KIND[:WHERE][@TICK]", help="Inject a fault, such as kill:exchange@20."),
    ] = None,
    out: options.Out = None,
    approve: options.Approve = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Run a scenario."""
    with reporting_errors(as_json, debug):
        action = partial(
            tickgraph.run,
            scenario,
            seed=seed,
            ticks=ticks,
            overrides=assignments(settings),
            faults=faults or [],
            out=out,
            model=model,
            base_url=base_url,
            trust=trust,
        )
        _drive("Running", action, approve, as_json, debug)


def resume(
    run: options.Run,
    approve: options.Approve = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Continue after a crash or a pause."""
    with reporting_errors(as_json, debug):
        action = partial(tickgraph.resume, run, model=model, base_url=base_url, trust=trust)
        _drive("Resuming", action, approve, as_json, debug)


def approve(
    run: options.Run,
    reject: Annotated[bool, typer.Option("--reject", help="Reject instead.")] = False,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Approve with this edit.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Stored with the decision.", show_default=False)] = "",
    approve: options.Approve = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Answer the open approval, then resume."""
    with reporting_errors(as_json, debug):
        action = partial(tickgraph.approve, run, reject=reject, edits=assignments(settings), note=typed(note))
        _drive("Resuming", partial(action, model=model, base_url=base_url, trust=trust), approve, as_json, debug)


def fork(
    run: options.Run,
    at: Annotated[int, typer.Option(metavar="TICK", help="The last tick that the two runs share.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key from the next tick on.")
    ] = None,
    flip: Annotated[
        str | None,
        typer.Option(metavar="SUBJECT", help="Give the opposite answer to the 'next' approval, or to the one named."),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Reuse none of the parent's later replies and answers.")
    ] = False,
    out: options.Out = None,
    approve: options.Approve = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Branch a run at a tick, under other settings."""
    with reporting_errors(as_json, debug):
        action = partial(tickgraph.fork, run, at=at, overrides=assignments(settings), flip=flip, fresh=fresh, out=out)
        _drive(
            "Running the fork", partial(action, model=model, base_url=base_url, trust=trust), approve, as_json, debug
        )


def _drive(verb: str, action: Callable[..., RunSummary], mode: Mode | None, as_json: bool, debug: bool) -> None:
    # The run waits for its traces itself. Left to LangSmith, the exit would wait out every failed upload's retries.
    os.environ.setdefault("LANGSMITH_USE_DAEMON", "true")
    _load_sqlite_utils_alone()
    bar = ProgressBar(verb)
    mode = mode or (Mode.ask if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else Mode.pause)
    try:
        # What a workflow prints must not get into the JSON.
        with contextlib.closing(bar), contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
            summary = action(approve=bar.approver(mode), progress=bar)
    except (KeyboardInterrupt, Exception) as error:
        resumable = not isinstance(error, InputError | DamagedRunError)
        if bar.folder is None or not resumable or (debug and isinstance(error, Exception)):
            raise
        _report_stop(bar.folder, error, as_json)
        raise typer.Exit(FAILED if isinstance(error, Exception) else INTERRUPTED) from None
    print_summary(summary, as_json)
    if summary.status == "waiting":
        raise typer.Exit(WAITING)


def _load_sqlite_utils_alone() -> None:
    """It imports pandas wherever that is installed, for a column type that no run has."""
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            import_module("sqlite_utils")
        finally:
            del sys.modules["pandas"]


def _report_stop(folder: Path, error: BaseException, as_json: bool) -> None:
    message = print_error(error) if isinstance(error, Exception) else None
    err.print(plain(f"\nStopped. To resume: tickgraph resume {short(folder)}"))
    if message and user_code_location(error, workflows=False):
        err.print("A run keeps its own copy of your code. If you change the file, start a new run.")
    if as_json:
        try:
            summary = tickgraph.status(folder)
        except TickgraphError:
            summary = unreadable_run(folder, "interrupted")
        print_summary(summary.model_copy(update={"status": "failed", "error": message} if message else {}), as_json)
