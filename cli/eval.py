"""The command `eval`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

import tickgraph

from . import options
from .progress import ProgressBar
from .summary import analysis_in
from .terminal import FAILED, bounds, print_json, reporting_errors

_BOUND = "[WHO.]METRIC=VALUE"


def evaluate(
    run: options.Run,
    minimum: Annotated[
        list[str] | None,
        typer.Option("--min", metavar=_BOUND, help="Exit 1 if a score is lower. WHO is rule, model or a role."),
    ] = None,
    maximum: Annotated[list[str] | None, typer.Option("--max", metavar=_BOUND, help="Exit 1 if it is higher.")] = None,
    forbid: Annotated[
        list[str] | None,
        typer.Option("--forbid", metavar="TOOL", help="Also forbid this tool, and exit 1 if a forbidden call ran."),
    ] = None,
    evaluators: Annotated[
        list[str] | None,
        typer.Option("--evaluator", metavar="FILE.py:NAME", help="Also run this function on every turn."),
    ] = None,
    langsmith: Annotated[
        bool, typer.Option("--langsmith", help="Also upload the turns to LangSmith, as a dataset and an experiment.")
    ] = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Score a run's trajectories: the procedure, not the result.

    To grade the result, use tickgraph exam.
    """
    from .scores import print_evaluation

    with reporting_errors(as_json, debug):
        # LangSmith prints, and so may an evaluator.
        with contextlib.closing(ProgressBar("Scoring")) as bar, contextlib.redirect_stdout(sys.stderr):
            result = tickgraph.evaluate(
                run,
                evaluators=evaluators or (),
                minimum=bounds("--min", minimum, example="clean_turn_rate=0.9"),
                maximum=bounds("--max", maximum, example="clean_turn_rate=0.9"),
                forbid=forbid or (),
                langsmith=langsmith,
                progress=bar if sys.stderr.isatty() else None,
            )
        if as_json:
            print_json(result.model_dump(mode="json"))
        else:
            print_evaluation(result, analysis_in(Path(result.run)))
        if not result.passed:
            raise typer.Exit(FAILED)
