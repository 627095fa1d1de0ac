"""Imports the user's graph, and tells the user's lines of code from those of libraries."""

import contextlib
import importlib
import importlib.util
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from functools import reduce
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from ....checkpoints.errors import InputError
from ..app import App, Target
from ..events import Line, Stack

Graph = Pregel[Any, Any, Any, Any]

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


class UserCode:
    """Knows which files are the app's."""

    def __init__(self, app: App) -> None:
        self._homes = tuple(str(target.home) for target in (app.target, app.observe) if target)
        ours = (module for name, module in _modules() if name.startswith(("tickgraph", "__main__")))
        self._ours = {vars(module).get("__file__") for module in ours}

    def owns(self, file: str) -> bool:
        """Return whether a file of code is the user's own."""
        is_library = file.startswith(("<", _STANDARD_LIBRARY)) or "site-packages" in file or "dist-packages" in file
        return file.startswith(self._homes) or not (is_library or file in self._ours)

    def stack(self, frame: FrameType | None = None) -> Stack:
        """Return the user's lines that led to a frame, or to the caller."""
        return self._lines(reversed(list(traceback.walk_stack(frame or sys._getframe(1)))))

    def stack_of(self, error: BaseException) -> Stack:
        """Return the user's lines that an exception passed through."""
        return self._lines(traceback.walk_tb(error.__traceback__))

    def libraries(self) -> tuple[str, ...]:
        """Return the imported modules that are not the app's, and so can be imported once for all its lives."""
        files = ((name, vars(module).get("__file__")) for name, module in _modules() if name != "__main__")
        return tuple(name for name, file in files if isinstance(file, str) and not self.owns(file))

    def definitions(self, graph: Graph) -> dict[str, Line]:
        """Return where each node is defined. A `@task` is in no graph, and is found by its name."""
        own = [module for _, module in _modules() if self.owns(str(vars(module).get("__file__") or "<none>"))]
        named = [(name, value) for module in own for name, value in vars(module).items() if callable(value)]
        found: dict[str, Line] = {}
        for name, value in (*named, *((name, node.bound) for name, node in nodes_of(graph))):
            with contextlib.suppress(Exception):  # anything may be called a node
                code = inspect.unwrap(getattr(value, "func", None) or getattr(value, "afunc", value)).__code__
                found |= {name: Line(code.co_filename, code.co_firstlineno)} if self.owns(code.co_filename) else {}
        return found

    def _lines(self, frames: Iterable[tuple[FrameType, int]]) -> Stack:
        lines = (Line(frame.f_code.co_filename, number, frame.f_code.co_name) for frame, number in frames)
        return tuple(line for line in lines if self.owns(line.file))


def load(target: Target) -> Any:
    """Import the target's module, and return the thing that it names."""
    if "." in target.module or target.file.name == "__init__.py":
        module = importlib.import_module(target.module)
    elif getattr(module := sys.modules.get(target.module, sys), "__file__", None) != str(target.file):
        name = f"app_{target.module}" if target.module in sys.modules else target.module  # it may be `email.py`
        spec = importlib.util.spec_from_file_location(name, target.file)
        assert spec and spec.loader  # noqa: PT018
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    try:
        return reduce(getattr, target.attribute.split("."), module)
    except AttributeError:
        graphs = [name for name, value in vars(module).items() if isinstance(value, StateGraph | Pregel)]
        known = f" Its graphs are: {', '.join(graphs)}." if graphs else ""
        raise InputError(f"{Path(target.file).name} has no `{target.attribute}`.{known}") from None


def built(found: Any, config: dict[str, Any], checkpointer: object) -> Any:
    """Return a graph as it is, or what a function returns. It may take a `config`, a `checkpointer`, or both."""
    if isinstance(found, StateGraph | Pregel) or not callable(found):
        return found
    arguments: dict[str, Any] = {}
    for name, parameter in inspect.signature(found).parameters.items():
        if "checkpoint" in name or "saver" in name:
            arguments[name] = checkpointer
        elif parameter.default is parameter.empty and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            if "config" not in name and "Config" not in str(parameter.annotation):
                raise InputError(f"It needs the argument `{name}`. Name a function that takes none, or only a config.")
            arguments[name] = config
    return found(**arguments)


def compiled(made: object) -> Graph:
    """Return a graph that can be run, or raise `InputError`."""
    if isinstance(made, StateGraph):
        return made.compile()
    if isinstance(made, Pregel):
        return made
    raise InputError(f"It gives a {type(made).__name__}, and not a StateGraph or a compiled graph.")


def nodes_of(graph: Graph) -> Iterator[tuple[str, Any]]:
    """Yield the name and the node of all in a graph and its subgraphs."""
    for each in (graph, *(subgraph for _, subgraph in graph.get_subgraphs(recurse=True))):
        yield from getattr(each, "nodes", {}).items()


def needs_async(graph: Graph) -> bool:
    """Return whether a node or one of its tools is async alone."""
    nodes = [node.bound for _, node in nodes_of(graph)]
    tools = [tool for node in nodes for tool in getattr(node, "tools_by_name", {}).values()]
    return any(getattr(each, "func", each) is None for each in (*nodes, *tools))


def _modules() -> list[tuple[str, ModuleType]]:
    return [(name, module) for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)]
