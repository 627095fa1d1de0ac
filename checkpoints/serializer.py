"""Turns a tick's state into bytes and back. Only known classes are rebuilt, so a run file cannot name code to run."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import is_dataclass
from enum import Enum
from typing import Any, get_args, get_origin, get_type_hints

import ormsgpack
from langgraph.checkpoint.serde._msgpack import SAFE_MSGPACK_TYPES
from langgraph.checkpoint.serde.jsonplus import EXT_NUMPY_ARRAY, JsonPlusSerializer
from pydantic import BaseModel
from typing_extensions import is_typeddict

from .errors import RunError

_OPTIONS = ormsgpack.OPT_NON_STR_KEYS


class StateSerializer(JsonPlusSerializer):
    """A class is found by its name, so that a checkpoint outlasts the class's move to another module."""

    def __init__(self, types: Iterable[object], upgraded: Callable[[str, dict[str, Any]], dict[str, Any]]) -> None:
        """`types` are searched for the classes in their annotations. `upgraded` may change an object's fields."""
        self._known = {(kind.__module__, kind.__name__) for kind in _classes_within(types)}
        self._upgraded = upgraded
        self._unknown: list[str] = []
        super().__init__(allowed_msgpack_modules=self._known)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, blob = data
        if kind == "msgpack":
            blob = _packed(ormsgpack.unpackb(blob, ext_hook=self._relocated, option=_OPTIONS))
        if self._unknown:  # LangGraph would hand the node a plain dict in its place
            raise RunError(
                f"The unfinished tick's state holds a {self._unknown.pop()!r:.100}, which the graph's annotations "
                "do not show. Nothing is lost. Add the class to the workflow's `state_types`, and resume."
            )
        return super().loads_typed((kind, blob))

    def _relocated(self, code: int, data: bytes) -> ormsgpack.Ext:
        parts = ormsgpack.unpackb(data, ext_hook=self._relocated, option=_OPTIONS)
        if code < EXT_NUMPY_ARRAY and (place := tuple(parts[:2])) not in SAFE_MSGPACK_TYPES:
            homes = [place] if place in self._known else [known for known in self._known if known[1] == place[1]]
            if len(homes) == 1:
                parts[0] = homes[0][0]
                parts[2] = self._upgraded(place[1], parts[2]) if isinstance(parts[2], dict) else parts[2]
            else:
                self._unknown.append(".".join(map(str, place)))
        return ormsgpack.Ext(code, _packed(parts))


def _classes_within(types: Iterable[object]) -> set[type]:
    """Return the classes of data that these types are, or that their annotations show at any depth."""
    found, queue = set[type](), list(types)
    for kind in queue:
        queue += get_args(kind)
        kind = get_origin(kind) or kind
        if isinstance(kind, type) and kind not in found and _holds_data(kind):
            found.add(kind)
            with contextlib.suppress(NameError):  # a name that is imported only for type checkers
                queue += get_type_hints(kind).values()
    return found


def _holds_data(kind: type) -> bool:
    return is_dataclass(kind) or is_typeddict(kind) or issubclass(kind, BaseModel | Enum) or hasattr(kind, "_fields")


def _packed(value: object) -> bytes:
    return ormsgpack.packb(value, option=_OPTIONS)
