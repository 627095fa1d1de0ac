"""A user's table, from the bytes that a person or a spreadsheet saved to rows of text."""

import csv
import gzip
import hashlib
import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...checkpoints.errors import InputError
from ..settings.refusals import shorten
from ..text import CODE_PAGES, UNICODE, decode, read_file
from .numerals import CellError, Mark, UnclearError, decimal_mark_of, is_number, read_numbers

MAX_BYTES = 100_000_000
MAX_CELLS = 20_000_000
SAMPLE_ROWS = 500
"""How many rows are looked at to find a table's shape."""

# A decimal comma splits a row as evenly as a separator does, so the comma comes last.
_SEPARATORS = ("\t", ";", "|", ",")
_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u200e\u200f\u202a\u202c\x1a"))
_ZIP, _OLD_EXCEL, _GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"
_END = "\0end"


class Row(NamedTuple):
    """The cells of one row, and the line of the file on which it starts."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """Return the cell in a column, which is empty if the row is shorter."""
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    """A file's rows of text, and how it was saved."""

    name: str
    sha256: str
    encoding: str
    separator: str
    """Empty for a workbook."""
    rows: list[Row]
    """All but the blank ones."""

    def refusal(self, row: Row, problem: str) -> InputError:
        """Return an error that names the file, the row's line and the problem."""
        return InputError(f"{self.name}, line {row.line}: {problem}")

    def split_at_header(self, names: Sequence[str]) -> tuple[Row, list[Row]]:
        """Return the first row that holds all the names, and the rows below it."""
        wanted = {key_of(name): name for name in names}
        found = [len(wanted.keys() & map(key_of, row.cells)) for row in self.rows[:SAMPLE_ROWS]]
        header = self.rows[at := found.index(max(found))]
        if missing := [name for key, name in wanted.items() if key not in map(key_of, header.cells)]:
            raise self.refusal(header, f"no column {', '.join(missing)}. The header must have {', '.join(names)}.")
        body = [row for row in self.rows[at + 1 :] if row.cells != header.cells]
        self.check_widths(body, len(header.cells))
        return header, body

    def check_widths(self, rows: Iterable[Row], width: int) -> None:
        """Refuse a row with a number beyond `width` columns, since the cells before it may have shifted."""
        for row in rows:
            if any(map(is_number, row.cells[width:])):
                fix = f"Put quotes around any value with {self.separator!r} in it, or name every column."
                raise self.refusal(row, f"{len(row.cells)} cells, where the table has {width} columns. {fix}")

    def numbers(
        self,
        rows: Sequence[Row],
        column: int,
        decimal: Mark | None = None,
        option: str = "--decimal",
        synonyms: Mapping[str, str] = {},
    ) -> list[float | None]:
        """Return a column's numbers, with None for a blank. `option` is how the user would give `decimal`.

        `synonyms` has the digits that words in lower case stand for.
        """
        cells = [synonyms.get(row.cell(column).casefold(), row.cell(column)) for row in rows]
        try:
            return read_numbers(cells, decimal, lambda: self._decimal_mark or self._usual_mark(cells))
        except CellError as error:
            unclear = isinstance(error, UnclearError)
            fix = f"Say which mark is the decimal one, point or comma, with {option}." if unclear else "Correct it."
            found = f"{quoted(cells[error.index])} in column {column + 1} {error}"
            raise self.refusal(rows[error.index], f"{found}. {fix}") from None

    @cached_property
    def _decimal_mark(self) -> Mark | None:
        return decimal_mark_of(cell for row in self.rows[:: len(self.rows) // SAMPLE_ROWS + 1] for cell in row.cells)

    def _usual_mark(self, cells: Sequence[str]) -> Mark | None:
        """Semicolons hint at a country where 1.234 is a thousand and more."""
        return "point" if self.separator != ";" and not any("," in cell for cell in cells) else None


def key_of(label: str) -> str:
    """Return a name without its case, accents and punctuation, so that two spellings of it are equal."""
    return "".join(char for char in unicodedata.normalize("NFKD", label).casefold() if char.isalnum())


def quoted(cell: str) -> str:
    """Return a cell as a message shows it: in quotes, and shortened."""
    return repr(shorten(cell, 40))


def read_table(path: str | os.PathLike[str]) -> Table:
    """Return the table in delimited text, plain or gzipped, or in a workbook's first sheet that is not empty."""
    name = os.fspath(path).encode(errors="replace").decode()
    raw = read_file(Path(path), name, MAX_BYTES)
    _check_size(len(raw), name)
    digest = hashlib.sha256(raw).hexdigest()
    if raw.startswith((_ZIP, _OLD_EXCEL)):
        encoding, separator, lines = "workbook", "", _sheet(raw, name)
    else:
        text, encoding = decode(_unzipped(raw, name) if raw.startswith(_GZIP) else raw, UNICODE + CODE_PAGES)
        _check_is_a_table(text, name)
        separator, lines = _split(_unwrapped(text.translate(_INVISIBLE)), name)
    rows = [row for row in (Row(line, list(map(_cell_content, cells))) for line, cells in lines) if any(row.cells)]
    if not rows:
        raise InputError(f"{name}: the file is empty.")
    return Table(name, digest, encoding, separator, rows)


def _check_size(size: int, name: str, most: int = MAX_BYTES) -> None:
    if size > most:
        limits = f"{MAX_BYTES // 10**6} MB and {MAX_CELLS // 10**6} million cells"
        raise InputError(f"{name}: a table may have {limits}, unpacked. Keep only the rows and columns that you need.")


def _unzipped(raw: bytes, name: str) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: this gzip file is damaged ({error}). Fetch it again.") from None
    _check_size(len(unpacked), name)
    return unpacked


def _sheet(raw: bytes, name: str) -> Iterable[tuple[int, list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if raw.startswith(_ZIP):
            _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist()), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        for sheet in map(book.get_sheet_by_name, book.sheet_names):
            if sheet.end:
                _check_size((sheet.end[0] + 1) * (sheet.end[1] + 1), name, MAX_CELLS)
                return enumerate((list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)), 1)
    except (CalamineError, zipfile.BadZipFile) as error:
        fix = "Unpack it if it is an archive, or save the sheet as CSV."
        raise InputError(f"{name}: cannot be opened as a workbook ({error}). {fix}") from None
    return []


def _cell_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _check_is_a_table(text: str, name: str) -> None:
    # Fixed-width exports leave a few NULs.
    if text.count("\0") > len(text) / 5 or re.search("[\x01-\x08]", text[:1000]):
        raise InputError(f"{name}: this is not text or a workbook. Save it as CSV.")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<(!doctype|html|\?xml|table))', text[:1000], re.IGNORECASE):
        raise InputError(f"{name}: this is JSON or a web page, not a table. Download or save the data as CSV.")


def _unwrapped(text: str) -> str:
    """A spreadsheet that has opened each line into a single cell saves it in quotes."""
    if not re.match(r'"[^\n"]*[,;\t]', text[:1000]):
        return text
    lines = text.splitlines()
    if all(re.fullmatch(r'"(?:[^"]|"")*+"|', line) for line in lines):
        return "\n".join(line[1:-1].replace('""', '"') for line in lines)
    return text


def _split(text: str, name: str) -> tuple[str, Iterable[tuple[int, list[str]]]]:
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if stated := re.match(r'"?sep=([^\w"\n])"?[,;\t]*\n', text, re.IGNORECASE):
        separator, text = stated[1], text[stated.end() - 1 :]
    else:
        sample = [line[:20_000] for line in islice(filter(str.strip, io.StringIO(text)), SAMPLE_ROWS)]
        split = {
            mark: sum(len(next(csv.reader([line], delimiter=mark))) > 1 for line in sample) for mark in _SEPARATORS
        }
        separator = next(mark for mark in _SEPARATORS if split[mark] >= 0.8 * max(split.values()))
        if split[separator] * 2 < len(sample) and sum(" " in line.strip() for line in sample) > split[separator]:
            separator = " "
    _check_size(text.count(separator) + text.count("\n"), name, MAX_CELLS)
    return separator, _records(text, separator, name)


def _records(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """A quote that is never closed swallows the rest of the file, and with it the mark that is added at the end."""
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                break
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        pass
    raise InputError(f"{name}, line {line}: a quote is never closed, or a cell is far too long. Correct that line.")


def _cell_content(cell: str) -> str:
    """Return a cell without the wrapping that keeps a spreadsheet from converting it."""
    cell = cell.strip()
    if cell.startswith(("'", '="')):
        return cell.removeprefix("=").strip("'\"").strip()
    return cell
