"""Numbers as people and spreadsheets write them. One cell can be unclear, so they are read a column at a time."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

Mark = Literal["point", "comma"]

_BLANKS = frozenset(["", ".", "..", "?", "na", "n/a", "n.a.", "#n/a", "#n/a n/a", "#na", "<na>", "nd", "n/d", "#nv"])
_BLANKS |= {"null", "none", "nan", "nil", "\\n"}
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_MAY_BE_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_UNIT = r"(?:[A-Z]{0,2}¤|[A-Z]{3}|GBp|(?i:kr|zł|kč|ft|fr|rs|lei|eur|usd|euro)\.?|[Rp元円원])"
_FORMATTED = re.compile(
    rf"(?P<before>[-+]?) ?(?:{_UNIT} ?)?(?P<sign>[-+(]?) ?(?P<digits>[0-9.,][0-9.,' ]*?)(?P<power>[eE][-+]?[0-9]+)?"
    rf"(?P<after>[-)]?) ?(?:(?P<percent>%)|{_UNIT})?"
)
_MARKS: dict[Mark, tuple[str, str]] = {"point": ("[,' ]", r"\."), "comma": ("[.' ]", ",")}
_SHAPES = {
    mark: re.compile(rf"([1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]*)({point}[0-9]*)?")
    for mark, (group, point) in _MARKS.items()
}
_SAME = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})


class CellError(ValueError):
    """The cell at `index` of a column cannot be read."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


class UnclearError(CellError):
    """The cell can be read in two ways, and only the user knows which."""


def is_blank(cell: str) -> bool:
    """Return whether the cell is empty, or says that there is no value, as `N/A` does."""
    return cell.lower() in _BLANKS or not cell.strip("-\N{EN DASH}\N{EM DASH}$€£ ")


def is_number(cell: str) -> bool:
    """Return whether the cell holds a number, with either decimal mark."""
    return bool(_readings(cell))


def is_unreadable(cell: str) -> bool:
    """Return whether the cell is neither a number nor a blank."""
    return not (is_number(cell) or is_blank(cell))


def currency_of(cell: str) -> str | None:
    """Return the currency's sign or code in a cell that holds a number, such as £ or GBp, or None if it has none."""
    if _PLAIN.fullmatch(cell):
        return None
    return re.sub(r"(?<=[\d.,])[eE](?=[-+]?\d)|[-+\d.,'()%\s]", "", _normal(cell)) or None


def decimal_mark_of(cells: Iterable[str]) -> Mark | None:
    """Return the decimal mark, if some of the cells can be read with only that one, and none with only the other."""
    marks = {next(iter(readings)) for readings in map(_readings, cells) if len(readings) == 1}
    return marks.pop() if len(marks) == 1 else None


def read_numbers(
    cells: Sequence[str], decimal: Mark | None = None, otherwise: Callable[[], Mark | None] = lambda: None
) -> list[float | None]:
    """Return the numbers, with None for a blank. 1,234 is settled by `decimal`, the other cells, or `otherwise`."""
    numbers: list[float | None] = []
    mark = decimal
    for i, cell in enumerate(cells):
        readings = _readings(cell)
        if not readings:
            if not is_blank(cell):
                raise CellError(i, "is not a number")
            numbers.append(None)
        elif decimal and decimal not in readings:
            raise CellError(i, f"is not a number with a decimal {decimal}")
        elif len(set(readings.values())) == 1:
            numbers.append(readings.popitem()[1])
        elif mark := mark or decimal_mark_of(cells) or otherwise():
            numbers.append(readings[mark])
        else:
            raise UnclearError(i, "could mean {:g} or {:g}".format(*sorted(readings.values())))
    return numbers


def _normal(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).translate(_SAME)


def _readings(cell: str) -> dict[Mark, float]:
    """Return the cell's value under each decimal mark that fits it."""
    if len(cell) > 64:
        return {}
    if _PLAIN.fullmatch(cell):
        if "." in cell and not _MAY_BE_GROUPED.fullmatch(cell):
            return {"point": float(cell)}
        return {"point": float(cell), "comma": float(cell.replace(".", ""))}
    text = " ".join("".join("¤" if unicodedata.category(char) == "Sc" else char for char in _normal(cell)).split())
    bracketed = text[:1] + text[-1:] == "()"
    found = _FORMATTED.fullmatch(text[1:-1] if bracketed else text)
    if not found or not found["digits"].strip(".,' ") or (found["sign"] == "(") != (found["after"] == ")"):
        return {}
    sign = "-" if bracketed or {"-", "("} & {found["before"], found["sign"], found["after"]} else ""
    readings: dict[Mark, float] = {}
    for mark, shape in _SHAPES.items():
        if parts := shape.fullmatch(found["digits"].strip()):
            whole, fraction = re.sub(r"\D", "", parts[1]), (parts[3] or "")[1:]
            power = int((found["power"] or "e0")[1:]) - 2 * bool(found["percent"])
            if math.isfinite(value := float(f"{sign}0{whole}.{fraction}e{power}")):
                readings[mark] = value
    return readings
