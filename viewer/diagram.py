"""Lays out any graph from top to bottom, and works out which of its edges a tick took."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

from ..checkpoints.runfile import RunFile
from ..runtime.reports.progress import RecordedVisit, retries, visits

START, END = "__start__", "__end__"
WIDTH, HEIGHT, ROW, GAP, BOW = 136, 36, 56, 14, 44


class Box(NamedTuple):
    """A node, with its place in the picture and its visits."""

    name: str
    x: float
    """Of its centre, as `y` is."""
    y: float
    visits: int
    seconds: float
    """From its first visit's start to its last one's end."""
    width: float = WIDTH
    height: float = HEIGHT


class Arrow(NamedTuple):
    """An edge, with its SVG path."""

    source: str
    target: str
    curve: str
    conditional: bool
    taken: bool


@dataclass(frozen=True)
class Diagram:
    """A graph that is laid out for drawing."""

    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]


class TickPath(NamedTuple):
    """The way that a tick took through the graph. A run that has not yet begun has no `diagram`."""

    diagram: Diagram | None
    visits: list[RecordedVisit]
    retries: Counter[str]


def path_of(file: RunFile, tick: int) -> TickPath:
    """Return the run's graph, laid out, with the visits and retries of one tick."""
    graph, path = file.fact("graph"), visits(file, tick)
    return TickPath(draw(graph, path) if graph else None, path, retries(file, tick))


def draw(graph: Mapping[str, Any], path: Sequence[RecordedVisit] = ()) -> Diagram:
    """Return the layout of a graph's `nodes` and `edges`, with the visits of one way through it."""
    edges = _edges(graph, path)
    nodes = list(dict.fromkeys([START, *graph["nodes"], *(end for edge in edges for end in edge)]))
    forward = _forward(nodes, list(edges))
    rank: dict[str, int] = {}
    for node in TopologicalSorter({node: [a for a, b in forward if b == node] for node in nodes}).static_order():
        rank[node] = max((rank[a] + 1 for a, b in forward if b == node), default=0)
    rows = defaultdict(list)
    for node in nodes:
        rows[rank[node]].append(node)

    width = max(map(len, rows.values())) * (WIDTH + GAP) + 2 * BOW
    counts = Counter(visit.node for visit in path) + Counter([START, END] if path else [])
    boxes = {
        node: Box(
            node,
            width / 2 + (i - (len(row) - 1) / 2) * (WIDTH + GAP),
            level * ROW + HEIGHT / 2 + 2,
            counts[node],
            _elapsed([visit for visit in path if visit.node == node]),
        )
        for level, row in rows.items()
        for i, node in enumerate(row)
    }
    taken = _taken([(a, b) for a, b in forward if counts[a] and counts[b]])
    taken |= {(a, b) for a, b in edges if (a, b) not in forward and counts[a] and counts[b] > 1}
    arrows = [Arrow(a, b, _curve(boxes[a], boxes[b], boxes), bool(edges[a, b]), (a, b) in taken) for a, b in edges]
    height = max(rows) * ROW + HEIGHT + 4
    return Diagram(width, height, list(boxes.values()), sorted(arrows, key=lambda arrow: arrow.taken))


def _edges(graph: Mapping[str, Any], path: Sequence[RecordedVisit]) -> dict[tuple[str, str], bool]:
    """Return whether each edge is conditional. A router need not declare its targets, nor a last node its end."""
    edges = {(source, target): conditional for source, target, conditional in graph["edges"]}
    targets = {target for _, target in edges}
    order = dict.fromkeys([START, *(visit.node for visit in sorted(path, key=lambda visit: visit.began))])
    edges |= {(before, node): True for before, node in pairwise(order) if node not in targets}
    sources = {source for source, _ in edges}
    return edges | {(node, END): False for node in graph["nodes"] if node not in (*sources, END)}


def _elapsed(path: Sequence[RecordedVisit]) -> float:
    if any(visit.actor for visit in path):  # these ran side by side
        return max(visit.began + visit.seconds for visit in path) - min(visit.began for visit in path)
    return sum(visit.seconds for visit in path)


def _forward(nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """All edges but those that close a loop."""
    kept, seen = [], set()

    def follow(node: str, trail: tuple[str, ...]) -> None:
        if node not in seen:
            seen.add(node)
            for target in (b for a, b in edges if a == node and b not in (node, *trail)):
                kept.append((node, target))
                follow(target, (*trail, node))

    for node in nodes:
        follow(node, ())
    return kept


def _taken(edges: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    """Among the nodes that ran, an edge was not taken if a longer way between its ends was."""
    above: dict[str, set[str]] = {}
    parents = {node: {a for a, b in edges if b == node} for edge in edges for node in edge}
    for node in TopologicalSorter(parents).static_order():
        above[node] = parents[node].union(*(above[parent] for parent in parents[node]))
    return {(a, b) for a, b in edges if not any(a in above[other] for other in parents[b])}


def _curve(a: Box, b: Box, boxes: Mapping[str, Box]) -> str:
    half, rise = WIDTH / 2, HEIGHT / 2
    if a is b:
        return f"M{a.x + half},{a.y - 7} c26,-12 26,26 2,14"
    between = [box for box in boxes.values() if a.y < box.y < b.y]
    if b.y > a.y and all(abs(box.x - a.x) > half and abs(box.x - b.x) > half for box in between):
        middle = (a.y + b.y) / 2
        return f"M{a.x},{a.y + rise} C{a.x},{middle} {b.x},{middle - 6} {b.x},{b.y - rise - 2}"
    far = abs(b.y - a.y) > 2 * ROW or b.y <= a.y
    side = 1 if far else -1
    outer = max(side * box.x for box in [a, b, *between]) + half + min(BOW * 1.3, 30 + abs(b.y - a.y) / 5)
    start, end = (box.x + side * (30 if box.name in (START, END) else half) for box in (a, b))
    return f"M{start},{a.y} C{side * outer},{a.y} {side * outer},{b.y} {end + side * 2},{b.y}"
