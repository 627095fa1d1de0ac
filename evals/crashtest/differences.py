"""Compares a value with those of several clean runs. What differs between them anyway is no difference."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

ABSENT = "(absent)"

_VOLATILE = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
    r"|(?<![0-9a-z])[0-9a-f]{12,}"
    r"|(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.,]\d+)?"
    r"|(?<!\d)[12]\d{9}(\d{3})*(\.\d+)?(?!\d)",  # seconds since 1970, or a finer unit
    re.IGNORECASE,
)


class Difference(NamedTuple):
    """One place where a value is not as in the clean runs."""

    path: tuple[str | int, ...]
    clean: Any
    got: Any

    @property
    def growth(self) -> int:
        """How many more items it has than in a clean run."""
        if ABSENT in (self.clean, self.got):
            return 1 if self.clean == ABSENT else -1
        sized = all(isinstance(each, list | dict) for each in (self.clean, self.got))
        return len(self.got) - len(self.clean) if sized else 0


def loosely(value: Any) -> str:
    """Return plain data as text, without what looks like a time or a random id."""
    return _VOLATILE.sub("*", json.dumps(value, sort_keys=True))


def differences(
    cleans: Sequence[Any], got: Any, *, ordered: bool = True, path: tuple[str | int, ...] = ()
) -> Iterator[Difference]:
    """Yield the places where `got` departs from what all the `cleans` have in common."""
    if not cleans or got in cleans:
        return
    first, every = cleans[0], [*cleans, got]
    if all(isinstance(each, dict) for each in every):
        same_keys = all(each.keys() == first.keys() for each in cleans)
        if not same_keys and len(set(map(len, cleans))) == 1 and len(got) != len(first):
            yield Difference(path, first, got)
        for key in (key for key in first | got if same_keys or all(key in each for each in cleans)):
            within = [each.get(key, ABSENT) for each in cleans]
            yield from differences(within, got.get(key, ABSENT), ordered=ordered, path=(*path, key))
    elif all(isinstance(each, list) for each in every):
        if len(set(map(len, cleans))) > 1:
            return
        if len(got) != len(first):
            yield Difference(path, first, got)
        elif not _is_a_reordering(cleans, got, ordered):
            for index, item in enumerate(got):
                yield from differences([each[index] for each in cleans], item, ordered=ordered, path=(*path, index))
    elif all(each == first for each in cleans) or (len(set(map(loosely, cleans))) == 1 and _unlike(first, got)):
        yield Difference(path, first, got)


def change(before: Any, after: Any) -> Any:
    """Return what a run added to a value that earlier runs have added to as well."""
    if isinstance(before, dict) and isinstance(after, dict):
        return {key: change(before.get(key), value) for key, value in after.items() if before.get(key) != value}
    if isinstance(before, list) and isinstance(after, list):
        added = Counter(map(json.dumps, after)) - Counter(map(json.dumps, before))
        return list(map(json.loads, added.elements()))
    if isinstance(before, str) and isinstance(after, str):
        return after.removeprefix(before)
    if isinstance(before, int | float) and isinstance(after, int | float):
        return round(after - before, 9)
    return after


def _unlike(a: Any, b: Any) -> bool:
    return loosely(a) != loosely(b)


def _is_a_reordering(cleans: Sequence[list[Any]], got: list[Any], ordered: bool) -> bool:
    """Return whether `got` has a clean run's items, in a list whose order does not matter or is not fixed anyway."""
    orders = [list(map(loosely, each)) for each in cleans]
    has_fixed_order = ordered and all(order == orders[0] or sorted(order) != sorted(orders[0]) for order in orders)
    mine = list(map(loosely, got))
    return not has_fixed_order and mine not in orders and any(sorted(mine) == sorted(order) for order in orders)
