"""What an opened run, sweep and exam have in common."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from tickgraph.checkpoints.errors import InputError
from tickgraph.runtime.reports.result import Readable
from tickgraph.runtime.settings.fields import nearest
from tickgraph.runtime.settings.refusals import shorten, visible

T = TypeVar("T")

MAX_NAMES = 16


class UnknownNameError(InputError, KeyError):
    """There is no table or chart of this name."""

    __str__ = Exception.__str__  # a KeyError would put its message in quotes


class Ticks(NamedTuple):
    """A range of ticks, both ends included."""

    first: int
    last: int


class Catalogue(Readable, Mapping[str, T]):
    """Things by name, each of which is made only when it is asked for."""

    noun = ""

    def __init__(self, makers: Mapping[str, Callable[[], T]]) -> None:
        self._makers = makers

    def __getitem__(self, name: str) -> T:
        self.check(name)
        return self._makers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def check(self, name: str) -> None:
        """Raise `UnknownNameError` unless there is something of this name."""
        if name not in self:
            advice = nearest(str(name), list(self)) if self else "There are none yet."
            raise UnknownNameError(visible(f"There is no {self.noun} called {shorten(str(name))!r}. {advice}"))

    def in_words(self) -> str:
        names = list(self)
        more = [f"and {len(names) - MAX_NAMES:,} more"] if len(names) > MAX_NAMES + 1 else names[MAX_NAMES:]
        return ", ".join([*names[:MAX_NAMES], *more]) or "none"

    def _ipython_key_completions_(self) -> Sequence[str]:
        return list(self)


class OpenedFolder(Readable):
    """A folder that is read afresh at each request. It stands for its path in the other functions."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def __fspath__(self) -> str:
        return str(self.folder)
