"""Limits on the size of any scenario, and the counting that holds a file to them before it is read whole."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from .document import CHARS_PER_VALUE, MAX_DEPTH
from .refusals import refusal


@dataclass(frozen=True)
class Limit:
    """The most of something, with the words that a refusal and the manual use for it."""

    most: int
    what: str
    fix: str

    def check(self, found: int, where: str) -> None:
        """Raise an `InputError` that begins with `where` if `found` is too many."""
        if found > self.most:
            raise refusal(f"{where}: {found:,} {self.what}; the limit is {self.most:,}. {self.fix}")


BYTES = Limit(25_000_000, "bytes of scenario, event files and code", "A file counts each time that it is named.")
VALUES = Limit(2_500_000, "values in the scenario, its event files and its overrides", "Each repeat counts. Use fewer.")
STORED_VALUES = Limit(10_000_000, "values in all, with defaults filled in and each repeat counted", "Use fewer.")


class Tally:
    """Running totals of what has been read, so that reading stops at the first file or override that is too much."""

    def __init__(self) -> None:
        self._found: Counter[Limit] = Counter()

    def add(self, limit: Limit, amount: int, where: str) -> None:
        """Count `amount` more, and raise an `InputError` that begins with `where` if the total is over its limit."""
        self._found[limit] += amount
        limit.check(self._found[limit], where)


def count_values(data: object) -> int:
    """Return how many values a copy of plain data would hold, without making one.

    A list or mapping that occurs many times counts each time, but is walked only once.
    """
    known: dict[int, tuple[int, object]] = {}  # each is kept, so that no other can take its id

    def count(value: object, depth: int) -> int:
        if isinstance(value, str):
            return 1 + len(value) // CHARS_PER_VALUE
        if not isinstance(value, list | tuple | Mapping) or depth > MAX_DEPTH:
            return 1
        if id(value) not in known:
            known[id(value)] = 1, value  # what contains itself is refused as too deep, when it is copied
            items = value.values() if isinstance(value, Mapping) else value
            known[id(value)] = 1 + sum(count(item, depth + 1) for item in items), value
        return known[id(value)][0]

    return count(data, 0)
