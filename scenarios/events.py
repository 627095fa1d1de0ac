"""What a scenario makes happen, and when."""

from typing import Self

from pydantic import Field, model_validator

from ..runtime.settings.fields import MAX_TICKS, Name, Number, SettingError, Settings, Text, Tick, Whole
from .risk import RiskChange

MAX_EVENTS = 100_000
MAX_EVENT_FILES = 100


class Event(Settings):
    """A headline, a shock or a change of risk limits, in one tick."""

    tick: Tick = Field(description="When it happens.")
    symbol: Name | None = Field(None, description="The asset whose value or volatility changes. Unset, all do.")
    news: Text | None = Field(None, description="A headline. It is all that agents are told of the event.")
    news_delay: Whole = Field(0, ge=0, le=MAX_TICKS, description="Ticks between the event and its headline.")
    value_change: Number = Field(0.0, gt=-1, le=10, description="Change of true value: -0.08 is a fall of 8%.")
    volatility: Number = Field(1.0, ge=0, le=100, description="Multiplies the value's volatility.")
    liquidity: Number = Field(1.0, ge=0, le=1, description="The share of their usual orders that providers rest.")
    correlation: Number | None = Field(None, ge=0, le=1, description="Replaces the correlation between values.")
    duration: Tick = Field(30, description="Ticks for which volatility, liquidity and correlation stay changed.")
    risk: RiskChange | None = Field(None, description="New risk limits, from this tick on.")
    approval: bool | None = Field(None, description="Ask a person first. The default is to ask only for `risk`.")

    @property
    def is_shock(self) -> bool:
        """Whether it changes any value, volatility, liquidity or correlation."""
        return (self.value_change, self.volatility, self.liquidity, self.correlation) != (0, 1, 1, None)

    @property
    def needs_approval(self) -> bool:
        """Whether a person is asked before it happens."""
        return self.risk is not None if self.approval is None else self.approval

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        shocks = self.model_fields_set & {"value_change", "volatility", "liquidity"}
        if not (self.news or self.risk or shocks or self.correlation is not None):
            raise SettingError((), "give it news, value_change, volatility, liquidity, correlation or risk")
        return self


class EventFile(Settings):
    """Events from outside the scenario. A run keeps its own copy of them."""

    file: Text = Field(description="A YAML or JSON list of events, relative to the scenario file.")
    approval: bool = Field(False, description="Ask a person before the file is used. If rejected, it is left out.")
    events: list[Event] = Field([], max_length=MAX_EVENTS, description="Filled in from the file.")
    sha256: str = Field("", description="Filled in from the file.")
