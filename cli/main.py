"""The `tickgraph` command."""

import atexit
import gc
import io
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from ..features.committee.study import command as oversight
from ..scenarios import prices_command as prices
from . import bench, sweep
from . import compare as comparing
from . import eval as evaluating
from . import run as running
from . import status as inspecting
from . import view as viewing
from .terminal import print_json


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """With --json, a mistake in the flags gives one JSON object too."""
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            if as_json:
                print_json({"error": error.format_message()})
            raise


app = typer.Typer(
    name="tickgraph",
    cls=_Commands,
    help="A wind tunnel for agent workflows: a LangGraph market that survives any crash.",
    epilog="Exit codes: 0 done, 1 the run or check failed, 2 bad input, 3 waiting for approval, 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(running.run)
app.command()(running.resume)
app.command()(running.approve)
app.command()(inspecting.status)
app.command("list")(inspecting.list_runs)
app.command()(inspecting.verify)
app.command("eval")(evaluating.evaluate)
app.command()(viewing.view)
app.command()(viewing.report)
app.command()(inspecting.scenarios)
app.command()(prices.prices)
app.command()(running.fork)
app.command()(comparing.compare)
app.command()(sweep.sweep)
app.command()(bench.bench)
app.add_typer(oversight.app, name="oversight")


def main() -> None:
    # Imports make a great many objects that are never garbage. Searching them would slow both start and exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a headline must not crash an ASCII terminal
    app()
