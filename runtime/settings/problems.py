"""Validates data against a pydantic model, and says where each problem is, what was found and what to do."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from ..tables.numerals import is_number, read_numbers
from .document import MAX_DEPTH
from .fields import SettingError, nearest
from .kinds import kinds_with_key, model_of_entry, too_many_problems
from .limits import STORED_VALUES, count_values
from .refusals import KeyPath, place, refusal, shorten

MAX_PROBLEMS = 10

M = TypeVar("M", bound=BaseModel)

_ABSENT = object()
_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "list": "a list: items in [brackets], or each on its own line after `- `",
    "model": "keys with values, each written `key: value`",
}
_BOUNDS = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most"}


def validate(model: type[M], data: object, where: str) -> M:
    """Return the model made from `data`, or an `InputError` whose messages begin with `where`."""
    return validate_located(model, plain_copy(data, where), lambda path: place(where, None, path))


def validate_located(model: type[M], data: object, locate: Callable[[KeyPath], str]) -> M:
    """Do as `validate` does, for data that may be changed. `locate` returns where a key was written."""
    while True:
        try:
            return model.model_validate(data)
        except ValidationError as failure:
            if problem := too_many_problems(failure):
                raise refusal(f"{locate(())}: {problem}") from None
            errors = failure.errors(include_url=False)
        if not sum(_coerce(model, data, error) for error in errors):
            break
    # A misspelt key is often the cause of the other problems.
    errors.sort(key=lambda error: error["type"] != "extra_forbidden")
    lines = [f"{locate(_path(data, error))}: {_explain(model, data, error)}" for error in errors[:MAX_PROBLEMS]]
    if len(errors) == 1:
        raise refusal(*lines)
    shown = f", the first {MAX_PROBLEMS} shown" if len(errors) > MAX_PROBLEMS else ""
    raise refusal(f"{len(errors):,} problems{shown}:", *(f"  {line}" for line in lines))


def plain_copy(data: object, where: str) -> Any:
    """Return a caller's data as dicts and lists that share nothing with it, nor with each other."""
    STORED_VALUES.check(count_values(data), where)
    return _copy(data, where, ())


def _copy(data: object, where: str, path: KeyPath) -> Any:
    if len(path) > MAX_DEPTH:
        raise refusal(f"{place(where, None, path[:3])}: nested more than {MAX_DEPTH} deep. Does it contain itself?")
    if isinstance(data, Mapping):
        return {key: _copy(value, where, (*path, key)) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_copy(value, where, (*path, i)) for i, value in enumerate(data)]
    if isinstance(data, str) and re.search("[\ud800-\udfff]", data):
        raise refusal(f"{place(where, None, path)}: found {_show(data)}, which is not valid Unicode. Use UTF-8.")
    return data


def fields_at(model: type[BaseModel], data: object, path: KeyPath) -> dict[str, FieldInfo]:
    """Return the keys that are allowed under `path`. For some entries they depend on the kind."""
    takes_names = False
    for part in path:
        data = _child(data, part)
        if takes_names:  # the key of an entry in a mapping, which the user chooses
            takes_names = False
        elif isinstance(part, str):
            field = model.model_fields.get(part)
            if field is None or (inner := _model_in(field.annotation)) is None:
                return {}
            model, takes_names = inner, get_origin(field.annotation) is dict
        if isinstance(data, dict) and not takes_names:
            model = model_of_entry(model, data)
    return {} if takes_names else model.model_fields


def _model_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _child(data: object, *path: str | int) -> Any:
    for part in path:
        if isinstance(data, dict):
            data = data.get(part, _ABSENT)
        else:
            data = data[part] if isinstance(data, list) and isinstance(part, int) and part < len(data) else _ABSENT
    return data


def _path(data: object, error: ErrorDetails) -> KeyPath:
    path: KeyPath = ()
    for part in error["loc"]:
        # Pydantic also names the branch of a union, which is no key of the user's.
        if _child(data, *path, part) is not _ABSENT:
            path = (*path, part)
    if error["type"] == "missing":
        return (*path, error["loc"][-1])
    cause = error.get("ctx", {}).get("error")
    return (*path, *cause.path) if isinstance(cause, SettingError) else path


def _field(model: type[BaseModel], data: object, path: KeyPath) -> FieldInfo | None:
    return fields_at(model, data, path[:-1]).get(str(path[-1])) if path else None


