"""What an address asks for: its filters, and which page of a long list."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Protocol, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from .links import address

PAGE = 50
FILTERS = ("agent", "role", "tool", "kind", "decider")
MAX_NUMBER = 10**9


class Timed(Protocol):
    @property
    def tick(self) -> int: ...


T = TypeVar("T")
R = TypeVar("R", bound=Timed)


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: list[T]
    earlier: str
    later: str
    """Addresses; empty where there is no such page."""
    span: str = ""


def whole(text: str, name: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 10 and int(text) <= MAX_NUMBER):
        raise HTTPException(400, f"The {name} must be a whole number from 0 to {MAX_NUMBER:,}, not {text[:40]!r}.")
    return int(text)


def number(request: Request, name: str, default: int = 0) -> int:
    text = request.query_params.get(name, "").strip()
    return whole(text, name) if text else default


def filters(request: Request, names: Iterable[str] = FILTERS) -> dict[str, str]:
    return {name: value for name in names if (value := request.query_params.get(name, "").strip())}


def changed(request: Request, **query: object) -> str:
    """This page's address, with some of its query replaced."""
    path: str = request.scope["raw_path"].decode()
    return path + address(**{**request.query_params, **query}).removeprefix("/")


def paged(request: Request, rows: list[T], name: str = "skip", size: int = PAGE) -> Page[T]:
    """Of a list that is in memory. `name` tells it from the other lists of its page."""
    start = min(number(request, name), max(len(rows) - 1, 0))
    end = min(start + size, len(rows))
    earlier = changed(request, **{name: max(start - size, 0) or None}) if start else ""
    later = changed(request, **{name: end}) if end < len(rows) else ""
    return Page(rows[start:end], earlier, later, f"{start + 1:,} to {end:,} of {len(rows):,}")


def paged_by_tick(request: Request, rows: Iterable[R]) -> Page[R]:
    """Of rows that begin at the tick `start`. The next page begins at a later tick, so it costs no more."""
    start, skip = number(request, "start", 1), number(request, "skip")
    *shown, following = [*islice(rows, skip, skip + PAGE + 1), None][: PAGE + 1]
    kept = [row for row in shown if row is not None]
    earlier = changed(request, start=None, skip=None) if start > 1 or skip else ""
    if following is None:
        return Page(kept, earlier, "")
    seen = sum(row.tick == following.tick for row in kept) + (skip if following.tick == start else 0)
    return Page(kept, earlier, changed(request, start=following.tick, skip=seen or None))
