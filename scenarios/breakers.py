"""Circuit breakers, which a scenario switches on with `true` or with settings of its own."""

from typing import Annotated

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from .fields import Number, Settings, Tick, Whole

_SWITCH = TypeAdapter(bool)


class Breakers(Settings):
    band: Number = Field(0.05, gt=0, lt=1, description="A trade further than this from the reference halts a symbol.")
    window: Whole = Field(20, ge=1, le=100, description="The reference is the mean of this many closes.")
    halt_ticks: Tick = Field(5, description="Ticks for which orders are collected. An auction ends the last.")


def _switched(value: object) -> object:
    if value is None or isinstance(value, dict | Breakers):
        return value
    try:
        return {} if _SWITCH.validate_python(value) else None
    except ValidationError:
        raise ValueError("expected true, false, or settings such as {band: 0.05}") from None


BreakerSwitch = Annotated[Breakers | None, BeforeValidator(_switched)]
