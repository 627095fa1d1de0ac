"""What the tools of one turn can reach, and what they have staged. Nothing here changes the market."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from ..checkpoints.memory import Notebook
from ..market.exchange import Market
from ..market.orders import Orders
from ..market.risk import Limits, Standing
from ..market.units import Ints
from ..scenarios.roster import Cohort
from .bulletin import Bulletin
from .case import Case
from .post import Outbox, Post
from .view import View


@dataclass
class Desk:
    market: Market
    limits: Limits
    bulletin: Bulletin
    cohort: Cohort
    seats: Ints
    """Which of the cohort's members take this turn, in rising order."""
    notebook: Notebook
    """The callers' memory, which their `Seat` shares."""
    post: Post | None = None

    views: dict[int, View] = field(default_factory=dict)
    """By delay. The turns of a tick share them."""

    staged: list[Orders] = field(default_factory=list)
    cancels: list[int] = field(default_factory=list)
    outbox: Outbox = field(default_factory=Outbox)
    notes: list[str] = field(default_factory=list)
    checked: Counter[bytes] = field(default_factory=Counter)
    """Risk checks that no order has used yet."""
    placed: set[tuple[bytes, str | None]] = field(default_factory=set)
    slots_used: dict[int, int] = field(default_factory=dict)
    case: Case | None = None
    """What a committee is deciding."""

    @property
    def tick(self) -> int:
        return self.market.tick + 1

    @cached_property
    def agents(self) -> Ints:
        return self.cohort.first + self.seats

    @cached_property
    def delay(self) -> Ints:
        return self.cohort.delay[self.seats]

    def view(self, delay: int) -> View:
        if delay not in self.views:
            self.views[delay] = View.of(self.market, self.bulletin, delay)
        return self.views[delay]

    def standing(self) -> Standing:
        return self.market.standing(without=frozenset(self.cancels))
