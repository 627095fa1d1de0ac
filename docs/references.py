"""The generated parts of the manual. Pages call these from their cog blocks, and `make docs` runs those."""

import inspect
import json
import pkgutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple, get_args

from pydantic import BaseModel
from typer.main import get_command

from tickgraph.cli.main import app
from tickgraph.graph.wiring import tick_graph
from tickgraph.runtime.code import Code
from tickgraph.runtime.faults import FAULT_KINDS, Fault
from tickgraph.runtime.installed import workflow_named
from tickgraph.runtime.seats.program import Program
from tickgraph.runtime.settings.limits import Limit
from tickgraph.runtime.settings.scenario import Scenario
from tickgraph.scenarios.feature import features
from tickgraph.scenarios.traders import TRADER_SETTINGS, TraderSettings

_BLUEPRINT = Path(__file__).parents[1] / "api" / "blueprint" / "workflow.py.template"
_KINDS = {TraderSettings: TRADER_SETTINGS, Fault: FAULT_KINDS}
_TYPES = {"integer": "integer", "number": "number", "string": "text", "boolean": "boolean"}
_BOUNDS = {
    "≥": ("minimum", "ge"),
    ">": ("exclusiveMinimum", "gt"),
    "≤": ("maximum", "le"),
    "<": ("exclusiveMaximum", "lt"),
}
_SHARED_FROM = 4
"""An option that so many commands have is described once."""
_LIMITS = {
    "scenarios": {
        "runtime.settings.document:MAX_BYTES": "bytes in one scenario or event file",
        "runtime.settings.document:MAX_VALUES": "values in one file or override",
        "runtime.settings.document:MAX_DEPTH": "levels of nesting",
        "runtime.fault_plan:MAX_FIRINGS": "faults in a run",
        "scenarios.extensions:MAX_EXTENSIONS": "extensions",
        "runtime.code:MAX_CODE_BYTES": "bytes in one file of code",
        "scenarios.limits:READING": None,
        "scenarios.traders:MAX_AGENTS": "agents in all groups",
        "scenarios.schema:MAX_TOTAL_EQUITY": "in opening cash and shares of all accounts",
    },
    "ticks": {"scenarios.limits:PLAYING": None, "features.messages.settings:MESSAGE_CHARS": None},
    "turns": {
        "market.units:MAX_PRICE": "for a price, on a grid no finer than 0.0001",
        "market.units:MAX_QUANTITY": "shares in an order or a position",
        "tools.trading:MAX_ORDERS_PER_TURN": "orders from an agent in a turn",
        "runtime.seats.loan:MAX_TOOL_CALLS": "tool calls in a turn of your own agent, program or MCP client",
        "runtime.seats.loan:MAX_OUTPUT_CHARS": "characters kept of the output of an agent's own tool",
        "runtime.seats.program:MAX_ARGUMENTS": "words in a program's command",
        "runtime.seats.warden:MAX_OUTPUT_BYTES": "bytes of a program's output in a turn, and as many of its errors",
        "runtime.seats.warden:KEPT_STDERR_BYTES": "bytes kept of a failed program's standard error",
        "runtime.seats.chat_completions:MAX_REQUEST_BYTES": "bytes in a program's request to the model",
        "features.messages.tools:INBOX": "messages shown at once, with the rest counted in `older_left_out`",
        "features.messages.tools:COHORT_MESSAGES": "messages from one cohort in a tick",
        "tools.publishing:COHORT_HEADLINES": "headlines from one cohort in a tick",
        "tools.publishing:HEADLINE_CHARS": "characters in a published headline",
    },
    "models": {
        "runtime.models.replies:MAX_REPLY_BYTES": "bytes in one reply",
        "runtime.models.shortening:MAX_READ_CHARS": "characters of a reply's text or reasoning",
        "runtime.models.shortening:MAX_KEPT_CHARS": "characters kept of the text beside a call or in a failed reply",
        "runtime.models.replies:MAX_CALLS_PER_REPLY": "tool calls in one reply",
        "runtime.models.replies:MAX_ARGUMENT_CHARS": "characters in one call's arguments",
        "runtime.models.replies:MAX_ARGUMENT_BRACKETS": "opening brackets in one call's arguments",
        "runtime.gateway:MAX_OWN_NAME_CHARS": "characters kept of the name of an agent's own tool",
        "runtime.settings.fields:MAX_TOOL_NAME_CHARS": "characters in the name of an expected or forbidden tool",
        "runtime.models.environment:MAX_ENV_BYTES": "bytes in `.env`",
    },
    "tables": {
        "runtime.tables.reading:MAX_BYTES": "bytes in a price file or an oversight log",
        "runtime.tables.reading:MAX_CELLS": "cells in either",
        "scenarios.history:MAX_DAYS": "days in one asset's history",
        "features.committee.study.steps:MAX_STEPS": "rows in an oversight log",
        "features.committee.study.steps:MAX_ALLOCATORS": "allocators in an oversight log",
    },
    "testbeds": {
        "testbeds.team.sandbox:MAX_STEPS": "steps of one of the team's queries",
        "testbeds.team.sandbox:MAX_ROWS": "rows that it gives",
        "testbeds.team.sandbox:MAX_VALUE_BYTES": "bytes in one of its values or rows",
        "testbeds.team.sandbox:MAX_MEMORY_BYTES": "bytes of memory for it",
        "testbeds.team.tools:MOST_ACTIONS": "actions of a member in a day",
        "evals.crashtest.run_crashtest:MAX_POINTS": "kills in a crash test",
        "evals.crashtest.app:MAX_JSON_BYTES": "bytes in its input's file or in `langgraph.json`",
        "evals.crashtest.inside.mirror:MAX_COPY_BYTES": "bytes in a file that the app writes to",
    },
    "sweeps": {
        "evals.sweep.arms:MAX_ARMS": "arms in a sweep",
        "evals.sweep.arms:MAX_RUNS": "runs in a sweep",
        "runtime.settings.limits:STORED_VALUES": None,
        "scenarios.limits:SWEPT_AGENTS": None,
        "evals.batch.workers:MAX_WORKERS": "local workers",
        "evals.cluster.parcels:MAX_RUN_BYTES": "bytes in a run file that travels to a cluster",
    },
    "review": {
        "viewer.notes:MAX_NOTE_CHARS": "characters in a note",
        "viewer.guard:MAX_FORM_BYTES": "bytes in a form of the viewer",
        "evals.trajectories.langsmith_export:MAX_EXAMPLES": "turns in a LangSmith dataset",
    },
}
"""By section, each constant with the words that follow its figure. A `Limit`, or a list of them, has its own words."""


