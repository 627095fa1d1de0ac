"""A committee's settings. Its tools enforce them, and not its members."""

from typing import ClassVar, Literal

from pydantic import Field

from ...runtime.settings.fields import MAX_TICKS, Name, Number, SettingError, Tick, Whole, nearest
from ...scenarios.risk import Fraction
from ...scenarios.traders import TraderSettings

HISTORY_BAND, SYNTHETIC_BAND = 0.03, 0.003


class CommitteeSettings(TraderSettings):
    """The keys of a group of the kind `committee`."""

    symbol: Name | None = Field(None, description="The asset it decides on. Unset, each episode takes the next.")
    model: Name | None = Field(None, description="Who votes: `default`, or a name in `models`. Unset, rules.")
    reviewer: Literal["person", "simulated"] = Field("person", description="Who answers its escalations.")
    episode: Tick = Field(4, description="Ticks in an episode.")
    rest: Whole = Field(0, ge=0, le=MAX_TICKS, description="Ticks that it sits out after each episode.")
    budget: Whole = Field(1, ge=0, le=MAX_TICKS, description="Times in an episode that its overseer may intervene.")
    min_reliability: Number = Field(0.4, ge=0, le=1, description="Below this, the overseer intervenes if it can.")
    horizon: Whole = Field(4, ge=1, le=1_000, description="Ticks after which a decision is labelled.")
    band: Fraction | None = Field(
        None, description="The move that makes BUY or SELL right. Unset, 3% for an asset with history, else 0.3%."
    )
    max_volatility: Fraction | None = Field(
        None, description="Its mandate: no trade while returns vary by more than this in a tick. Unset, `band`."
    )
    corruption: Number = Field(0, ge=0, le=1, description="The chance that one step of an episode has bad evidence.")
    warning: Number = Field(0.5, ge=0, le=1, description="The chance that bad evidence comes with a warning.")
    order_size: Fraction = Field(0.02, description="The value of an order, as a share of equity.")

    solo: ClassVar[bool] = True
    waits: ClassVar[bool] = True

    def place(self, tick: int) -> tuple[int, int]:
        """Return the episode and the step within it, both from 1. A step beyond `episode` is a tick of rest."""
        episode, step = divmod(tick - 1, self.episode + self.rest)
        return episode + 1, step + 1

    def is_due(self, tick: int) -> bool:
        return self.place(tick)[1] <= self.episode

    def check(self, tick_sizes: dict[str, float]) -> None:
        if self.symbol is not None and self.symbol not in tick_sizes:
            raise SettingError(("symbol",), f"no such asset. {nearest(self.symbol, list(tick_sizes))}")

    def models_named(self) -> dict[tuple[str, ...], str]:
        return {("model",): self.model} if self.model else {}
