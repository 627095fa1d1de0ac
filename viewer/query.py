"""What an address asks for: its filters, and which page of a long list."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Generic, Protocol, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from .links import address

PAGE = 50
ROWS = 15
"""The size of a page of one of several lists that are shown together."""
FILTERS = ("agent", "role", "tool", "kind", "decider", "start")
ONCE = ("said", "about", "during")
"""Parameters that report on an action. No link passes them on."""
MAX_NUMBER = 10**9


class Timed(Protocol):
    """A row that belongs to a tick."""

    @property
    def tick(self) -> int:
        """The tick that it belongs to."""


T = TypeVar("T")
R = TypeVar("R", bound=Timed)


@dataclass(frozen=True)
class Page(Generic[T]):
    """One page of a list, with the addresses of its neighbours and, as `span`, its place in words."""

    rows: list[T]
    earlier: str
    later: str
    """Addresses; empty where there is no such page."""
    span: str = ""


def whole(text: str, name: str) -> int:
    """Return text as a whole number, or answer the request with a 400 that uses the `name`."""
    if not (text.isascii() and text.isdigit() and len(text) <= 10 and int(text) <= MAX_NUMBER):
        raise HTTPException(400, f"The {name} must be a whole number from 0 to {MAX_NUMBER:,}, not {text[:40]!r}.")
    return int(text)


def number(request: Request, name: str, default: int = 0) -> int:
    """Return a query parameter as a whole number, or the default if it is absent."""
    text = request.query_params.get(name, "").strip()
    return whole(text, name) if text else default


def filters(request: Request, names: Iterable[str]) -> dict[str, str]:
    """Return those of the named query parameters that have a value."""
    return {name: value for name in names if (value := request.query_params.get(name, "").strip())}


def changed(request: Request, /, **query: object) -> str:
    """Return this page's address, with some of its query replaced."""
    path: str = request.scope["raw_path"].decode()
    return path + address(**{**request.query_params, **dict.fromkeys(ONCE), **query}).removeprefix("/")


def paged(request: Request, rows: Sequence[T], name: str = "skip", size: int | None = None) -> Page[T]:
    """Return a page of a list that is in memory. `name` tells it from the other lists of its page."""
    return fetched(request, len(rows), lambda skip: rows[skip:], name, size)


def fetched(
    request: Request, total: int, rows_from: Callable[[int], Iterable[T]], name: str = "skip", size: int | None = None
) -> Page[T]:
    """Return a page of `total` rows. `rows_from` is told how many to leave out, and yields those that follow."""
    size = size or PAGE
    start = min(number(request, name), max(total - 1, 0))
    end = min(start + size, total)
    earlier = changed(request, **{name: max(start - size, 0) or None}) if start else ""
    later = changed(request, **{name: end}) if end < total else ""
    rows = list(islice(rows_from(start), end - start)) if total else []
    return Page(rows, earlier, later, f"{start + 1:,} to {end:,} of {total:,}")


def paged_by_tick(request: Request, last: int, rows_of: Callable[[int, int, bool], Iterable[R]]) -> Page[R]:
    """Return a page of rows that are too costly to count, between the filter `start` and the tick `last`.

    `rows_of` takes a first and a last tick, and whether to go backwards. A page is named by the tick `at` which it
    begins and the rows of that tick to `skip`, so a late page costs no more than the first.
    """
    first, skip = number(request, "start", 1), number(request, "skip")
    at = max(number(request, "at"), first)
    rows = list(islice(rows_of(at, last, False), skip, skip + PAGE + 1))
    later = ""
    if len(rows) > PAGE:
        tick = rows.pop().tick
        seen = sum(row.tick == tick for row in rows) + (skip if tick == at else 0)
        later = changed(request, at=tick, skip=seen or None)
    span = f"Ticks {rows[0].tick:,} to {rows[-1].tick:,} of {last:,}" if rows else ""
    return Page(rows, _page_before(request, at, skip, iter(rows_of(first, at - 1, True))), later, span)


def _page_before(request: Request, at: int, skip: int, backwards: Iterator[Timed]) -> str:
    if skip >= PAGE:
        return changed(request, skip=skip - PAGE or None)
    if not (passed := list(islice(backwards, PAGE - skip))):
        return changed(request, skip=None) if skip else ""
    tick = passed[-1].tick
    return changed(request, at=tick, skip=sum(1 for _ in takewhile(lambda row: row.tick == tick, backwards)) or None)
