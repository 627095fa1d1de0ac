"""A scenario's own Python files. Loading one runs it."""

from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from weakref import WeakKeyDictionary

from ..checkpoints.errors import InputError
from ..runtime.code import Code
from ..runtime.faults import FAULT_KINDS
from .traders import TRADER_SETTINGS

MAX_EXTENSIONS = 100

_REGISTRIES: tuple[dict[str, type], ...] = (TRADER_SETTINGS, FAULT_KINDS)
_REGISTERED = WeakKeyDictionary[ModuleType, list[tuple[dict[str, type], str, type]]]()


def read_extensions(names: object, folder: Path) -> list[Code]:
    """Read and run the files that `extensions` names, and return the run's copies, or raise `InputError`."""
    names = [names] if isinstance(names, str) else names
    if not (isinstance(names, list) and len(names) <= MAX_EXTENSIONS and all(isinstance(n, str) for n in names)):
        raise InputError(f"expected a list of at most {MAX_EXTENSIONS} Python files, such as [my_trader.py].")
    return activated(Code.read(folder / name) for name in names)


def activated(files: Iterable[Code]) -> list[Code]:
    """Register the files' kinds. A file runs once for a run, but another version of it may have run since."""
    files = list(files)
    for code in files:
        if (module := code.loaded().module) is None or module not in _REGISTERED:
            added = _registered_by(code)
            _REGISTERED[code.module()] = added
        for registry, name, kind in _REGISTERED[code.module()]:
            registry[name] = kind
    return files


def _registered_by(code: Code) -> list[tuple[dict[str, type], str, type]]:
    before = [dict(registry) for registry in _REGISTRIES]
    code.module()
    added = []
    for registry, known in zip(_REGISTRIES, before, strict=True):
        added += [(registry, name, kind) for name, kind in registry.items() if known.get(name) is not kind]
        built_in = {name: kind for name, kind in known.items() if kind.__module__.startswith("tickgraph.")}
        if taken := [name for name, kind in built_in.items() if registry[name] is not kind]:
            registry.update(built_in)
            code.loaded().forget()
            raise InputError(f"{code.path}: the kind {taken[0]!r} is built in. Give yours another name.")
    return added
