"""The settings that every group of traders has. Each kind registers a model that adds its own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ..market.draws import Traits
from ..market.units import MAX_CASH, MAX_QUANTITY, Ints, to_units
from ..runtime.registry import Registry
from ..runtime.settings.fields import Name, Number, SettingError, Settings, Whole, span
from .feature import features
from .feature_keys import with_keys
from .roles import Expectations

MAX_AGENTS = 1_000_000
MAX_DELAY = 50

Delay = Annotated[tuple[int, int], span(int, 0, MAX_DELAY)]


@with_keys(feature.group_keys() for feature in features())
class TraderSettings(Expectations):
    """One entry of `traders` or `market_makers`."""

    kind: str
    name: Name | None = Field(None, description="Names the group and its accounts. The default is its kind.")
    count: Whole = Field(1, ge=0, le=MAX_AGENTS, description="How many members it has.")
    cash: Number = Field(100_000, gt=0, le=MAX_CASH, description="Each member's opening cash.")
    shares: Whole = Field(0, ge=0, le=MAX_QUANTITY, description="Each member's opening position in every asset.")
    activity: Number = Field(1.0, ge=0, le=1, description="A member's chance of taking a turn in a tick.")
    delay: Delay = Field((0, 0), description="Ticks by which prices, news and the regime reach a member late.")
    research_delay: Delay = Field((2, 8), description="Further ticks by which its estimate of value lags.")
    research_error: Number | None = Field(
        None, ge=0.0001, le=1, description="Standard error of that estimate, as a fraction. Unset, it gets none."
    )
    publishes: bool = Field(False, description="Whether its members may publish headlines, true or false.")
    reads_book: bool = Field(False, description="Whether its members may read the resting orders.")

    solo: ClassVar[bool] = False
    """Whether each member takes its turn alone, instead of the group deciding as one cohort."""
    waits: ClassVar[bool] = False
    """Whether a turn waits on something outside, and so is worth a thread of its own."""
    lists_orders: ClassVar[bool] = False
    """Whether its members list their open orders, which takes a pass over every resting order."""
    has_own_tools: ClassVar[bool] = False
    """Whether its members may bring tools of their own, which its expectations may then name."""
    daily: ClassVar[dict[str, object]] = {"delay": (0, 0), "research_delay": (0, 0)}
    """The defaults where a tick is a day of real history, and so time enough for all to hear of the last close."""

    @model_validator(mode="after")
    def _sees_the_book_in_time(self) -> Self:
        if self.reads_book and self.delay != (0, 0):
            raise SettingError(("delay",), "the book is shown only as it is now, so reads_book needs delay: 0")
        return self

    def within(self, scenario: Settings) -> Self:
        """Return the settings with whatever they take from the rest of the scenario."""
        return self

    def by_the_day(self) -> Self:
        """Return the settings with the `daily` defaults for the keys that the scenario leaves out."""
        return self.model_copy(update={key: v for key, v in self.daily.items() if key not in self.model_fields_set})

    def opening_cash(self, traits: Traits, basket: int) -> Ints:
        """Return each member's cash in money units. `basket` is the opening price of one share of every asset."""
        return np.full(self.count, to_units(self.cash))

    def is_due(self, tick: int) -> bool:
        """Return whether the group has any business in this tick."""
        return True

    def timetable(self) -> Mapping[int, int] | None:
        """Return a member's orders and cancels by tick, if the settings fix them and it has no other turns."""
        return None

    def check(self, tick_sizes: dict[str, float]) -> None:
        """Raise `SettingError` for what is wrong given the scenario's symbols and their price grids."""

    def models_named(self) -> dict[tuple[str, ...], str]:
        """Return the models that it may ask, each under the key that names it."""
        return {}

    def tools_needed(self) -> dict[str, Sequence[str]]:
        """Return the tools that its settings make it call, under the key that does. No run starts without them."""
        return {}

    def needs_model(self) -> bool:
        """Return whether it is sure to ask them, so that a run should not start without."""
        return True

    def with_files(self, folder: Path) -> Self:
        """Return the settings with a copy of each file that they name."""
        return self


TRADER_SETTINGS = Registry[TraderSettings]()
"""The settings model of each kind, filled in as the kinds are registered."""
