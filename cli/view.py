"""The commands `view` and `report`."""

import contextlib
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from ..checkpoints.folders import RUNS, find_run
from . import options
from .terminal import err, out, plain, print_json, reporting_errors, short


def view(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder of runs, an exam, a crash test, a run, or 'latest'.")
    ] = RUNS,
    other: Annotated[
        Path | None, typer.Argument(metavar="EXAM", help="A second exam, to open beside the first as `compare` would.")
    ] = None,
    margin: Annotated[
        float | None, typer.Option(metavar="X", help="For two exams: by how much the second may be worse.")
    ] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="For two exams: what the gate judges.")] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="The default is 8425 or, if that is taken, any.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    debug: options.Debug = False,
) -> None:
    """Review runs and exams, and answer approvals, in the browser."""

    def announce(url: str) -> None:
        print(url, flush=True)
        err.print(plain(f"Showing {' and '.join(map(short, landing.folders))}. Ctrl-C stops the viewer.", "dim"))
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    with reporting_errors(as_json=False, debug=debug):
        from ..viewer.landing import landing_for
        from ..viewer.server import serve

        landing = landing_for(directory, other, margin, metric)
        with contextlib.suppress(KeyboardInterrupt):
            serve(landing, port, announce)


def report(
    run: options.Run,
    file: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="The default is the run's name with .html, here.")
    ] = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Write a run as one HTML file, to send to someone."""
    with reporting_errors(as_json, debug):
        from ..viewer.standalone import write_report

        folder = find_run(run)
        file = file or Path(f"{folder.resolve().name}.html")
        write_report(folder, file)
        if as_json:
            print_json({"run": str(folder.absolute()), "report": str(file.absolute())})
        else:
            out.print(plain(f"Wrote {short(file)}"))
