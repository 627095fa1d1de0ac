"""Finds the function that builds a user's agent: in a file, in a module, or among those given from Python."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from langchain_core.runnables import Runnable

from ...checkpoints.errors import InputError
from ..audit import watched_by
from ..code import Code
from ..local_files import digest_of, is_local, module_file
from ..settings.fields import nearest
from . import callables

Factory = Callable[..., Runnable[Any, Any]]
"""Called for each turn with the tools and, if it takes a second argument, the model."""


def checked_factory(factory: str) -> str:
    """Return the name of a factory as it is, or raise `ValueError` if it has the wrong form."""
    place, _, function = factory.rpartition(":")
    if not (place and function.isidentifier()):
        raise ValueError("expected a file and a function in it, such as my_agent.py:build, or package.module:build")
    return factory


def factory_code(factory: str, folder: Path) -> Code:
    """Return what a run keeps of a factory's code, once that has been loaded. Raise `InputError` if it cannot be.

    A run keeps a copy of a file. For a module or a callable it keeps a few lines that stand for it.
    """
    place = factory.rpartition(":")[0]
    if callables.is_reference(factory):
        code = Code(path=str(folder.resolve() / place), source="# A callable that was given from Python.\n")
    elif _is_module(place) and not (folder / place).is_file():
        root, file = module_file(place, folder) or (folder.resolve(), None)
        home = root if file and is_local(str(file), root) else folder.resolve()
        version = f"  # SHA-256 {digest_of(str(file))}" if file else ""
        code = Code(path=str(home / f"<{place}>"), source=f"import {place}{version}\n")
    else:
        code = Code.read(folder / place)
    load_factory(factory, code)
    return code


def load_factory(factory: str, code: Code) -> Factory:
    """Run the code, and return the function that `factory` names in it, or raise `InputError`."""
    module, (place, _, function) = code.module(), factory.rpartition(":")
    with watched_by(code.loaded().watcher):
        if callables.is_reference(factory):
            return callables.given(factory)
        if is_imported := Path(code.path).name == f"<{place}>" and code.source.split()[:2] == ["import", place]:
            module = importlib.import_module(place)
        found: Factory | None = getattr(module, function, None)
    if found is None or not callable(found):
        defined = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise InputError(
            f"{place if is_imported else code.path} has no function {function!r}. {nearest(function, defined)}"
        )
    return found


def _is_module(place: str) -> bool:
    return not place.endswith(".py") and all(part.isidentifier() for part in place.split("."))
