"""Every class that a public function can return is found from the annotations, and filled with hostile text."""

import ast
import datetime
import enum
import inspect
import sys
import types
import typing
from html.parser import HTMLParser

from pydantic import BaseModel, JsonValue

import tickgraph
from support.runs import shock, tiny
from tickgraph.runtime.reports.result import Readable

HOSTILE = "<img src=x onerror=alert(1)>\x1b[2J\n\u202e$1 and $2 " + "long " * 500
OUR_TAGS = {"div", "p", "b", "small", "table", "thead", "tbody", "tr", "th", "td", "details", "summary", "pre"}
MANY = 6


def annotations_of(thing):
    """With the names that its module imports only for type checkers."""
    if isinstance(thing, type) and issubclass(thing, BaseModel):
        return {name: field.annotation for name, field in thing.model_fields.items()}
    module = sys.modules[thing.__module__]
    names = dict(vars(module))
    for block in ast.parse(inspect.getsource(module)).body:
        if isinstance(block, ast.If) and ast.unparse(block.test) == "TYPE_CHECKING":
            exec(ast.unparse(block.body), names)
    return typing.get_type_hints(thing, names)


def classes_in(annotation, found):
    for argument in typing.get_args(annotation):
        classes_in(argument, found)
    kind = typing.get_origin(annotation) or annotation
    ours = isinstance(kind, type) and kind.__module__.startswith("tickgraph.") and not issubclass(kind, enum.Enum)
    if ours and kind not in found:
        found.append(kind)
        members = [
            getattr(each, "fget", each)
            for name, each in vars(kind).items()
            if not name.startswith(("_", "in_detail", "answer"))
        ]
        opened = kind.__module__.startswith("tickgraph.notebook")  # these give their parts through methods
        given = [annotations_of(each).get("return") for each in members if opened and inspect.isfunction(each)]
        for each in [*annotations_of(kind).values(), *given, *getattr(kind, "__orig_bases__", ())]:
            classes_in(each, found)
    return found


def result_classes():
    functions = [getattr(tickgraph, name) for name in dir(tickgraph) if name[0] != "_"]
    found = []
    for function in filter(inspect.isfunction, functions):
        if function.__module__.startswith("tickgraph."):
            classes_in(annotations_of(function)["return"], found)
    return found


def sample(annotation):
    """The largest value of a type: nothing is None, and every collection has several members."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation in (JsonValue, str, typing.Any):
        return HOSTILE
    if origin in (typing.Union, types.UnionType, typing.Annotated):
        return sample(arguments[0])
    if origin is typing.Literal:
        return arguments[0]
    if origin is dict:
        keys = range(MANY) if arguments[0] is int else (f"{sample(arguments[0])}{i}" for i in range(MANY))
        return dict.fromkeys(keys, sample(arguments[1]))
    if origin in (list, set):
        return origin([sample(arguments[0])] * MANY)
    if origin is tuple:
        return tuple(sample(each) for each in arguments if each is not ...)
    if issubclass(annotation, BaseModel):
        values = {name: sample(each) for name, each in annotations_of(annotation).items()}
        return annotation.model_construct(**values | ({"workflow": "lab"} if "planned_ticks" in values else {}))
    return {int: 3, float: 0.123456789, bool: True, datetime.date: datetime.date(2020, 1, 2)}[annotation]


def tags_of(html):
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.add(tag)
    parser.feed(html)
    return found


def test_every_class_that_a_public_function_gives_describes_itself():
    classes = result_classes()
    assert {"RunSummary", "Count", "Best", "KeyRoute", "Dataset", "ModelCall", "Chart"} <= {c.__name__ for c in classes}
    assert [kind for kind in classes if kind.__repr__ is not Readable.__repr__] == []
    assert [kind for kind in classes if kind.__str__ is not Readable.__str__] == []


def test_whatever_a_result_holds_it_is_one_short_line_and_its_text_stays_text():
    for kind in (kind for kind in result_classes() if issubclass(kind, BaseModel)):
        result = sample(kind)
        assert (repr(result).isprintable(), len(repr(result)) < 300) == (True, True), kind
        assert all(line.isprintable() for line in str(result).split("\n")), kind
        assert tags_of(result._repr_html_()) <= OUR_TAGS, kind


def test_a_summary_says_where_the_run_stands_and_what_it_asks():
    run = tickgraph.run(tiny(name="small", events=[shock(3)]))
    assert repr(run) == f"<RunSummary: small, seed 7, waiting, 2 of 6 ticks, digest {run.digest[:16]}>"
    assert "ACME recalls its main product" in str(run)
    assert f">{run.orders}</td>" in run._repr_html_()


def test_a_long_table_is_cut_and_says_so():
    measures = {f"measure-{i}": i for i in range(1_000)}
    shown = str(tickgraph.RunSummary(run="run", status="completed", measures=measures))
    assert (len(shown.splitlines()) < 30, shown.endswith("And 980 more rows.")) == (True, True)
