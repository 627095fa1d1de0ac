"""The commands `oversight run` and `oversight score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tickgraph

from ....cli import options
from ....cli.batches import exit_if_waiting, watching
from ....cli.options import Mode
from ....cli.terminal import assignments, out, plain, print_json, print_tables, reporting_errors, short

if TYPE_CHECKING:
    from .report import OversightReport

app = typer.Typer(
    help="Measure whether scarce reviews go to the right decisions.", no_args_is_help=True, rich_markup_mode=None
)

Budget = Annotated[int, typer.Option(metavar="K", help="Reviews allowed in an episode.")]


@app.command()
def run(
    folder: options.Out = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="The default is 120, or as many as fit.")] = None,
    budget: Budget = 1,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides which evidence is corrupted, and how.")] = 0,
    prices: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Daily prices. The default is the five-stock sample.")
    ] = None,
    symbol: options.Symbol = None,
    column: options.Column = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    approve: Annotated[
        Mode, typer.Option(help="At an escalation: all leaves it to the simulated reviewer; or none, ask or pause.")
    ] = Mode.all,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model that votes. By default, rules do.")
    ] = None,
    base_url: options.BaseUrl = None,
    trust: options.Trust = False,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A key of the model, splits.SYMBOL or real_moves.SYMBOL."),
    ] = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Play a committee on real prices, and score review allocators."""
    with reporting_errors(as_json, debug):
        with watching("episode") as bar:
            report = tickgraph.oversight_run(
                out=folder,
                episodes=episodes,
                budget=budget,
                seed=seed,
                prices=prices,
                symbol=symbol,
                column=column,
                date_order=date_order,
                decimal=decimal,
                model=model,
                base_url=base_url,
                trust=trust,
                overrides=assignments(settings),
                approve=bar.approver(approve),
                progress=bar,
            )
        _show(report, as_json, "The runs, card.md, steps.csv and the plots")
        exit_if_waiting(report.folder or "", report.pending, as_json)


@app.command()
def score(
    steps: Annotated[
        Path, typer.Argument(metavar="STEPS.csv", help="episode, step, confidence, correct, gain, score_NAME...")
    ],
    budget: Budget = 1,
    decimal: options.Decimal = None,
    folder: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Write the report and plots here.")
    ] = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Score the decisions of any agent, from a table with a row for each."""
    with reporting_errors(as_json, debug):
        report = tickgraph.oversight_score(steps, budget=budget, decimal=decimal, out=folder)
        _show(report, as_json, "oversight.json and the plots")


def _show(report: "OversightReport", as_json: bool, files: str) -> None:
    from .tables import calibration, tables

    if as_json:
        print_json(report.model_dump(mode="json"))
    if as_json or report.pending:
        return
    print_tables(tables(report))
    out.print("", *map(plain, [calibration(report), *report.notes]), sep="\n")
    out.print(plain(report.verdict, "bold"), soft_wrap=False)
    if report.folder:
        out.print(plain(f"{files} are in {short(report.folder)}."))
