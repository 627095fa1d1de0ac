"""The kinds that a scenario may name, such as those of faults."""

from collections.abc import Callable
from typing import TypeVar

Base = TypeVar("Base")
Kind = TypeVar("Kind", bound=type)


class Registry(dict[str, type[Base]]):
    """The classes of one family, by the name that a scenario gives as `kind`."""

    def register(self, name: str) -> Callable[[Kind], Kind]:
        """Return a decorator that makes a class available to scenarios as `kind: name`."""

        def add(kind: Kind) -> Kind:
            self[name] = kind
            return kind

        return add
