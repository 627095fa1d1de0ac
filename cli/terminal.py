"""How commands speak: results on standard output, all else on standard error, and users' text always as text."""

import contextlib
import json
import logging
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tickgraph import InputError, TickgraphError

from ..runtime.code import user_code_location
from ..runtime.models.environment import other_keys, redacted
from ..runtime.reports.table import ResultTable
from ..runtime.settings.refusals import visible

FAILED, BAD_INPUT, WAITING, INTERRUPTED = 1, 2, 3, 130

out = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
err = Console(highlight=False, markup=False, emoji=False, soft_wrap=True, stderr=True)


def plain(text: object, style: str = "") -> Text:
    """Return text for one line. Control characters, line breaks within it too, are shown rather than obeyed."""
    line = str(text).strip("\n")
    return Text(str(text).replace(line, visible(line), 1), style=style)


def indented(text: object, style: str = "") -> Text:
    """Return a message of several lines. The later ones are indented, so that none can pass for one of ours."""
    first, *rest = map(visible, str(text).split("\n"))
    return Text("\n".join([first, *(line if line.startswith("  ") else f"  {line}" for line in rest)]), style=style)


def typed(text: str) -> str:
    """Return what the user typed, with bytes that the locale could not decode read as UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def assignments(items: list[str] | None) -> dict[str, object]:
    """Return `KEY=VALUE` items as a mapping, or raise `InputError`."""
    from ..runtime.settings.overrides import parse_assignments

    return parse_assignments([typed(item) for item in items or []])


def bounds(flag: str, pairs: list[str] | None, *, example: str) -> dict[str, str]:
    """Return the `METRIC=VALUE` items of `--min` or `--max` as a mapping, or raise `InputError`."""
    if wrong := [pair for pair in pairs or [] if "=" not in pair]:
        raise InputError(f"{flag} takes METRIC=VALUE, such as {example}, not {wrong[0]!r:.60}.")
    return {key.strip(): value for key, _, value in (pair.rpartition("=") for pair in pairs or [])}


def short(folder: str | Path) -> str:
    """Return a path as the user would type it in a shell: relative if it can be, and quoted if it must be."""
    path = Path(folder).absolute()
    path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    name = f".{os.sep}{path}" if str(path).startswith("-") else str(path)
    if name.isprintable():
        return shlex.quote(name)
    return "$'" + repr(os.fsencode(name) + b'"')[2:-2] + "'"  # the added quote makes repr escape single ones


def print_json(value: object) -> None:
    """Print a value as JSON on standard output."""
    sys.stdout.write(json.dumps(value, indent=2) + "\n")


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]], *, words: int = 1) -> None:
    """Print a grid. The first `words` columns are aligned left, and the rest, which hold numbers, right."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for i, header in enumerate(headers):
        table.add_column(header, justify="left" if i < words else "right", overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    (out if out.is_terminal else Console(width=200)).print(table)


def print_tables(tables: Iterable[ResultTable]) -> None:
    """Print each table with its title and its note."""
    for table in tables:
        out.print(plain(f"\n{table.title}" if table.title else "", "bold"))
        if table.rows:
            print_table(table.headers, table.rows, words=table.words)
        if table.note:
            out.print(plain(table.note, "dim"), soft_wrap=False)


class _Notices(logging.Handler):
    """Waits and failed turns, printed above the progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        err.print(plain(record.getMessage(), "yellow"))


_NOTICES = _Notices()


@contextlib.contextmanager
def reporting_errors(as_json: bool, debug: bool) -> Iterator[None]:
    """Report an error in the block as a message and an exit code. With `debug`, let its traceback through."""
    logging.getLogger("tickgraph").addHandler(_NOTICES)
    try:
        yield
    except (typer.Exit, BrokenPipeError):
        raise
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    except Exception as error:
        if debug:
            raise
        message = print_error(error)
        if as_json:
            print_json({"error": message})
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None


def print_error(error: Exception) -> str:
    """Print an error on standard error, and return the message."""
    where = f" ({place})" if (place := user_code_location(error)) else ""
    unexpected = f"Unexpected {type(error).__name__}: {error}{where}. Add --debug to see the traceback."
    message = str(error) if isinstance(error, TickgraphError) else unexpected
    with contextlib.suppress(TickgraphError):  # the error may be that `.env` cannot be read
        message = redacted(message, other_keys())
    err.print(Text("Error: ", style="bold red") + indented(message))
    return message
