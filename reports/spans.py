"""The stretches of one asset's chart that stand out. They need no pass over the trades, so a live run has them too."""

from typing import NamedTuple

from ..checkpoints.runfile import RunFile
from .diagnostics.episodes import THRESHOLD, Kind, excursions
from .diagnostics.halts import halts
from .diagnostics.paths import price_path
from .moments import Moment


class Span(NamedTuple):
    name: str
    first: int
    last: int


def upsets(file: RunFile, symbol: str) -> tuple[list[Span], list[Moment]]:
    """Its bubbles, crashes and halts; and a moment at the extreme of each episode."""
    ((asset,),) = file.rows("select id from assets where symbol = ?", [symbol])
    stops = [halt for halt in halts(file) if halt.symbol == symbol]
    path = price_path(file, asset, stops)
    last, spans, moments = len(path.close) - 1, [], []
    kinds: tuple[Kind, ...] = ("crash", "bubble")
    for kind in kinds:
        for episode in (each for each in excursions(symbol, path, kind) if each.depth >= THRESHOLD):
            spans.append(Span(kind.capitalize(), episode.start, episode.end or last))
            moments.append(Moment(episode.extreme, kind.capitalize(), episode.in_words()))
    return spans + [Span("Halted", halt.tick, halt.reopened or last) for halt in stops], moments
