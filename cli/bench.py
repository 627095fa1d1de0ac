"""The command `bench`."""

from typing import Annotated

import typer

import tickgraph

from ..runtime.installed import DEFAULT_WORKFLOW
from . import options
from .batches import exit_if_waiting, watching
from .options import Mode
from .terminal import FAILED, assignments, out, plain, print_json, print_tables, reporting_errors, short


def bench(
    quick: Annotated[bool, typer.Option("--quick", help="A small bench, in under a minute.")] = False,
    workflow: Annotated[str, typer.Option(metavar="NAME", help="Whose cases are played.")] = DEFAULT_WORKFLOW,
    folder: options.Out = None,
    approve: options.ApproveMany = Mode.all,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Seat this model in the golden workflows.")] = None,
    base_url: options.BaseUrl = None,
    trust: options.Trust = False,
    settings: options.ModelKeys = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Play the golden workflows and fault drills for a scorecard."""
    with reporting_errors(as_json, debug):
        with watching("run") as bar:
            card = tickgraph.bench(
                quick=quick,
                workflow=workflow,
                out=folder,
                approve=bar.approver(approve),
                model=model,
                base_url=base_url,
                trust=trust,
                overrides=assignments(settings),
                workers=workers,
                cluster=cluster,
                progress=bar,
            )
        if as_json:
            print_json(card.model_dump(mode="json"))
        exit_if_waiting(card.bench, card.pending, as_json)
        if not as_json:
            print_tables(card.tables())
            verdict = plain(f"\nThe bench {card.status}. ", "bold green" if card.status == "passed" else "bold red")
            out.print(verdict + plain(f"Its runs, scorecard.json and scorecard.md are in {short(card.bench)}."))
        if card.status != "passed":
            raise typer.Exit(FAILED)
