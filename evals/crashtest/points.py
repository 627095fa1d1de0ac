"""Chooses the points at which to kill the app, and says in words where each is."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from .events import IMPORT, OBSERVE, Called, Event, Point, of_kind

DEFAULT_POINTS = 120
LAG = "+lag"

_FIRST = ("call", "write", "interrupt", "node", "result", "checkpoint")
_WORDS = {
    "node": "{when} {node} runs",
    "call": "{when} {subject}, in {node}",
    "write": "{when} {subject}, in {node}",
    "result": "{when} the result of {node} is saved",
    "checkpoint": "{when} the checkpoint that follows {node} is saved",
    "interrupt": "while {node} waits for a person",
}


class Kill(NamedTuple):
    """A kill to make."""

    point: Point
    slow_from: str | None = None
    """With this, the checkpointer lags from that point on, as `durability="async"` allows."""

    @property
    def name(self) -> str:
        """What `--only` takes."""
        return self.point.name + LAG * bool(self.slow_from)

    def __str__(self) -> str:
        return in_words(self.point) + ", with earlier results not yet saved" * bool(self.slow_from)


def in_words(point: Point) -> str:
    """Return where a point is, as in `after charge runs`."""
    node = "the input" if point.task.node == "__start__" else point.task.path
    return _WORDS[point.what].format(when=point.when, node=node, subject=point.subject)


def possible_kills(events: Sequence[Event], *, may_lag: bool) -> list[Kill]:
    """Return a kill for each point of a clean run. If writes may lag, each effect gets a second one where they do."""
    effects = {call.request.stack for call in of_kind(Called, events) if call.request.role == "effect"}
    kills: list[Kill] = []
    last_result: Point | None = None
    for point in (point for point in of_kind(Point, events) if point.task not in (IMPORT, OBSERVE)):
        kills.append(Kill(point))
        if (point.when, point.what) == ("after", "node") or point.what == "interrupt":
            last_result = point if point.what == "node" else None
        elif may_lag and last_result and (point.when, point.what) == ("after", "call") and point.stack in effects:
            kills.append(Kill(point, last_result.name))
    return kills


def sample(kills: Sequence[Kill], most: int) -> list[Kill]:
    """Return at most so many kills, in their order. Each place in the code gets one before any gets a second."""
    by_place = defaultdict(list)
    for kill in sorted(kills, key=lambda kill: (_FIRST.index(kill.point.what), kill.point.when != "after")):
        point = kill.point
        by_place[point.when, point.what, point.task.path, point.stack, bool(kill.slow_from)].append(kill)
    in_turn = chain.from_iterable(zip_longest(*map(_ends_first, by_place.values())))
    chosen = set([kill for kill in in_turn if kill][:most])
    return [kill for kill in kills if kill in chosen]


def _ends_first(kills: list[Kill]) -> list[Kill]:
    """Return the last, the first, and then the others by halving the gaps between those."""
    last = len(kills) - 1
    return [kills[i] for i in sorted(range(len(kills)), key=lambda i: (i != last, i != 0, -(i & -i)))]
