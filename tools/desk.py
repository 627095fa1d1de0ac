"""What the tools of one turn can reach, and what they have staged. Nothing here changes the market."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from ..checkpoints.memory import Notebook
from ..market.exchange import Market
from ..market.orders import Orders
from ..market.risk import Limits, Standing
from ..market.units import Ints
from ..scenarios.roster import Cohort
from ..scenarios.schema import MarketScenario
from .bulletin import Bulletin
from .view import View

T = TypeVar("T")


@dataclass
class Desk:
    """The scope of one turn's tools. Agents never see it."""

    market: Market
    limits: Limits
    bulletin: Bulletin
    cohort: Cohort
    seats: Ints
    """Which of the cohort's members take this turn, in rising order."""
    notebook: Notebook
    """The callers' memory, which their `Seat` shares."""
    scenario: MarketScenario
    memory: Mapping[str, str] = field(default_factory=dict)
    """Everyone's, as of the last committed tick."""
    names: frozenset[str] = frozenset()
    """Those of every agent and every group."""
    views: dict[int, View] = field(default_factory=dict)
    """By delay. The turns of a tick share them."""

    staged: list[Orders] = field(default_factory=list)
    cancels: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    checked: Counter[bytes] = field(default_factory=Counter)
    """Risk checks that no order has used yet."""
    placed: set[tuple[bytes, str | None]] = field(default_factory=set)
    slots_used: dict[int, int] = field(default_factory=dict)
    attachments: list[object] = field(default_factory=list)
    """Whatever else goes with the turn's orders to the risk gate and the exchange, unless the turn is forfeit."""

    @property
    def tick(self) -> int:
        """The tick in play, which the market has not yet seen."""
        return self.market.tick + 1

    @cached_property
    def agents(self) -> Ints:
        """The numbers of the callers' accounts, by their places in the turn."""
        return self.cohort.first + self.seats

    @cached_property
    def delay(self) -> Ints:
        """The callers' information delays in ticks, by their places in the turn."""
        return self.cohort.delay[self.seats]

    def names_of(self, members: Ints) -> list[str]:
        """Return the names of the agents in these places of the turn."""
        return [self.cohort.agents[seat] for seat in self.seats[members].tolist()]

    def attached(self, kind: type[T]) -> list[T]:
        """Return the turn's attachments of one class, oldest first."""
        return [each for each in self.attachments if isinstance(each, kind)]

    def view(self, delay: int) -> View:
        """Return the public market as it is seen with this delay."""
        if delay not in self.views:
            self.views[delay] = View.of(self.market, self.bulletin, delay)
        return self.views[delay]

    def standing(self) -> Standing:
        """Return every account's exposure, as it will be once this turn's cancels have gone through."""
        return self.market.standing(without=frozenset(self.cancels))
