"""Circuit breakers, which a scenario switches on with `true` or with settings of its own."""

from typing import Annotated

from pydantic import Field

from ..runtime.settings.fields import Number, Settings, Tick, Whole, switch


class Breakers(Settings):
    """How far a price may move before its symbol is halted, and for how long."""

    band: Number = Field(0.05, gt=0, lt=1, description="A trade further than this from the reference halts a symbol.")
    window: Whole = Field(20, ge=1, le=100, description="The reference is the mean of this many closes.")
    halt_ticks: Tick = Field(5, description="Ticks for which orders are collected. An auction ends the last.")


BreakerSwitch = Annotated[Breakers | None, switch("settings such as {band: 0.05}")]
