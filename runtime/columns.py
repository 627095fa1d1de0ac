"""How one call by many agents is written down once, and how one agent's part is read back out.

A column is an array with an entry for each row of the call, a `Coded` or `Keyed`, or any JSON value common to all.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from pydantic_core import to_json


@dataclass(frozen=True)
class Coded:
    """A column with a few distinct values, and for each row the index of its own."""

    values: Sequence[JsonValue]
    index: NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Keyed:
    """A column that is a matrix, each row of which reads as a mapping from `keys`."""

    keys: Sequence[str]
    matrix: NDArray[Any]


class Stored(TypedDict):
    """A column as JSON: one value for `all` rows, or one for `each`, which may index `of` or pair with `keys`."""

    all: NotRequired[JsonValue]
    each: NotRequired[list[Any]]
    of: NotRequired[list[JsonValue]]
    keys: NotRequired[list[str]]


def store(columns: Mapping[str, Any]) -> dict[str, Stored]:
    """Return named columns as JSON. An array whose entries are all equal is stored as one value."""
    return {name: _store(column) for name, column in columns.items()}


def read_row(columns: Mapping[str, Stored], row: int) -> dict[str, JsonValue]:
    """Return one row of stored columns, as a value for each name."""
    return {name: _read(column, row) for name, column in columns.items()}


def _store(column: Any) -> Stored:
    if isinstance(column, np.ndarray):
        each = _listed(column)
        return {"all": each[0]} if each and each[0] == each[-1] and each.count(each[0]) == len(each) else {"each": each}
    if isinstance(column, Coded):
        if len(column.values) == 1:
            return {"all": column.values[0]}
        return {"each": column.index.tolist(), "of": list(column.values)}
    if isinstance(column, Keyed):
        return {"each": _listed(column.matrix), "keys": list(column.keys)}
    return {"all": column}


def _listed(array: NDArray[Any]) -> Any:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        return json.loads(to_json(array.tolist(), inf_nan_mode="strings"))
    return array.tolist()


def _read(column: Stored, row: int) -> JsonValue:
    if "all" in column:
        return column["all"]
    if "of" in column:
        return column["of"][int(column["each"][row])]
    if "keys" in column:
        return dict(zip(column["keys"], column["each"][row], strict=True))
    value: JsonValue = column["each"][row]
    return value
