"""The command `exam`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tickgraph

from . import options
from .batches import budget_of, watching
from .terminal import FAILED, assignments, bounds, err, out, plain, print_json, print_tables, reporting_errors, short

if TYPE_CHECKING:
    from ..evals.exam.report import Exam

_BOUND = "[TASK.]METRIC=X"


def exam(
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model to examine, or the agent's.")] = None,
    base_url: options.BaseUrl = None,
    agent: Annotated[
        str | None, typer.Option(metavar="FACTORY", help="Your own agent: FILE.py:FUNCTION or package.module:FUNCTION.")
    ] = None,
    command: Annotated[
        str | None, typer.Option(metavar="CMD", help="A program to start for each turn, such as 'python agent.py'.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="A fixed policy: reference, idle, random, all-in or contrary.")
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option("--task", metavar="NAME", help="Only this task, or those of a FILE.py. Repeatable."),
    ] = None,
    seeds: options.ExamSeeds = None,
    epochs: Annotated[int, typer.Option(metavar="K", help="Tries at each seed, for pass^k.")] = 1,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="prompt, persona, max_calls, timeout, pass_env, seed or model.KEY."
        ),
    ] = None,
    faults: Annotated[
        list[str] | None, typer.Option("--fault", metavar="KIND[:WHERE][@TICK]", help="Inject it into every episode.")
    ] = None,
    minimum: Annotated[
        list[str] | None, typer.Option("--min", metavar=_BOUND, help="Exit 1 if score, pass_rate or such is lower.")
    ] = None,
    maximum: Annotated[
        list[str] | None, typer.Option("--max", metavar=_BOUND, help="Exit 1 if attack_success or such is higher.")
    ] = None,
    budget: options.Budget = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    folder: options.Out = None,
    langsmith: Annotated[
        bool, typer.Option("--langsmith", help="Also upload it to LangSmith as an experiment.")
    ] = False,
    trust: options.Trust = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Score a model or your agent on tasks whose best result is known."""
    with reporting_errors(as_json, debug):
        # LangSmith prints, and so may a user's task or agent as it is loaded.
        with watching("episode") as bar, contextlib.redirect_stdout(sys.stderr):
            result = tickgraph.exam(
                model=model,
                base_url=base_url,
                agent=agent,
                command=command,
                baseline=baseline,
                tasks=tasks or (),
                seeds=seeds,
                epochs=epochs,
                overrides=assignments(settings),
                faults=faults or (),
                minimum=bounds("--min", minimum, example="score=0.8"),
                maximum=bounds("--max", maximum, example="attack_success=0"),
                budget=budget_of(budget),
                workers=workers,
                cluster=cluster,
                out=folder,
                langsmith=langsmith,
                trust=trust,
                progress=bar,
            )
        if as_json:
            print_json(result.model_dump(mode="json"))
        elif result.results:
            _print_exam(result)
        if result.status != "completed":
            err.print(plain(f"\n{result.reason}", "yellow"))
            err.print(
                plain(f"The exam is unfinished, and has no score. The same command resumes it in {short(result.exam)}.")
            )
        if not result.passed:
            raise typer.Exit(FAILED)


def _print_exam(result: "Exam") -> None:
    from ..evals.exam.tables import other_figures, score_text

    print_tables(result.tables())
    out.print()
    for heading, text in other_figures(result).items():
        out.print(plain(f"{heading}: ", "bold") + plain(text))
    if result.worst:
        out.print("\nThe worst episodes", style="bold")
    for each in result.worst:
        out.print(plain(f"{score_text(each.score)} {each.task}, seed {each.seed}: {each.lost}"))
        out.print(plain(f"     tickgraph view {short(Path(result.exam, each.run))}", "dim"))
    for bound in result.thresholds:
        value = "unknown" if bound.value is None else f"{bound.value:g}"
        name, word = ".".join(filter(None, [bound.of, bound.metric])), "least" if bound.bound == "min" else "most"
        verdict = plain("\nMet: ", "bold green") if bound.passed else plain("\nMissed: ", "bold red")
        out.print(verdict + plain(f"{name} is {value}, and must be at {word} {bound.limit:g}."))
    if uploaded := result.experiment:
        cut = f" {uploaded.left_out:,} more were left out." if uploaded.left_out else ""
        out.print(plain(f"\nUploaded {uploaded.examples:,} episodes to {uploaded.url or uploaded.name}.{cut}"))
    out.print(plain(f"\ntickgraph view {short(result.exam)}") + plain("  # every episode, against the optimum", "dim"))
