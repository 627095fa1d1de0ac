"""The herding measure of Lakonishok, Shleifer and Vishny (1992)."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from ...market.units import Ints
from .rounding import rounded

PERIOD = 10
FEWEST_TRADERS = 5


class Herding(BaseModel):
    """How much more traders take the same side than chance would have them."""

    lsv: float | None
    """The mean of |share of buyers - its expectation|, less what chance gives. 0 is independence; under 0.5 always."""
    adjustment: float | None
    """The mean of what was taken off for chance."""
    samples: int
    """One for each asset and period in which at least `FEWEST_TRADERS` bought or sold, net."""


class Sample(NamedTuple):
    """How many traded an asset in one period, and how many of them bought."""

    buyers: int
    traders: int


def samples(net_shares: Ints) -> list[Sample]:
    """Return the samples in one period's net purchases, which have a row for each agent and a column for each asset."""
    counts = zip((net_shares > 0).sum(axis=0).tolist(), np.count_nonzero(net_shares, axis=0).tolist(), strict=True)
    return [Sample(buyers, traders) for buyers, traders in counts if traders >= FEWEST_TRADERS]


def herding(seen: Counter[Sample]) -> Herding:
    """Return the measure of herding over the samples. The expected share of buyers is the whole run's.

    The paper takes each period's, over hundreds of stocks. Over a few, that is the share being measured.
    """
    if not seen:
        return Herding(lsv=None, adjustment=None, samples=0)
    expected = sum(n * sample.buyers for sample, n in seen.items()) / sum(n * s.traders for s, n in seen.items())
    observed = math.fsum(n * abs(sample.buyers / sample.traders - expected) for sample, n in seen.items())
    by_chance = math.fsum(n * adjustment_factor(sample.traders, expected) for sample, n in seen.items())
    total = seen.total()
    return Herding(lsv=rounded((observed - by_chance) / total), adjustment=rounded(by_chance / total), samples=total)


def adjustment_factor(traders: int, chance: float) -> float:
    """Return the mean of |buyers / traders - chance| if each buys by itself, by de Moivre's closed form."""
    above = math.floor(traders * chance) + 1
    if not 0 < chance < 1 or above > traders:
        return 0.0
    ways = math.lgamma(traders + 1) - math.lgamma(above + 1) - math.lgamma(traders - above + 1)
    return 2 * above / traders * math.exp(ways + above * math.log(chance) + (traders - above + 1) * math.log1p(-chance))
