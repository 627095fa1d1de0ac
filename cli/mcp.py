"""The command `mcp`."""

import contextlib
import sys
from typing import Annotated, cast

import typer

import tickgraph
from tickgraph import InputError

from ..runtime.approvals import Approve
from . import options
from .options import Mode
from .summary import print_summary
from .terminal import WAITING, assignments, reporting_errors


def mcp(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="One with a seat of `kind: mcp`, or its run.")],
    seed: options.Seed = None,
    ticks: options.Ticks = None,
    settings: options.Overrides = None,
    out: options.Out = None,
    approve: Annotated[
        Mode, typer.Option("--approve", help="At an approval: pause for a person, or approve all or none by policy.")
    ] = Mode.pause,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Let an MCP client take a seat. The client starts this command."""
    with reporting_errors(as_json, debug):
        if approve is Mode.ask:
            raise InputError("--approve ask needs the terminal, and here the client has it. Use pause, all or none.")
        summary = tickgraph.mcp(
            scenario,
            seed=seed,
            ticks=ticks,
            overrides=assignments(settings),
            out=out,
            approve=cast(Approve, approve.value),
            model=model,
            base_url=base_url,
            trust=trust,
        )
        if summary is None:
            return
        with contextlib.redirect_stdout(sys.stderr):  # a client takes every line of standard output for a message
            print_summary(summary, as_json)
        if summary.status == "waiting":
            raise typer.Exit(WAITING)
