"""Tells whether a user's modules keep state of their own, which no run file holds and so no resume restores."""

import gc
import itertools
import random
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from numbers import Number
from types import FunctionType, ModuleType

MOST_VALUES = 5_000
"""How many values of one variable are hashed. A larger one is known by these and by its containers' lengths."""
_MEMORIES = ("langgraph.store", "langgraph.checkpoint.memory", "langchain_core.chat_history")


def module_state(modules: Collection[ModuleType]) -> dict[str, int]:
    """Return a hash of the data in each global variable, by a name such as `agent.py: seen`."""
    own = {module.__name__ for module in modules}
    state = {}
    for module in modules:
        for name, value in [(name, value) for name, value in list(vars(module).items()) if not name.startswith("__")]:
            for part, held in [("", value), *_cached_results(value, own)]:
                contents = tuple(itertools.islice(_contents(held, own), MOST_VALUES))
                state[f"{module.__file__}: {name}{part}"] = hash(contents)
    return state


def _cached_results(function: object, own: Collection[str]) -> Iterator[tuple[str, object]]:
    """Yield each result that `functools.cache` holds, each under its own name, since one more is no change."""
    if type(function).__name__ == "_lru_cache_wrapper" and function.__module__ in own:
        for held in gc.get_referents(function)[:MOST_VALUES]:
            results = list(held.items())[:MOST_VALUES] if isinstance(held, dict) else [(None, held)]
            yield from ((f", in its cache at {id(held):x}/{hash(key):x}", result) for key, result in results)


def _contents(root: object, own: Collection[str]) -> Iterator[object]:
    """Yield the plain values within `root`. A library's objects, such as clients and loggers, are not looked into."""
    queue, seen = deque([root]), set()
    while queue:
        value = queue.popleft()
        if isinstance(value, str | bytes | None):
            yield value
        elif isinstance(value, Number | itertools.count):
            yield repr(value) if not isinstance(value, int) else value
        elif id(value) not in seen:
            seen.add(id(value))
            summary, parts = _summary_and_parts(value, own)
            yield summary
            queue.extend(parts)


def _summary_and_parts(value: object, own: Collection[str]) -> tuple[object, list[object]]:
    import numpy as np  # commands that only look at a run never load it

    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return value.getstate(), []
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state), []
    if isinstance(value, np.ndarray):
        return value.flat[:MOST_VALUES].tobytes(), []
    if isinstance(value, dict):
        return len(value), [part for item in itertools.islice(value.items(), MOST_VALUES) for part in item]
    if isinstance(value, list | tuple | set | frozenset | deque):
        return len(value), list(itertools.islice(value, MOST_VALUES))
    if isinstance(value, FunctionType) and value.__module__ in own:
        cells = [cell for cell in value.__closure__ or () if "empty" not in repr(cell)]
        return None, [vars(value), value.__defaults__, value.__kwdefaults__, *(cell.cell_contents for cell in cells)]
    if isinstance(value, type) and value.__module__ in own:
        return None, [part for name, part in vars(value).items() if not name.startswith(("__", "_abc"))]
    origin = str(type(value).__module__)
    if origin.startswith(_MEMORIES):
        return None, [part for part in gc.get_referents(value) if not isinstance(part, type)]
    if origin.startswith(("langgraph.graph", "langgraph.pregel")):
        return None, [getattr(value, "checkpointer", None), getattr(value, "store", None)]
    if origin.startswith(("pandas", "polars")):
        return repr(value), []
    if origin in (*own, "types"):
        attributes: Mapping[str, object] = getattr(value, "__dict__", {})
        return None, [attributes]
    frame = getattr(value, "gi_frame", None) if origin == "builtins" else None
    return None, list(frame.f_locals.values()) if frame else []
