"""The commands `status`, `list`, `scenarios` and `verify`."""

import contextlib
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

import tickgraph

from ..checkpoints.folders import RUNS
from ..runtime.reports.summary import FINISHED
from ..runtime.reports.text import counted
from . import options
from .progress import ProgressBar
from .summary import analysis_in, print_summary, status_text
from .terminal import FAILED, out, plain, print_json, print_table, reporting_errors


def status(run: options.Run, as_json: options.Json = False, debug: options.Debug = False) -> None:
    """Show where a run stands."""
    with reporting_errors(as_json, debug):
        print_summary(tickgraph.status(run), as_json)


def list_runs(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of runs, a sweep's, or one run's.")] = RUNS,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """List all runs, oldest first."""
    with reporting_errors(as_json, debug):
        runs = tickgraph.list_runs(directory)
        if as_json:
            print_json({"runs": [run.model_dump(mode="json") for run in runs]})
        elif not runs:
            out.print(plain(f"There are no runs in {directory}. Start one with: tickgraph run"))
        else:
            _print_runs(runs, directory)


def _print_runs(runs: list[tickgraph.RunSummary], directory: Path) -> None:
    rows = [
        [
            _name(run, directory),
            run.workflow or "-",
            status_text(run),
            _when(run.created),
            f"{run.ticks}/{run.planned_ticks}",
        ]
        for run in runs
    ]
    print_table(["run", "workflow", "status", "started", "ticks"], rows, words=4)
    for run in runs:
        if run.error:
            out.print(plain(f"{_name(run, directory)}: {run.error}", "red"))
        for warning in run.warnings:
            out.print(plain(f"{_name(run, directory)}: {warning}", "yellow"))


def scenarios(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Print this one's YAML.")] = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """List the bundled scenarios, or print one to copy."""
    with reporting_errors(as_json, debug):
        if name is not None:
            text = tickgraph.scenario_text(name)
            print_json({"name": name, "yaml": text}) if as_json else sys.stdout.write(text)
        elif as_json:
            found = tickgraph.list_scenarios().items()
            print_json({"scenarios": [{"name": name, "description": about} for name, about in found]})
        else:
            print_table(["scenario", "what it shows"], list(tickgraph.list_scenarios().items()), words=2)
            out.print("\nTo start from one: tickgraph scenarios demo > mine.yaml")


def verify(
    run: options.Run, trust: options.Trust = False, as_json: options.Json = False, debug: options.Debug = False
) -> None:
    """Replay a run offline and check it against what is stored."""
    with reporting_errors(as_json, debug):
        with contextlib.closing(ProgressBar("Replaying")) as bar:
            result = tickgraph.verify(run, trust=trust, progress=bar)
        if as_json:
            print_json(result.model_dump(mode="json"))
        elif result.ok:
            artifacts = "The artifacts agree." if result.status in FINISHED else "It has no artifacts yet."
            ticks = counted(result.ticks, "tick replays", "ticks replay")
            invariants = analysis_in(Path(result.run)).invariants
            replayed = f"{ticks} to digest {result.digest[:16]}" + (f", {invariants}." if invariants else ".")
            out.print(plain("Verified. ", "bold green") + plain(f"{replayed} {artifacts}"))
        else:
            out.print(plain("Not verified.", "bold red"))
            for problem in result.problems:
                out.print(plain(f"- {problem}"))
        for note in () if as_json else result.notes:
            out.print(plain(note, "yellow"))
        if not result.ok:
            raise typer.Exit(FAILED)


def _name(run: tickgraph.RunSummary, directory: Path) -> str:
    """A sweep's run is named with its arm."""
    folder = Path(run.run)
    return f"{folder.parent.name}/{folder.name}" if folder.parent.parent == directory.absolute() else folder.name


def _when(created: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(created)) if created else "-"