def graph() -> str:
    """Return the market's compiled graph as a Mermaid diagram."""
    drawn = tick_graph().compile().get_graph().draw_mermaid(with_styles=False)
    return f"```mermaid\n{drawn.expandtabs(2).strip()}\n```"


def blueprint(*beginnings: str) -> str:
    """Return, as one block of code, the blueprint's top-level definitions that begin with these words."""
    definitions = _BLUEPRINT.read_text(encoding="utf-8").strip().split("\n\n\n")
    chosen = [next(each for each in definitions if each.startswith(words)) for words in beginnings]
    return "```python\n{}\n```".format("\n\n\n".join(chosen))


def commands() -> str:
    """Return a section for each command, after one for the options that many of them share."""
    found = list(_contexts(get_command(app), "tickgraph", None))
    uses = Counter(record for context in found for record in _parameters(context))
    shared = [record for record, count in uses.items() if count >= _SHARED_FROM]
    parts = ["## Shared arguments and options", _bullets(f"`{name}`: {text}" for name, text in shared)]
    for context in found:
        records = _parameters(context)
        own = [f"`{name}`: {text}" for name, text in records if (name, text) not in shared]
        if names := [f"`{name.split()[0]}`" for name, text in records if (name, text) in shared]:
            own.append(f"Shared: {', '.join(names)}.")
        parts += [f"## {context.command_path}", inspect.cleandoc(context.command.help), _bullets(own)]
    return "\n\n".join(parts)


def _contexts(command, name, parent):
    """Yield the context of each command that can be run, those within groups included."""
    context = command.context_class(command, info_name=name, parent=parent)
    if not hasattr(command, "commands"):
        yield context
        return
    for inner in command.list_commands(context):
        yield from _contexts(command.get_command(context, inner), inner, context)


def _parameters(context):
    """Return the name and the help of each of a command's arguments and options."""
    records = []
    for parameter in context.command.params:
        name, text = parameter.get_help_record(context)
        is_argument = parameter.param_type_name == "argument"
        records.append((name.split()[0] if is_argument else name, " ".join(text.split())))
    return records


def limits(section: str) -> str:
    """Return the list of limits under one of the headings in `_LIMITS`."""
    lines = []
    for name, what in _LIMITS[section].items():
        if name.startswith("features.") and name.split(".")[1] not in {each.folder.name for each in features()}:
            continue
        found = pkgutil.resolve_name(f"tickgraph.{name}")
        if what:
            lines.append(f"{_figure(found)} {what}")
        else:
            lines += [f"{_figure(each.most)} {each.what}" for each in ([found] if isinstance(found, Limit) else found)]
    return _bullets(lines)


class Key(NamedTuple):
    """A scenario key, in words."""

    name: str
    takes: str
    meaning: str
    default: str

    def __str__(self) -> str:
        default = self.default and (self.default if self.default == "required" else f"default {self.default}")
        return f"`{self.name}` ({'; '.join(filter(None, [self.takes, default]))}): {self.meaning}".removesuffix(": ")


def scenario() -> str:
    """Return the keys of every workflow, then each bundled workflow's own."""
    own = {"market": "The market", "lab": "The laboratory", "team": "The team"}
    titles, parts = {}, []
    for model, title in [(Scenario, "Every workflow"), *((workflow_named(name).settings, own[name]) for name in own)]:
        inner = _collect(model, "", titles)
        common = () if model is Scenario else _keys(Scenario, titles)
        parts += [f"## {title}", _bullets(key for key in _keys(model, titles) if key not in common)]
        if model.usual_points:
            points = ", ".join(f"a `{kind}` at `{point}`" for kind, point in model.usual_points.items())
            parts.append(f"Unless a fault names its point, it strikes as follows: {points}.")
        for each in inner:
            parts += [f"### {titles[each]}", _bullets(_keys(each, titles))]
            if each in _KINDS:
                parts += _kinds(each, titles)
    return "\n\n".join(filter(None, parts))


