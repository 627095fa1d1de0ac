"""Made-up companies, so that no episode has a name that a model could know."""

import random
from typing import NamedTuple

_STARTS = (
    "Bal",
    "Cor",
    "Dun",
    "Fen",
    "Gal",
    "Hol",
    "Kes",
    "Lor",
    "Mar",
    "Nor",
    "Pel",
    "Ros",
    "Tam",
    "Vel",
    "Wex",
    "Zan",
)
_ENDS = ("vik", "dale", "mont", "ford", "lund", "beck", "ton", "grove", "sey", "nash")
TRADES = ("Foods", "Steel", "Motors", "Pharma", "Energy", "Freight", "Textiles", "Mining", "Optics", "Paper")


class Firm(NamedTuple):
    """A company's symbol and name."""

    symbol: str
    name: str


def draw_firms(luck: random.Random, count: int) -> list[Firm]:
    """Return so many firms, no two of which begin alike."""
    words = [start + luck.choice(_ENDS) for start in luck.sample(_STARTS, count)]
    return [Firm(word[:4].upper(), f"{word} {luck.choice(TRADES)}") for word in words]
