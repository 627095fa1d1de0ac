"""Turns a workflow's values into JSON data that is the same in every process."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

_ANYTHING = TypeAdapter[Any](Any)


def plain_data(value: object, fallback: Callable[[Any], str] | None = None) -> Any:
    """Return the value as dicts, lists, text and numbers. What is none of those needs a `fallback`, or raises."""
    return to_jsonable_python(_in_order(_ANYTHING.dump_python(value)), bytes_mode="base64", fallback=fallback)


def _in_order(value: object) -> object:
    """The order of a set changes from one process to the next."""
    if isinstance(value, set | frozenset):
        return sorted(map(plain_data, value), key=json.dumps)
    if isinstance(value, dict):
        return {key: _in_order(part) for key, part in value.items()}
    return [*map(_in_order, value)] if isinstance(value, list | tuple) else value