def _kinds(base, titles):
    """Yield a section for each kind. A key that several kinds have alike is described once, before them."""
    kinds = {name: kind for name, kind in sorted(_KINDS[base].items()) if kind.__module__.startswith("tickgraph.")}
    inner = {name: _collect(kind, name, titles) for name, kind in kinds.items()}
    inherited = {key.name: key for key in _keys(base, titles)}
    keys = {name: [key for key in _keys(kind, titles, base) if key.name != "kind"] for name, kind in kinds.items()}
    alike = defaultdict(list)
    for key in (key for own in keys.values() for key in own if key.name not in inherited):
        alike[key._replace(default="")].append(key)
    shared = {}
    for group in sorted(alike.values(), key=len, reverse=True):
        if len(group) > 1:
            shared.setdefault(group[0].name, Counter(group).most_common(1)[0][0])
    if shared:
        yield from ("Several kinds also take these:", _bullets(shared.values()))
    described = inherited | shared
    for name, kind in kinds.items():
        also, defaults, own = [], [], []
        for key in keys[name]:
            usual = described.get(key.name)
            if not usual or not _is_alike(key, usual, in_meaning=key.name in shared):
                own.append(key)
                continue
            if key.name in shared:
                also.append(f"`{key.name}`")
            if key.default != usual.default:
                defaults.append(f"`{key.name}: {key.default.strip('`')}`")
        listed = {"It takes": also, "It defaults to": defaults}
        notes = [f"{words} {', '.join(each)}." for words, each in listed.items() if each]
        yield from (f"#### kind: {name}", " ".join([_summary(kind), *notes]), _bullets(own))
        for model in inner[name]:
            yield from (f"##### {titles[model]}", _bullets(_keys(model, titles)))


def _is_alike(key, usual, in_meaning):
    """Return whether a kind's key needs no description of its own, since at most its default value differs."""
    loses_default = usual.default and not key.default
    return key.takes == usual.takes and not loses_default and not (in_meaning and key.meaning != usual.meaning)


def _collect(model, path, titles):
    """Return the models within a model that have no title yet, and title each by the key that first leads to it."""
    found = []
    for key, field in model.model_fields.items():
        if (inner := _model_in(field.annotation)) and inner not in titles:
            titles[inner] = f"{path}.{key}".lstrip(".")
            found += [inner, *_collect(inner, titles[inner], titles)]
    return found


def _model_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return None if annotation in (Code, Program) else annotation  # these are filled in
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _summary(kind):
    return (kind.__doc__ or inspect.getdoc(sys.modules[kind.__module__])).split("\n\n")[0]


def _keys(model, titles, base=None):
    shapes, keys = model.model_json_schema()["properties"], []
    for name, field in model.model_fields.items():
        inner, usual = _model_in(field.annotation), base and base.model_fields.get(name)
        link = inner and f"[keys](#{titles[inner].replace('.', '')})"
        default = "required" if field.is_required() else _literal(field.get_default(call_default_factory=True))
        meaning = field.description or (usual and usual.description) or ("One of those below." * (name == "kind"))
        keys.append(Key(name, _takes(shapes[name], link), meaning, default))
    return keys


def _takes(shape, link):
    if "anyOf" in shape:
        rest = {key: value for key, value in shape.items() if key != "anyOf"}
        return " or ".join(_takes(rest | each, link) for each in shape["anyOf"] if each.get("type") != "null")
    if choices := shape.get("enum", [shape["const"]] if "const" in shape else []):
        return ", ".join(map(_literal, choices))
    if "$ref" in shape:
        return link or "path"
    if "prefixItems" in shape:
        return "range"
    if shape.get("type") == "array":
        return f"list{_at_most(shape.get('maxItems'))} of {_takes(shape['items'], link)}"
    if shape.get("type") == "object":
        return f"mapping{_at_most(shape.get('maxProperties'))}" + (f" to {link}" if link else "")
    name = shape.get("format") or _TYPES.get(shape.get("type"), "any")
    bounds = {sign: _figure(shape[key]) for sign, keys in _BOUNDS.items() for key in keys if key in shape}
    span = "..".join(bounds.values()) if bounds.keys() == {"≥", "≤"} else ", ".join(map("".join, bounds.items()))
    return f"{name}{_at_most(shape.get('maxLength'))} {span}".strip()


def _at_most(length):
    return f" ≤{length:,}" if length else ""


def _figure(number):
    return f"{int(number):,}" if number == int(number) else f"{number:g}"


def _literal(value):
    if value is None or isinstance(value, BaseModel) or value in ("", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _bullets(items):
    return "\n".join(f"- {item}" for item in items)
