"""`compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

import tickgraph

from . import options
from .terminal import out, plain, print_json, print_table, reporting_errors, short

if TYPE_CHECKING:
    from ..evals.comparison import Comparison


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A run's folder, its name, or 'latest'.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another. Differences are B less A.")],
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Show where two runs part, and to what effect."""
    with reporting_errors(as_json, debug):
        result = tickgraph.compare(a, b)
        if as_json:
            print_json(result.model_dump(mode="json"))
        else:
            _print_runs(result)


def _print_runs(result: "Comparison") -> None:
    for label, run in (("A", result.a), ("B", result.b)):
        fork = f", forked at tick {run.forked_from.tick:,}" if run.forked_from else ""
        about = f" {short(run.run)}: {run.scenario}, seed {run.seed}, {run.ticks:,} ticks{fork}"
        out.print(plain(label, "bold") + plain(about))
    out.print()
    if result.setup:
        print_table(["Set-up", "A", "B"], result.setup_rows(), words=3)
    else:
        out.print("Their set-up is the same.")
    out.print(plain(f"\n{result.verdict()}", "bold"))
    if decision := result.first_different_decision:
        where = f"tick {decision.tick:,}: {decision.kind.replace('_', ' ')}, {decision.subject}"
        out.print(plain(f"The first decision that differs is in {where}\n  A: {decision.a}\n  B: {decision.b}"))
    for table in result.tables():
        out.print()
        if changed := table.changed():
            print_table([table.title, "A", "B", "B - A"], changed)
        if len(changed) < len(table.rows):
            out.print("The rest are the same." if changed else f"{table.title}: the same.", style="dim")
    out.print(plain("".join(f"\n{note}" for note in result.notes), "dim"))
