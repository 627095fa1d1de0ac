"""The commands `new` and `check`, for the author of a workflow or a task."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

import tickgraph

from . import options
from .progress import ProgressBar
from .terminal import FAILED, assignments, indented, out, plain, print_json, reporting_errors, short

_COLOURS = {"passed": "green", "failed": "bold red", "skipped": "yellow"}


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Of the package, its workflow and its scenario.")],
    folder: Annotated[Path | None, typer.Option("--out", metavar="DIR", help="The default is ./NAME.")] = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Write a small package with a workflow of your own."""
    with reporting_errors(as_json, debug):
        package = tickgraph.new(name, out=folder)
        if as_json:
            print_json(package.model_dump())
            return
        place = short(package.folder)
        out.print(plain(f"Wrote {place}: {', '.join(package.files)}."))
        out.print(plain(f"\n  pip install -e {place if '/' in place else f'./{place}'}"))
        out.print(plain(f"  tickgraph run {name}"))


def check(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="A scenario or a task: its name, or its file.")],
    ticks: Annotated[int | None, typer.Option(metavar="N", help="Of each run. The default is at most 10.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the scenario. Repeatable.")
    ] = None,
    seeds: options.ExamSeeds = None,
    folder: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="For its runs. The default is a new one in runs/.")
    ] = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Hold a workflow or a task to its contract.

    A task's reference must score at least 0.95, and its baselines at most 0.1.

    A workflow has every command tried on it. That is about ten short runs with real kills, and each makes the
    workflow's outside calls for real. Point those at a test server.
    """
    with reporting_errors(as_json, debug):
        with contextlib.closing(ProgressBar("Checking", "check")) as bar:
            result = tickgraph.check(
                scenario, ticks=ticks, overrides=assignments(settings), seeds=seeds, out=folder, progress=bar
            )
        if as_json:
            print_json(result.model_dump())
        for each in () if as_json else result.checks:
            out.print(plain(f"{each.result:<8}", _COLOURS[each.result]) + plain(each.promise))
            if each.detail:
                out.print(indented(f"        {each.detail}", "dim"))
        if not result.ok:
            raise typer.Exit(FAILED)
