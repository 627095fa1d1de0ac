"""The `tickgraph` command."""

import atexit
import contextlib
import gc
import io
import pkgutil
import sys
from typing import Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from tickgraph import InputError
from tickgraph.additions import added_by_workflows

from . import authoring, bench, compare, crashtest, eval, exam, mcp, run, status, sweep, view
from .terminal import print_json, reporting_errors


class _Commands(TyperGroup):
    """The built-in commands, and after them those that workflows add. A built-in name imports no workflow."""

    def list_commands(self, ctx: Any) -> list[str]:
        names = super().list_commands(ctx)
        for name, target in added_by_workflows("commands"):
            with contextlib.suppress(InputError):  # it is reported if someone calls it
                if name not in names and _load_command(name, target):
                    names.append(name)
        return names

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if built_in := super().get_command(ctx, cmd_name):
            return built_in
        for name, target in added_by_workflows("commands"):
            if name == cmd_name:
                with reporting_errors(as_json=False, debug=False):
                    return _load_command(name, target)
        return None

    def invoke(self, ctx: Any) -> Any:
        """With --json, a mistake in the flags gives one JSON object too."""
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            if as_json:
                print_json({"error": error.format_message()})
            raise


def _load_command(name: str, target: str) -> Any:
    """Return the command for a function or a Typer app that is named as `package.module:name`."""
    holder = typer.Typer(rich_markup_mode=None)
    try:
        found = pkgutil.resolve_name(target)
        if isinstance(found, typer.Typer):
            holder.add_typer(found, name=name)
        else:
            holder.command(name)(found)
        return get_group(holder).commands[name]
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"The command {name!r} cannot be loaded from {target}. {cause}") from error


app = typer.Typer(
    name="tickgraph",
    cls=_Commands,
    help="A wind tunnel for agent workflows: examine an agent, or run a LangGraph graph, crash it and resume it.",
    epilog="Exit codes: 0 done, 1 the run or check failed, 2 bad input, 3 waiting for approval, 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(exam.exam)
app.command()(crashtest.crashtest)
app.command()(run.run)
app.command()(run.resume)
app.command()(run.approve)
app.command()(status.status)
app.command("list")(status.list_runs)
app.command()(status.verify)
app.command("eval")(eval.evaluate)
app.command()(view.view)
app.command()(view.report)
app.command()(status.scenarios)
app.command()(run.fork)
app.command()(mcp.mcp)
app.command()(compare.compare)
app.command()(sweep.sweep)
app.command()(bench.bench)
app.command()(authoring.new)
app.command()(authoring.check)


def main() -> None:
    """Run the command line."""
    # Imports make a great many objects that are never garbage. Searching them would slow both start and exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a headline must not crash an ASCII terminal
    app()
