"""Text and lists that are cut to fit. Whatever is cut says how much is missing."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from .text import counted

T = TypeVar("T")


class Cut(NamedTuple, Generic[T]):
    """The rows that are shown, and how many there are in all."""

    rows: Sequence[T]
    total: int

    @property
    def left_out(self) -> int:
        """The number of rows that are not shown."""
        return self.total - len(self.rows)


def cut(rows: Sequence[T], most: int) -> Cut[T]:
    """Keep the first `most` rows."""
    return Cut(rows[:most], len(rows))


def clipped(text: str, most: int) -> str:
    """Return the text; or its first `most` characters, and a count of the others."""
    return text if len(text) <= most else f"{text[:most]}… ({counted(len(text) - most, 'more character')})"
