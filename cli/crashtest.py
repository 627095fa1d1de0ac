"""The command `crashtest`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tickgraph

from ..evals.crashtest.points import DEFAULT_POINTS
from ..runtime.reports.text import counted
from . import options
from .progress import ProgressBar
from .terminal import FAILED, out, plain, print_json, reporting_errors, short, typed

if TYPE_CHECKING:
    from ..evals.crashtest.report import CrashTest


def _json(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="JSON", help=help)


def crashtest(
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="FILE.py:NAME, package.module:NAME, or a name in langgraph.json.")
    ],
    given: Annotated[str | None, _json("The graph's input, or @FILE. The default is {}.", "--input")] = None,
    answers: Annotated[list[str] | None, _json("The answer to the next interrupt. Repeatable.", "--answer")] = None,
    observe: Annotated[
        str | None, typer.Option(metavar="TARGET", help="A function that reads your own state, for comparing.")
    ] = None,
    live: Annotated[bool, typer.Option("--live", help="Make every call for real, as against a sandbox.")] = False,
    durability: Annotated[
        str | None, typer.Option(metavar="MODE", help="sync, async or exit. LangGraph's default is async.")
    ] = None,
    config: Annotated[str | None, _json("The graph's config, with any `configurable`.")] = None,
    context: Annotated[str | None, _json("The graph's runtime context.")] = None,
    reads: Annotated[
        list[str] | None, typer.Option("--read", metavar="PATTERN", help="Calls that only read, such as /v1/score.")
    ] = None,
    keys: Annotated[
        list[str] | None, typer.Option("--key", metavar="NAME", help="A header or field that is an idempotency key.")
    ] = None,
    points: Annotated[int, typer.Option(metavar="N", help="The most kills. More points are sampled.")] = DEFAULT_POINTS,
    only: Annotated[str | None, typer.Option(metavar="POINT", help="Make this one kill.")] = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Make no real call, but use an earlier test's recording.")
    ] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For the first run.")] = 600,
    workers: options.Workers = None,
    folder: options.Out = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Kill your own LangGraph app at every step, and resume it."""
    with reporting_errors(as_json, debug):
        with contextlib.closing(ProgressBar("Working in", unit="kill")) as bar:
            result = tickgraph.crashtest(
                target,
                input=_parsed("--input", given),
                answers=[_parsed("--answer", answer) for answer in answers or ()],
                observe=observe,
                live=live,
                durability=durability,  # type: ignore[arg-type]
                config=_parsed("--config", config),
                context=_parsed("--context", context),
                reads=reads or (),
                keys=keys or (),
                points=points,
                only=only,
                replay=replay,
                timeout=timeout,
                workers=workers,
                out=folder,
                progress=bar,
            )
        print_json(result.without_timelines()) if as_json else _print_result(result)
        if not result.passed:
            raise typer.Exit(FAILED)


def _parsed(flag: str, text: str | None) -> Any:
    from ..evals.crashtest.app import parse_json, read_json

    if text is None or text.startswith("@"):
        return text and read_json(Path(text[1:]))
    try:
        return parse_json(typed(text), f"{flag} {text!r:.60}")
    except tickgraph.InputError as error:
        raise tickgraph.InputError(f"""{error} JSON is written as true, '"yes"' or '{{"ticket": 7}}'.""") from None


def _print_result(result: "CrashTest") -> None:
    for finding in result.findings:
        out.print(plain(f"\n{finding.kind}", "bold red") + plain(f" in {finding.path}: {finding.effect}", "bold"))
        for heading, text in finding.facts():
            out.print(plain(f"  {heading:6}", "dim") + plain(text))
    for title, lines in result.remarks().items():
        out.print(plain(f"\n{title}", "bold"))
        for line in lines:
            out.print(plain(f"  {line}"))
    if result.reason:
        out.print(plain(f"\n{result.reason}", "yellow"))
    findings = counted(len(result.findings), "finding") if result.findings else "no finding"
    verdict = plain(f"\n{result.status.capitalize()}: ", "bold green" if result.passed else "bold red")
    out.print(
        verdict
        + plain(f"{findings} in {result.extent()}, with durability={result.durability} ({result.seconds:.0f} s).")
    )
    out.print(plain(f"tickgraph view {short(result.crashtest)}") + plain("  # each kill, beside the clean run", "dim"))
