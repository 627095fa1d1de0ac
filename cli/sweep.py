"""The command `sweep`."""

from pathlib import Path
from typing import Annotated

import typer

import tickgraph

from . import options
from .batches import budget_of, exit_if_waiting, watching
from .options import Mode
from .terminal import FAILED, assignments, err, out, plain, print_json, print_tables, reporting_errors, short, typed


def sweep(
    scenario: options.Scenario,
    seeds: Annotated[int, typer.Option(metavar="N", help="Every arm plays seeds 1 to N.")],
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="An arm for each value; repeat it for combinations.")
    ] = None,
    ticks: options.Ticks = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Replace a key in every arm.")
    ] = None,
    rank: Annotated[
        str | None,
        typer.Option(
            metavar="GROUP", help="Whose returns pick the best arm. The default is the varied group, else all."
        ),
    ] = None,
    folder: options.Out = None,
    approve: options.ApproveMany = Mode.all,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    trust: options.Trust = False,
    budget: options.Budget = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    segment: Annotated[int | None, typer.Option(metavar="N", help="The ticks that a node plays at a time.")] = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Play many seeds under several settings, and compare them."""
    from ..runtime.settings.overrides import parse_variations

    with reporting_errors(as_json, debug):
        with watching("run") as bar:
            found = tickgraph.sweep(
                scenario,
                seeds=seeds,
                vary=parse_variations([typed(item) for item in vary or []]),
                ticks=ticks,
                overrides=assignments(settings),
                rank=rank,
                out=folder,
                model=model,
                base_url=base_url,
                trust=trust,
                budget=budget_of(budget),
                workers=workers,
                cluster=cluster,
                segment=segment,
                approve=bar.approver(approve),
                progress=bar,
            )
        if as_json:
            print_json(found.model_dump(mode="json"))
        if found.reason:
            err.print(plain(found.reason, "yellow"))
        exit_if_waiting(found.sweep, found.pending, as_json)
        if not as_json:
            print_tables(found.tables())
            style = "bold green" if found.status == "completed" else "bold red"
            where = f"Its runs, results.csv and results.db are in {short(found.sweep)}."
            out.print(plain(f"\nThe sweep {found.status}. ", style) + plain(where))
            if len(found.arms) > 1:
                arms = " ".join(short(Path(found.sweep, arm.name)) for arm in found.arms[:2])
                out.print(plain(f"tickgraph compare {arms}") + plain("  # every measure of two arms", "dim"))
        if found.status != "completed":
            raise typer.Exit(FAILED)
