"""Tables as pandas data frames. Nothing else imports pandas."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from tickgraph.checkpoints.errors import needing
from tickgraph.notebook.opened import Catalogue
from tickgraph.runtime.reports.result import Part
from tickgraph.runtime.reports.table import ResultTable

if TYPE_CHECKING:
    from pandas import DataFrame


class Grid(NamedTuple):
    """The names of some columns, and rows under them. None is unknown."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


class Table(NamedTuple):
    """A sentence on a table's rows and units, and the function that reads it."""

    about: str
    read: Callable[[], Grid]


class Tables(Catalogue["DataFrame"]):
    """Data frames by name. Each is read when it is asked for, and is the caller's own copy."""

    noun = "table"

    def __init__(self, tables: Mapping[str, Table]) -> None:
        super().__init__({name: partial(frame_of, table) for name, table in tables.items()})
        self._about = [[name, table.about] for name, table in tables.items()]

    def in_detail(self) -> Sequence[Part]:
        return [ResultTable(headers=["table", "has a row for"], rows=self._about, words=2)]


def grid_of(records: Iterable[Mapping[str, Any]], always: Sequence[str]) -> Grid:
    """Return records as a grid, with the columns that it `always` has, and then any others that a record has."""
    records = list(records)
    columns = list(dict.fromkeys([*always, *(key for record in records for key in record)]))
    return Grid(columns, [[record.get(column) for column in columns] for record in records])


def frame_of(table: Table) -> "DataFrame":
    """Read a table, and return it as a data frame. Raise `InputError` if pandas is not installed."""
    with needing("notebook", "A data frame"):
        import pandas
    columns, rows = table.read()
    try:
        frame = pandas.DataFrame.from_records(rows, columns=columns)
    except UnicodeEncodeError:  # a model can send half a surrogate pair, which Arrow's strings cannot hold
        frame = pandas.DataFrame.from_records([list(map(_encodable, row)) for row in rows], columns=columns)
    for place, is_unknown in enumerate(frame.isna().all() if rows else ()):
        if is_unknown:  # as from `read_csv`, it is a column of NaN, with which arithmetic works
            frame.isetitem(place, frame.iloc[:, place].astype(float))
    frame.attrs["about"] = f"A row for {table.about}"
    return frame


def _encodable(cell: object) -> object:
    return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell
