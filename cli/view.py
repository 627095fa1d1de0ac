"""The commands `view` and `report`."""

import contextlib
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from tickgraph import InputError

from ..checkpoints.folders import RUNS, find_run
from . import options
from .terminal import err, out, plain, print_json, reporting_errors, short


def view(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder of runs; or a run's folder, its name, or 'latest'.")
    ] = RUNS,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="The default is 8425 or, if that is taken, any.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    debug: options.Debug = False,
) -> None:
    """Review runs and answer approvals in the browser."""

    def announce(url: str) -> None:
        print(url, flush=True)
        err.print(plain(f"Showing {short(directory)}. Ctrl-C stops the viewer.", "dim"))
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    with reporting_errors(as_json=False, debug=debug):
        if not directory.is_dir() and (directory != RUNS or directory.exists()):
            try:
                directory = find_run(directory)
            except InputError:
                advice = f"Name a run, or the folder that holds the runs, such as {RUNS}."
                raise InputError(f"There is no folder {directory}. {advice}") from None
        from ..viewer.server import serve

        with contextlib.suppress(KeyboardInterrupt):
            serve(directory, port, announce)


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
