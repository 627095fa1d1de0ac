"""What a kind of trader is: its settings, and how it takes a turn."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from ..market.draws import Draws
from ..market.units import Floats, Ints
from ..runtime.gateway import Turn
from ..runtime.models.chat import Chat
from ..runtime.models.pool import Models
from ..scenarios.feature import Feature, features_in
from ..scenarios.roster import whole_numbers
from ..scenarios.traders import TRADER_SETTINGS, TraderSettings
from ..tools.cues import cues
from ..tools.desk import Desk
from ..tools.offer import offer


class Seat:
    """All that the agents of one turn are handed. They learn of the market only by calling tools."""

    def __init__(self, turn: Turn[Desk], desk: Desk, liquidity: float, models: Models) -> None:
        self.turn = turn
        self.tick = desk.tick
        self.symbols = desk.market.setup.symbols
        self.makes_markets = desk.cohort.makes_markets
        self.group = desk.cohort.name
        self.keys = desk.cohort.keys[desk.seats]
        self.draws = Draws(desk.market.setup.seed, desk.tick)
        self.liquidity = liquidity
        """The share of their usual orders that providers of liquidity rest in this tick."""
        self.notebook = desk.notebook
        """What they remember from tick to tick. It is committed with the tick, so it survives a crash."""
        self.cues = partial(cues, desk)
        self.offer = partial(offer, desk.scenario)
        self._scenario = desk.scenario
        exam = desk.scenario.exam
        self.sitting = exam if exam and exam.seat == turn.actor else None
        """If this is the examined seat of an exam, its mandate and terms. An agent is never shown the `answer`."""
        self._cohort, self._seats, self._models = desk.cohort, desk.seats, models

    @property
    def features(self) -> Sequence[Feature]:
        """The features that the scenario uses."""
        return features_in(self._scenario)

    def introduction(self) -> str:
        """Return the words with which a lone agent's model is told who it is."""
        names_group = len(self._cohort.agents) > 1 and any(each.names_groups for each in self.features)
        return f"{self.turn.actor}, of the group {self.group}" if names_group else self.turn.actor

    def chat(self, alias: str, max_calls: int) -> Chat:
        """Return this turn's journalled conversation with the model of that alias, of at most `max_calls` calls."""
        return Chat(self._models, alias, self.tick, self.turn.actor, self.turn.role.name, max_calls)

    def chance(self, purpose: str) -> Floats:
        """Return for each agent a fresh number between 0 and 1."""
        return self.draws.uniform(purpose, self.keys)

    def trait(self, name: str, span: tuple[float, float]) -> Floats:
        """Return each agent's own value within a setting's range, the same in every tick."""
        low, high = span
        return low + (high - low) * self._cohort.traits[name][self._seats]

    def whole_trait(self, name: str, span: tuple[int, int]) -> Ints:
        """Return each agent's own whole number within a setting's inclusive range, the same in every tick."""
        return whole_numbers(self._cohort.traits[name][self._seats], span)


class Trader(TraderSettings):
    """A kind of trader: its settings as fields, and its behaviour in `take_turn`."""

    @abstractmethod
    def take_turn(self, seat: Seat) -> None:
        """Call tools through `seat.turn`, for the agents of one turn. Raise `TurnFailedError` to give up."""


trader_kind = TRADER_SETTINGS.register
