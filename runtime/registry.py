"""The kinds that a scenario may name, such as those of traders or faults."""

from collections.abc import Callable
from typing import TypeVar

Base = TypeVar("Base")
Kind = TypeVar("Kind", bound=type)


class Registry(dict[str, type[Base]]):
    def register(self, name: str) -> Callable[[Kind], Kind]:
        """A decorator that makes a class available to scenarios as `kind: name`."""

        def add(kind: Kind) -> Kind:
            self[name] = kind
            return kind

        return add
