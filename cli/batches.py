"""What the commands that make many runs share."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import typer

from tickgraph import InputError, Question

from ..runtime.reports.text import counted
from .progress import ProgressBar
from .terminal import WAITING, assignments, err, out, plain, short


@contextlib.contextmanager
def watching(unit: str) -> Iterator[ProgressBar]:
    """Yield a progress bar that counts in `unit`. If the work stops, say how to resume it."""
    bar = ProgressBar("Working in", unit=unit)
    try:
        with contextlib.closing(bar):
            yield bar
    except BaseException as error:
        if bar.folder and not isinstance(error, InputError):
            err.print(plain(f"\nStopped. The same command resumes it in {short(bar.folder)}."))
        raise


def budget_of(items: list[str] | None) -> dict[str, object]:
    """Return the items of `--budget` as a mapping. A bare number is dollars."""
    return assignments([item if "=" in item else f"usd={item}" for item in items or []])


def exit_if_waiting(folder: str, pending: Mapping[str, Question], as_json: bool) -> None:
    """If any run of the batch in a folder waits for an approval, say how to answer it and exit with code 3."""
    if not pending:
        return
    for name, question in () if as_json else pending.items():
        out.print(plain(f"tickgraph approve {short(Path(folder) / name)}") + plain(f"  # {question.summary}", "dim"))
    waiting = counted(len(pending), "run waits", "runs wait")
    err.print(f"\n{waiting} for an approval. Answer, then run the same command again.")
    raise typer.Exit(WAITING)
