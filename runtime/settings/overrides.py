"""Changes to a scenario by dotted key, as in `--set model.timeout=60`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from .document import MAX_DEPTH, NULLS, PROSE_KEYS, parse_text
from .fields import nearest
from .limits import VALUES, Tally
from .problems import fields_at, plain_copy
from .refusals import KeyPath, dotted, refusal, shorten

_QUOTED = re.compile(r""""([^"\\]|\\.)*"|'([^']|'')*'""")
_PIECE = re.compile(rf"""(?:^|(?<=[,:\[{{]))\s*(?:{_QUOTED.pattern})|.""", re.DOTALL)
"""A quoted value, or one character. A quote within a value is only an apostrophe."""


def parse_assignments(items: Sequence[str]) -> dict[str, object]:
    """Read `KEY=VALUE` items. Of two with the same key, the later one counts."""
    overrides: dict[str, object] = {}
    tally = Tally()
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not (key and equals):
            raise refusal(f"--set {shorten(item)!r}: expected KEY=VALUE, such as model.timeout=60.")
        overrides.pop(key, None)
        overrides[key] = _value(key, text, "--set", tally)
    return overrides


def parse_variations(items: Sequence[str]) -> dict[str, list[object]]:
    """Read `KEY=A,B` items. A comma within quotes or brackets belongs to its value."""
    variations: dict[str, list[object]] = {}
    tally = Tally()
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        values = _split(text)
        if not (key and equals and all(values)):
            raise refusal(
                f"--vary {shorten(item)!r}: expected KEY=A,B with no empty value, such as model.temperature=0,1."
            )
        if key in variations:
            raise refusal(f"--vary {shorten(key)} is given twice. List all its values in one.")
        variations[key] = [_value(key, value, "--vary", tally) for value in values]
    return variations


def _split(text: str) -> list[str]:
    values, depth = [""], 0
    for piece in (match[0] for match in _PIECE.finditer(text)):
        depth = max(depth + (piece in ("[", "{")) - (piece in ("]", "}")), 0)
        if piece == "," and not depth:
            values.append("")
        else:
            values[-1] += piece
    if depth:
        raise refusal(f"--vary {shorten(text)!r}: a bracket is not closed. Close it, or put the value in quotes.")
    return [value.strip() for value in values]


def _value(key: str, text: str, option: str, tally: Tally) -> object:
    bracketed = text[:1] + text[-1:] in ("[]", "{}") and key.rpartition(".")[2] not in PROSE_KEYS
    if bracketed or _QUOTED.fullmatch(text):
        node = parse_text(text, where := f"{option} {shorten(key)}")
        tally.add(VALUES, node.size, where)
        return node.plain()
    return None if text in NULLS else text


def apply_overrides(model: type[BaseModel], data: dict[str, Any], overrides: Mapping[str, object]) -> list[KeyPath]:
    """Change `data` in place, in order, and return the paths that were set. Validation judges the values."""
    return [_assign(model, data, str(key), value) for key, value in overrides.items()]


def _assign(model: type[BaseModel], data: dict[str, Any], key: str, value: object) -> KeyPath:
    where = f"override {shorten(key)}"
    parts = key.split(".")
    if not all(parts) or len(parts) > MAX_DEPTH or re.search(r"[\[\]]", key):
        raise refusal(f"{where}: expected a dotted key, such as faults.0.tick.")
    parent: Any = data
    path: KeyPath = ()
    for part in parts[:-1]:
        step = _step(parent, part, path, where)
        if isinstance(parent, dict) and _is_switch(parent.get(step)) and fields_at(model, data, (*path, step)):
            parent[step] = None  # `true` stands for a section of defaults
        if isinstance(parent, dict) and parent.get(step) is None:
            fields = fields_at(model, data, path)
            if fields and part not in fields:
                raise refusal(f"{where}: unknown key {shorten(part)!r}. {nearest(part, list(fields))}")
            default = fields[part].get_default(call_default_factory=True, validated_data={}) if fields else None
            if isinstance(default, BaseModel):
                default = default.model_dump(exclude_unset=True)
            parent[step] = plain_copy(default, where) if isinstance(default, dict | list | tuple) else {}
        parent, path = parent[step], (*path, step)
    if isinstance(parent, list) and isinstance(value, Mapping) and parts[-1] == str(len(parent)):
        parent.append(None)  # a whole entry, at the next free index
    step = _step(parent, parts[-1], path, where)
    parent[step] = plain_copy(value, where)
    return (*path, step)


def _is_switch(value: object) -> bool:
    return isinstance(value, bool | str) and str(value).lower() in ("true", "false")


def _step(parent: object, part: str, path: KeyPath, where: str) -> str | int:
    name = dotted(path)
    if isinstance(parent, dict):
        return part
    if not isinstance(parent, list):
        raise refusal(f"{where}: {name} is a single value, with no keys inside. Set {name} itself.")
    if not parent:
        raise refusal(f"{where}: {name} is empty. Set the whole list, as in {name}=[{{...}}].")
    if not re.fullmatch(r"[0-9]{1,9}", part) or int(part) >= len(parent):
        found = f"{name} is a list of {len(parent)}, with no item {shorten(part)!r}"
        raise refusal(f"{where}: {found}. Use an index from 0 to {len(parent) - 1}.")
    return int(part)
