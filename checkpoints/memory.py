"""Whatever outlives a tick besides the work itself, as named JSON values that are committed with the tick."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Generic, TypeVar, cast

from pydantic import TypeAdapter

T = TypeVar("T")


class Slot(Generic[T]):
    """A typed place in memory. Read it from the committed memory; write it by returning it in a node's update."""

    def __init__(self, name: str, kind: type[T]) -> None:
        self._name = name
        self._kind = kind
        self._adapter = TypeAdapter(kind)

    def read(self, memory: Mapping[str, str], owner: str = "") -> T:
        """Return the owner's value in `memory`, or a new, default one if none has been written."""
        saved = memory.get(self._key(owner))
        return self._kind() if saved is None else self._adapter.validate_json(saved)

    def write(self, value: T, owner: str = "") -> dict[str, str]:
        """Return the update to memory that sets the owner's value. It stores nothing itself."""
        return {self._key(owner): self._adapter.dump_json(value).decode()}

    def _key(self, owner: str) -> str:
        return f"{self._name}/{owner}" if owner else self._name


class Notebook:
    """One owner's part of memory, for code that cannot return an update itself. Its node returns `written`."""

    def __init__(self, memory: Mapping[str, str], owner: str) -> None:
        self.written: dict[str, str] = {}
        self._memory = ChainMap(self.written, cast("dict[str, str]", memory))
        self._owner = owner

    def read(self, slot: Slot[T]) -> T:
        """Return the owner's value in a slot, including what this notebook has written."""
        return slot.read(self._memory, self._owner)

    def write(self, slot: Slot[T], value: T) -> None:
        """Set the owner's value in a slot. It is committed with the tick."""
        self.written.update(slot.write(value, self._owner))