def _coerce(model: type[BaseModel], data: object, error: ErrorDetails) -> bool:
    """Rewrite what has one clear meaning, now that the field's type is known: `1e5`, `NULL`, an empty section."""
    if not (error["input"] is None or isinstance(error["input"], str)) or not (path := _path(data, error)):
        return False
    parent, key, value = _child(data, *path[:-1]), path[-1], _child(data, *path)
    if value is None and (field := _field(model, data, path)):
        # An empty `market_makers:` could mean none or the default one, so it stays an error.
        default = field.get_default(call_default_factory=True, validated_data={})
        if isinstance(default, BaseModel) or default in ([], (), {}, ""):
            del parent[key]
            return True
    elif value in ("Null", "NULL") and error["type"].endswith(("_parsing", "_type")):
        parent[key] = None
        return True
    elif isinstance(value, str) and not unicodedata.is_normalized("NFC", value):
        # macOS writes an accent as a character of its own, which is no letter.
        parent[key] = unicodedata.normalize("NFC", value)
        return True
    elif error["type"] == "int_parsing" and re.fullmatch(r"[-+]?\d{1,20}(\.\d{0,20})?[eE][-+]?\d\d?", str(value)):
        number = Decimal(value)
        if number == int(number):
            parent[key] = int(number)
            return True
    return False


def _explain(model: type[BaseModel], data: object, error: ErrorDetails) -> str:
    path, kind = _path(data, error), error["type"]
    if kind == "extra_forbidden":
        return _unknown_key(str(path[-1]), fields_at(model, data, path[:-1]))
    field = _field(model, data, path)
    about = f" ({field.description})" if field and field.description else ""
    if kind == "missing":
        return f"this key is missing. Add it.{about}"
    value, rule = _child(data, *path), _rule(error)
    rule += "" if rule.endswith((".", "?")) else "."
    if value is _ABSENT or (kind == "value_error" and isinstance(value, dict)):
        return rule
    if value is None and field:
        none = ", write [] for none" if kind == "list_type" and not field.is_required() else ""
        return f"found no value; {rule}" + ("" if field.is_required() else f" Fill it in{none}, or remove the key.")
    if isinstance(value, str) and len(value) < 40 and "number" in rule:
        about = _number_fix(value, path) or about
    return f"found {_show(value)}; {rule}{about}"


def _unknown_key(key: str, fields: dict[str, FieldInfo]) -> str:
    if kinds := kinds_with_key(key, fields):
        return f"unknown key for this kind; it belongs to {', '.join(kinds)}. {nearest(key, list(fields))}"
    return f"unknown key. {nearest(shorten(key), list(fields)) if fields else 'Remove it.'}"


def _rule(error: ErrorDetails) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "value_error":
        return shorten(str(context["error"]), 500)
    for bound, words in _BOUNDS.items():
        if isinstance(limit := context.get(bound), int | float):
            return f"expected {words} {int(limit) if limit == int(limit) else limit}"
    for bound, words in (("min_length", "at least"), ("max_length", "at most")):
        if bound in context:
            unit = "character" if kind.startswith("string") else "item"
            return f"expected {words} {context[bound]} {unit}{'s' * (context[bound] != 1)}"
    if kind == "string_type":
        return "expected text, in quotes if it has brackets or a colon"
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        return f"expected {expected}"
    return error["msg"].replace("Input should be", "expected")


def _number_fix(text: str, path: KeyPath) -> str:
    """Return what to write for a number such as `$1,000`. It is never applied: that is 1 in much of the world."""
    if re.fullmatch(r"[-+]?[\d.]*|\D*", text):
        return ""
    if not is_number(text):
        return " Write digits only, such as 1000 or 0.08."
    number = read_numbers([text], otherwise=lambda: "point")[0] or 0
    if "%" not in text:
        return f" Write {number:.15g}. The decimal mark is a point, and there are no separators."
    if path and str(path[-1]).endswith("_bps"):
        return f" Write it in basis points: {number * 10_000:.15g}."
    return f" Write it as a fraction: {number:.15g}."


def _show(value: object) -> str:
    if isinstance(value, dict):
        return f"the keys {{{shorten(', '.join(map(str, value)))}}}"
    if isinstance(value, list) and (len(value) > 4 or any(isinstance(item, dict | list) for item in value)):
        return f"a list of {len(value)}"
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, int) and value.bit_length() > 200:
        return "a huge number"
    if isinstance(value, str):
        return shorten(value) if re.fullmatch(r"-?[\d.]+", value) else repr(shorten(value))
    return "no value" if value is None else shorten(repr(value))
