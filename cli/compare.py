"""The command `compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tickgraph

from ..runtime.reports.text import counted
from . import options
from .terminal import FAILED, out, plain, print_json, print_table, print_tables, reporting_errors, short

if TYPE_CHECKING:
    from ..evals.compare.divergence import Setting
    from ..evals.compare.two_arms import ArmComparison
    from ..evals.compare.two_exams import ExamComparison
    from ..evals.compare.two_runs import Comparison


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A run, an exam, or an arm's folder.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another. Differences are B less A.")],
    margin: Annotated[
        float | None, typer.Option(metavar="X", help="Exit 1 unless B is shown to be no worse by more than this.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="A measure of two arms; of two exams, score by default.")
    ] = None,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="For a measure whose workflow does not say so.")
    ] = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Show how two runs, two exams or two arms of a sweep differ."""
    from ..evals.compare.two_arms import ArmComparison
    from ..evals.compare.two_runs import Comparison

    with reporting_errors(as_json, debug):
        result = tickgraph.compare(a, b, margin=margin, metric=metric, lower_is_better=lower_is_better)
        if as_json:
            print_json(result.model_dump(mode="json"))
        elif isinstance(result, Comparison):
            _print_runs(result)
        elif isinstance(result, ArmComparison):
            _print_arms(result)
        else:
            _print_exams(result)
        if not isinstance(result, Comparison) and result.passed is False:
            raise typer.Exit(FAILED)


def _print_exams(result: "ExamComparison") -> None:
    from ..evals.exam.tables import BASIS_NOTES, score_text

    for label, exam in (("A", result.a), ("B", result.b)):
        failed = f", {counted(exam.failed_turns, 'failed turn')}" if exam.failed_turns else ""
        about = f" {short(exam.exam)}: {exam.candidate}, {counted(exam.seeds, 'seed')}{failed}."
        note = f" {BASIS_NOTES[exam.basis]}" if exam.basis in BASIS_NOTES else ""
        out.print(plain(label, "bold") + plain(about) + plain(note, "dim"))
    _print_setup(result.setup)
    print_tables([result.table()])
    if result.most_different:
        out.print("\nWhere they differ most", style="bold")
    for pair in result.most_different[:3]:
        label, exam, lower = ("B", result.b, pair.b) if pair.b.score < pair.a.score else ("A", result.a, pair.a)
        scores = f"{score_text(pair.a.score)} to {score_text(pair.b.score)}"
        out.print(plain(f"{scores} {lower.task}, seed {lower.seed}. {label}: {lower.lost}"))
        out.print(plain(f"     tickgraph view {short(Path(exam.exam, lower.run))}", "dim"))
    _print_verdict(result.verdict, result.passed)
    chosen = [f"--margin {result.margin:g}"] if result.margin is not None else []
    chosen += [f"--metric {result.metric}"] if result.metric != "score" else []
    command = " ".join(["tickgraph view", short(result.a.exam), short(result.b.exam), *chosen])
    out.print(plain(command) + plain("  # both side by side", "dim"))


def _print_verdict(verdict: str, passed: bool | None) -> None:
    gate = {True: plain("Passed. ", "bold green"), False: plain("Not passed. ", "bold red"), None: plain("")}[passed]
    out.print("", gate + plain(verdict, "bold"), sep="\n")


def _print_arms(result: "ArmComparison") -> None:
    from ..evals.sweep.tables import difference_table

    for label, arm in (("A", result.a), ("B", result.b)):
        out.print(plain(label, "bold") + plain(f" {short(arm.arm)}: {arm.finished:,} finished"))
    _print_setup(result.setup)
    print_tables([difference_table(result.differences, result.comparisons)])
    _print_verdict(result.verdict, result.passed)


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
