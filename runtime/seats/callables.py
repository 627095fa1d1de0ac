"""Agents' factories that are given as Python objects. A scenario holds only a reference to each.

A run file never holds the object: it may have captured a key, and loading it would run a stranger's code.
"""

import contextlib
import hashlib
import json
import pickle
import re
import sys
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...checkpoints.errors import InputError
from ..local_files import module_file

Given = Callable[..., Any]

_REFERENCE = re.compile(r"<python [0-9a-f]{12}>:\w+")
_DEEPEST_FACTORY = 4
_GIVEN: dict[str, Given] = {}
_PICKLED: dict[str, bytes | Exception] = {}


def is_reference(factory: str) -> bool:
    """Return whether the name of a factory stands for an object, and not for a file or a module."""
    return bool(_REFERENCE.fullmatch(factory))


def with_references(data: Any, place: str = "") -> Any:
    """Return a scenario's plain data with each callable under a key `factory` replaced by its name."""
    if place.count(".") > _DEEPEST_FACTORY:
        return data
    if isinstance(data, dict):
        return {key: with_references(value, f"{place}.{key}") for key, value in data.items()}
    if isinstance(data, list):
        return [with_references(value, f"{place}.{i}") for i, value in enumerate(data)]
    return name_of(data, place) if place.endswith(".factory") and _is_object(data) else data


def name_of(factory: object, place: str = "") -> str:
    """Return `package.module:function` if any process could import the factory, and otherwise a reference to it."""
    if hasattr(factory, "invoke"):
        raise InputError(
            "An agent is built afresh for each turn. Give a function of `tools` and `model` that builds it."
        )
    if not callable(factory):
        raise InputError(f"An agent's factory is a function or its name, not {type(factory).__name__}.")
    name, module = _short_name(factory), sys.modules.get(getattr(factory, "__module__", ""))
    found = module_file(module.__name__, Path()) if module and module.__name__ != "__main__" else None
    is_importable = found is not None and found[1] == Path(getattr(module, "__file__", "")).resolve()
    if module and is_importable and id(getattr(module, name, None)) == id(factory):
        reference = f"{module.__name__}:{name}"
    else:
        # Equal objects get equal references, so that an exam is resumed only by the agent that began it.
        pickled = _pickled(factory, by_value=None if is_importable else module)
        content = pickled + place.encode() if isinstance(pickled, bytes) else uuid.uuid4().bytes
        reference = f"<python {hashlib.sha256(content).hexdigest()[:12]}>:{name}"
        _PICKLED[reference] = pickled
    _GIVEN[reference] = factory
    return reference


def given(reference: str) -> Given:
    """Return the object that a reference stands for, or raise `InputError` if this process has not been given it."""
    if reference not in _GIVEN and isinstance(pickled := _PICKLED.get(reference), bytes):
        _GIVEN[reference] = pickle.loads(pickled)
    if reference not in _GIVEN:
        name = reference.rpartition(":")[2]
        raise InputError(
            f"This run's agent `{name}` was given as a Python object, which a run does not store. "
            f"Go on from Python, and pass it again: tickgraph.resume(RUN, agent={name})."
        )
    return _GIVEN[reference]


def give_again(stored: object, factories: Given | Sequence[Given]) -> None:
    """Let the `factories` stand for the references in a stored scenario, in their order, or raise `InputError`."""
    factories = list(factories) if isinstance(factories, Sequence) else [factories]
    references = _references_in(stored)
    wanted = [reference.rpartition(":")[2] for reference in references]
    if references and wanted != list(map(_short_name, factories)):
        raise InputError(
            f"This run's agents from Python are {', '.join(wanted)}. Pass those as `agent`, in that order."
        )
    _GIVEN.update(zip(references, factories, strict=False))


@dataclass(frozen=True)
class Parcel:
    """What a worker needs to have the factories of one scenario."""

    pickled: dict[str, bytes]
    import_path: list[str]

    def unpack(self) -> None:
        """Make the factories available in this process. Each is loaded when its agent first takes a turn."""
        sys.path += [entry for entry in self.import_path if entry not in sys.path]
        _PICKLED.update(self.pickled)


def parcel_for(stored: object) -> Parcel:
    """Return the factories of a stored scenario, to be sent to a worker. Raise `InputError` if one cannot be."""
    if not _GIVEN:
        return Parcel({}, [])
    pickled = {}
    for reference in _references_in(stored):
        if not isinstance(content := _PICKLED.get(reference), bytes):
            raise InputError(
                f"The agent `{reference.rpartition(':')[2]}` cannot be sent to the processes that play the runs: "
                f"{content}. Create clients, locks and open files inside the factory."
            )
        pickled[reference] = content
    return Parcel(pickled, [str(Path(entry).absolute()) for entry in sys.path])


def _is_object(value: object) -> bool:
    return callable(value) or hasattr(value, "invoke")


def _references_in(stored: object) -> list[str]:
    return list(dict.fromkeys(_REFERENCE.findall(json.dumps(stored, ensure_ascii=False))))


def _short_name(factory: Given) -> str:
    name = getattr(getattr(factory, "func", factory), "__name__", "")  # `func` is that of a `functools.partial`
    return name if name.isidentifier() else "factory"


def _pickled(factory: Given, by_value: Any) -> bytes | Exception:
    """Return the factory as bytes, or why it has none. What it uses of the module `by_value` is included."""
    import cloudpickle

    with contextlib.ExitStack() as stack:
        try:
            if by_value:
                cloudpickle.register_pickle_by_value(by_value)
                stack.callback(cloudpickle.unregister_pickle_by_value, by_value)
            return bytes(cloudpickle.dumps(factory))
        except Exception as error:  # noqa: BLE001 - a single run needs no pickle, whatever stands in its way
            return error
