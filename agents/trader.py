"""What a kind of trader is: its settings, and how it takes a turn."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ..market.draws import Draws, Keys
from ..market.units import Floats, Ints
from ..runtime.gateway import Turn
from ..scenarios.roster import whole_numbers
from ..scenarios.traders import TRADER_SETTINGS, TraderSettings
from ..tools.desk import Desk


@dataclass(frozen=True)
class Seat:
    """All that the agents of one turn are handed. They learn of the market only by calling tools."""

    turn: Turn[Desk]
    keys: Keys
    draws: Draws
    liquidity: float
    """The share of their usual orders that providers of liquidity rest in this tick."""

    @property
    def tick(self) -> int:
        return self.draws.tick

    def chance(self, purpose: str) -> Floats:
        """For each agent, a fresh number between 0 and 1."""
        return self.draws.uniform(purpose, self.keys)

    def trait(self, name: str, span: tuple[float, float]) -> Floats:
        """For each agent, its own value of a setting, the same in every tick."""
        low, high = span
        return low + (high - low) * Draws(self.draws.seed, 0).uniform(name, self.keys)

    def whole_trait(self, name: str, span: tuple[int, int]) -> Ints:
        return whole_numbers(Draws(self.draws.seed, 0), name, self.keys, span)


class Trader(TraderSettings):
    @abstractmethod
    def take_turn(self, seat: Seat) -> None: ...


Kind = TypeVar("Kind", bound=type[Trader])


def trader_kind(name: str) -> Callable[[Kind], Kind]:
    """Make a class available to scenarios as `kind: name`."""

    def register(kind: Kind) -> Kind:
        TRADER_SETTINGS[name] = kind
        return kind

    return register
