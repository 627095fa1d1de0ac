"""The generated parts of the manual. Pages call these from their cog blocks, and `make docs` runs those."""

import importlib
import inspect
import json
import sys
from typing import get_args

from pydantic import BaseModel
from typer.main import get_command

from tickgraph.cli.main import app
from tickgraph.graph.wiring import tick_graph
from tickgraph.runtime.code import Code
from tickgraph.runtime.faults import FAULT_KINDS, Fault
from tickgraph.scenarios import limits as totals
from tickgraph.scenarios.schema import MarketScenario
from tickgraph.scenarios.traders import TRADER_SETTINGS, TraderSettings

import tickgraph.agents.kinds  # isort: skip  # noqa: F401 - it registers the kinds

_TYPES = {"integer": "whole number", "number": "number", "string": "text", "boolean": "true or false"}
_BOUNDS = {
    "≥": ("minimum", "ge"),
    ">": ("exclusiveMinimum", "gt"),
    "≤": ("maximum", "le"),
    "<": ("exclusiveMaximum", "lt"),
}


def graph() -> str:
    drawn = tick_graph().compile().get_graph().draw_mermaid(with_styles=False)
    return f"```mermaid\n{drawn.expandtabs(2).strip()}\n```"


def commands() -> str:
    return "\n\n".join(_helps(get_command(app), "tickgraph", None))


def _helps(command, name, parent):
    context = command.context_class(command, info_name=name, parent=parent, terminal_width=110)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
    for inner_name in command.list_commands(context) if hasattr(command, "commands") else ():
        yield from _helps(command.get_command(context, inner_name), inner_name, context)


def limits(*rows) -> str:
    """Return a table of limits. A row is a total, or some words and the dotted name of their constant."""
    cells = ((row.what, row.most) if isinstance(row, totals.Limit) else (row[0], _constant(row[1])) for row in rows)
    return "\n".join(["| what | at most |", "|---|--:|", *(f"| {what} | {_figure(most)} |" for what, most in cells)])


def _constant(name: str):
    """Return the value of a constant, given its dotted name below `tickgraph`."""
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(f"tickgraph.{module}"), attribute)


def scenario() -> str:
    """A section for each model, under the key that first leads to it, and one for each kind."""
    sections = {}
    _collect(MarketScenario, "", sections)
    parts = []
    for model, title in list(sections.items()):
        parts += [f"## {title}", _table(model, sections)]
        for name, kind in _built_in({TraderSettings: TRADER_SETTINGS, Fault: FAULT_KINDS}.get(model, {})):
            own = dict(sections)
            _collect(kind, name, own)
            parts += [f"### kind: {name}", _summary(kind), _table(kind, own, base=model)]
            for inner in [inner for inner in own if inner not in sections and inner is not kind]:
                parts += [f"#### {own[inner]}", _table(inner, own)]
    return "\n\n".join(filter(None, parts))


def _built_in(kinds):
    return sorted((name, kind) for name, kind in kinds.items() if kind.__module__.startswith("tickgraph."))


def _collect(model, path, sections):
    sections[model] = path or "Top level"
    for key, field in model.model_fields.items():
        if (inner := _model_in(field.annotation)) and inner not in sections:
            _collect(inner, f"{path}.{key}".lstrip("."), sections)


def _model_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return None if annotation is Code else annotation  # a user gives only the path of code
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _summary(kind):
    return (kind.__doc__ or inspect.getdoc(sys.modules[kind.__module__])).split("\n\n")[0]


def _table(model, sections, base=None):
    """Of a kind, only what it adds to its `base` or changes there."""
    shapes, rows = model.model_json_schema()["properties"], []
    for key, field in model.model_fields.items():
        usual = base and base.model_fields.get(key)
        if usual and (key == "kind" or usual.default == field.default):
            continue
        shape, inner = shapes[key], _model_in(field.annotation)
        link = inner and f"[keys](#{sections[inner].replace('.', '')})"
        default = "required" if field.is_required() else _literal(field.get_default(call_default_factory=True))
        meaning = (
            field.description or (usual and usual.description) or ("One of the kinds below." if key == "kind" else "")
        )
        rows.append(f"| `{key}` | {_takes(shape, link)} | {default} | {meaning} |")
    return "\n".join(["| key | takes | default | meaning |", "|---|---|---|---|", *rows]) if rows else ""


def _takes(shape, link):
    if "anyOf" in shape:
        rest = {key: value for key, value in shape.items() if key != "anyOf"}
        return ", or ".join(_takes(rest | each, link) for each in shape["anyOf"] if each.get("type") != "null")
    if choices := shape.get("enum", [shape["const"]] if "const" in shape else []):
        return ", ".join(f"`{choice}`" for choice in choices)
    if "$ref" in shape:
        return link or "path"
    if "prefixItems" in shape:
        return "`[low, high]`"
    if shape.get("type") == "array":
        return f"list{_at_most(shape.get('maxItems'))}: {_takes(shape['items'], link)}"
    if shape.get("type") == "object":
        return f"mapping{_at_most(shape.get('maxProperties'))}" + (f": {link}" if link else "")
    name = shape.get("format") or _TYPES.get(shape.get("type"), "any")
    bounds = [f"{sign} {_figure(shape[key])}" for sign, keys in _BOUNDS.items() for key in keys if key in shape]
    return f"{name}{_at_most(shape.get('maxLength'))} {', '.join(bounds)}".strip()


def _at_most(length):
    return f" (up to {length:,})" if length else ""


def _figure(number):
    return f"{int(number):,}" if number == int(number) else f"{number:g}"


def _literal(value):
    if value is None or isinstance(value, BaseModel) or value in ("", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"
