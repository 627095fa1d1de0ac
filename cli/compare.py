"""The command `compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

import tickgraph

from ..runtime.reports.text import counted
from . import options
from .terminal import out, plain, print_json, print_table, print_tables, reporting_errors, short

if TYPE_CHECKING:
    from ..evals.compare.divergence import Setting
    from ..evals.compare.two_arms import ArmComparison
    from ..evals.compare.two_runs import Comparison


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A run's folder, its name, or 'latest'; or an arm's folder.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another. Differences are B less A.")],
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Show how two runs, or two arms of a sweep, differ."""
    from ..evals.compare.two_runs import Comparison

    with reporting_errors(as_json, debug):
        result = tickgraph.compare(a, b)
        if as_json:
            print_json(result.model_dump(mode="json"))
        elif isinstance(result, Comparison):
            _print_runs(result)
        else:
            _print_arms(result)


def _print_arms(result: "ArmComparison") -> None:
    from ..evals.sweep.tables import difference_table

    for label, arm in (("A", result.a), ("B", result.b)):
        out.print(plain(label, "bold") + plain(f" {short(arm.arm)}: {arm.finished:,} finished"))
    _print_setup(result.setup)
    print_tables([difference_table(result.differences, result.comparisons)])
    out.print(plain(f"\n{result.verdict}", "bold"))


def _print_setup(setup: list["Setting"]) -> None:
    from ..evals.compare.two_runs import setup_rows

    out.print()
    if setup:
        print_table(["Set-up", "A", "B"], setup_rows(setup), words=3)
    else:
        out.print("Their set-up is the same.")


def _print_runs(result: "Comparison") -> None:
    for label, run in (("A", result.a), ("B", result.b)):
        fork = f", forked at tick {run.forked_from.tick:,}" if run.forked_from else ""
        about = f" {short(run.run)}: {run.scenario}, seed {run.seed}, {counted(run.ticks, 'tick')}{fork}"
        out.print(plain(label, "bold") + plain(about))
    _print_setup(result.setup)
    out.print(plain(f"\n{result.verdict()}", "bold"))
    if decision := result.first_different_decision:
        where = f"tick {decision.tick:,}: {decision.kind.replace('_', ' ')}, {decision.subject}"
        out.print(plain(f"The first decision that differs is in {where}"))
        out.print(plain(f"  A: {decision.a}"), plain(f"  B: {decision.b}"), sep="\n")
    for table in result.tables():
        out.print()
        if changed := table.changed():
            print_table([table.title, "A", "B", "B - A"], changed)
        if len(changed) < len(table.rows):
            out.print("The rest are the same." if changed else f"{table.title}: the same.", style="dim")
    out.print("", *(plain(note, "dim") for note in result.notes), sep="\n")
