"""The assets' hidden values: correlated random walks with jumps and changing volatility, and shocks to them."""

import math
from dataclasses import dataclass, field

import numpy as np

from .draws import Draws, Keys, keys_of
from .units import MAX_PRICE, SCALE, Floats, Ints

_COMMON = keys_of(["every asset"])
_VOLATILITY_PERSISTENCE = 0.99


@dataclass(frozen=True)
class Dynamics:
    """The parameters of the random walks that all assets share."""

    correlation: float
    volatility_of_volatility: float
    jump_chance: float
    jump_size: float


@dataclass(frozen=True)
class Shock:
    """A change of value at once, and of conditions up to tick `until`."""

    asset: int | None = None
    """The asset that it hits, or None for all. Correlation and liquidity are always the whole market's."""
    value_change: float = 0.0
    volatility: float = 1.0
    liquidity: float = 1.0
    correlation: float | None = None
    until: int = 0

    @property
    def assets(self) -> int | slice:
        """Return the index that selects its assets from an array."""
        return slice(None) if self.asset is None else self.asset


@dataclass
class Values:
    """The state of each asset's random walk."""

    log_value: Floats
    log_volatility: Floats
    shocks: list[Shock] = field(default_factory=list)
    """The shocks whose conditions last into the next tick."""

    def prices(self) -> Ints:
        """Return each asset's true value in money units."""
        return np.rint(np.exp(self.log_value)).astype(np.int64)

    def advance(self, draws: Draws, keys: Keys, volatility: Floats, dynamics: Dynamics, shocks: list[Shock]) -> None:
        """Apply the new `shocks`, and move each value by one tick. `keys` and `volatility` have an entry per asset."""
        for shock in shocks:
            self.log_value[shock.assets] += math.log1p(shock.value_change)
        active = self.shocks + shocks

        innovation = dynamics.volatility_of_volatility * math.sqrt(1 - _VOLATILITY_PERSISTENCE**2)
        self.log_volatility *= _VOLATILITY_PERSISTENCE
        self.log_volatility += innovation * draws.normal("volatility", keys)
        scale = volatility * np.exp(self.log_volatility)
        correlation = dynamics.correlation
        for shock in active:
            scale[shock.assets] *= shock.volatility
            correlation = correlation if shock.correlation is None else shock.correlation

        common, own = draws.normal("common move", _COMMON), draws.normal("own move", keys)
        jumps = draws.uniform("jump", keys) < dynamics.jump_chance
        self.log_value += scale * (math.sqrt(correlation) * common + math.sqrt(1 - correlation) * own)
        self.log_value += jumps * dynamics.jump_size * volatility * draws.normal("jump size", keys)
        np.clip(self.log_value, 0.0, math.log(MAX_PRICE * SCALE), out=self.log_value)
        self.shocks = [shock for shock in active if shock.until > draws.tick]
