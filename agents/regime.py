"""The regime detector: recent volatility, depth and correlation against their norms, from public data alone.

A flag goes up at one threshold and down at an easier one, and cannot change again for a while, so it does not flap.
"""

from dataclasses import dataclass, field

import numpy as np

from ..market.tape import Tape
from ..market.units import Floats
from ..scenarios.schema import RegimeSettings

WARM_UP = 20
_NORM_TICKS = 200
_RECENT_TICKS = 8
_CORRELATION_TICKS = 40
_STEP = 5
"""Correlation is measured on returns over this many ticks, since prices catch up with values at different speeds."""
_NOISE_FLOOR = 1e-8


@dataclass(frozen=True)
class RegimeMemory:
    variance_norm: list[float] = field(default_factory=list)
    depth_norm: list[float] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    changed: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Gauges:
    volatility: float
    """Recent over normal, in the asset where that is highest."""
    depth: float
    """Recent over normal, on average."""
    correlation: float


def observe(memory: RegimeMemory, tape: Tape, tick: int, settings: RegimeSettings) -> tuple[RegimeMemory, Gauges]:
    """Take in the bar of `tick`."""
    bars = tape.at(np.arange(tick - _CORRELATION_TICKS, tick + 1))
    log_mid = np.log(bars.mid)
    squares, depths = np.diff(log_mid[-_RECENT_TICKS - 1 :], axis=0) ** 2, bars.depth[-_RECENT_TICKS:]
    variance_norm, depth_norm = np.array(memory.variance_norm or 0.0), np.array(memory.depth_norm or 0.0)
    gauges = Gauges(
        volatility=float(np.sqrt(squares.mean(axis=0) / np.maximum(variance_norm, _NOISE_FLOOR)).max()),
        depth=float(((depths.mean(axis=0) + 1) / (depth_norm + 1)).mean()),
        correlation=_mean_correlation(log_mid[_STEP:] - log_mid[:-_STEP]) if tick >= _CORRELATION_TICKS else 0.0,
    )
    flags = memory.flags if tick < WARM_UP else _flags(memory, gauges, tick, settings)

    # The norms forget slowly, and a shock counts for less in them, or it would soon look normal.
    weight = 1 / min(max(tick, 1), _NORM_TICKS) / (4 if flags else 1)
    square = squares[-1] if tick < WARM_UP else np.minimum(squares[-1], 9 * np.maximum(variance_norm, _NOISE_FLOOR))
    learned = RegimeMemory(
        variance_norm=(variance_norm + weight * (square - variance_norm)).tolist(),
        depth_norm=(depth_norm + weight * (depths[-1] - depth_norm)).tolist(),
        flags=flags,
        changed=memory.changed | dict.fromkeys(sorted(set(flags) ^ set(memory.flags)), tick),
    )
    return learned, gauges


def _flags(memory: RegimeMemory, gauges: Gauges, tick: int, settings: RegimeSettings) -> list[str]:
    raised_and_kept = {
        "volatile": (gauges.volatility > settings.volatile, gauges.volatility > (1 + settings.volatile) / 2),
        "illiquid": (gauges.depth < settings.illiquid, gauges.depth < (1 + settings.illiquid) / 2),
        "correlated": (gauges.correlation > settings.correlated, gauges.correlation > settings.correlated * 0.7),
    }
    flags = []
    for flag, (raised, kept) in raised_and_kept.items():
        up = flag in memory.flags
        settled = flag not in memory.changed or tick - memory.changed[flag] >= settings.min_ticks
        if (kept if up else raised) if settled else up:
            flags.append(flag)
    return flags


def _mean_correlation(returns: Floats) -> float:
    assets = returns.shape[1]
    if assets < 2:
        return 0.0
    scaled = (returns - returns.mean(axis=0)) / np.maximum(returns.std(axis=0), 1e-12)
    pairs = (scaled.sum(axis=1) ** 2 - (scaled**2).sum(axis=1)).mean()
    return float(pairs / (assets * (assets - 1)))
