"""What the commands that make many runs share."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import typer

from tickgraph import InputError, Question

from ..runtime.reports.table import ResultTable
from ..runtime.reports.text import counted
from .progress import ProgressBar
from .terminal import WAITING, err, out, plain, print_table, short


@contextlib.contextmanager
def watching(unit: str) -> Iterator[ProgressBar]:
    """If the work stops, this says how to carry on."""
    bar = ProgressBar("Working in", unit=unit)
    try:
        with contextlib.closing(bar):
            yield bar
    except BaseException as error:
        if bar.folder and not isinstance(error, InputError):
            err.print(plain(f"\nStopped. The same command carries on in {short(bar.folder)}."))
        raise


def print_tables(tables: Iterable[ResultTable]) -> None:
    for table in tables:
        out.print(plain(f"\n{table.title}", "bold"))
        if table.rows:
            print_table(table.headers, table.rows, words=table.words)
        if table.note:
            out.print(plain(table.note, "dim"), soft_wrap=False)


def exit_if_waiting(folder: str, pending: Mapping[str, Question], as_json: bool) -> None:
    if not pending:
        return
    for name, question in () if as_json else pending.items():
        out.print(plain(f"tickgraph approve {short(Path(folder) / name)}") + plain(f"  # {question.summary}", "dim"))
    waiting = counted(len(pending), "run waits", "runs wait")
    err.print(f"\n{waiting} for an approval. Answer, then run the same command again.")
    raise typer.Exit(WAITING)
