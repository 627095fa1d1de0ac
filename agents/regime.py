"""The regime detector: recent volatility, depth and correlation against their norms, from public data alone.

A flag goes up at one threshold and down at an easier one, and cannot change again for a while, so it does not flap.
A halt is no evidence: the norms do not learn from it, and a flag whose gauge cannot be read stays as it is. The gauges
look back past a halt of the whole market. While other assets trade, what a halted one last did ages out as usual.
"""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from ..market.breaker import Halts
from ..market.tape import WINDOW, Tape
from ..market.units import Bools, Floats, Ints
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
    """What the detector carries from tick to tick: each asset's norms, and when each flag last changed."""

    variance_norm: list[float] = field(default_factory=list)
    depth_norm: list[float] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    changed: dict[str, int] = field(default_factory=dict)
    halted_ticks: Annotated[list[int], Field(exclude_if=lambda ticks: not any(ticks))] = field(default_factory=list)
    """For each asset, the ticks that closed in a halt, from which its norms did not learn."""


@dataclass(frozen=True)
class Gauges:
    """A gauge is None if halts have left too little trading to read it."""

    volatility: float | None
    """Recent over normal, in the asset where that is highest."""
    depth: float | None
    """Recent over normal, on average."""
    correlation: float | None


def observe(
    memory: RegimeMemory, tape: Tape, tick: int, settings: RegimeSettings, halts: Halts | None = None
) -> tuple[RegimeMemory, Gauges]:
    """Take in the bar of `tick`, and return the new memory with the gauges that decided its flags."""
    halts = halts or Halts()
    ticks = np.arange(tick - (WINDOW - 1 if halts.recent else _CORRELATION_TICKS), tick + 1)
    bars = tape.at(ticks)
    log_mid, phases = np.log(bars.mid), halts.phases(ticks, bars.close.shape[1])
    continuous = ~phases.interrupted
    halted_ticks = np.array(memory.halted_ticks or 0) + phases.halted[-1]
    age = tick - halted_ticks

    # A return across a halt is that of several ticks, so its square is shared among them.
    priced = _last_rows(~phases.halted, _RECENT_TICKS + 1)
    squares = np.diff(np.take_along_axis(log_mid, priced, axis=0), axis=0) ** 2 / np.abs(np.diff(priced, axis=0))
    quoted = _last_rows(continuous, _RECENT_TICKS)
    depths = np.take_along_axis(bars.depth, quoted, axis=0)
    variance_norm, depth_norm = np.array(memory.variance_norm or 0.0), np.array(memory.depth_norm or 0.0)
    new_squares = priced[1:] >= _first_recent_row(~phases.halted, _RECENT_TICKS)
    new_depths = quoted >= _first_recent_row(continuous, _RECENT_TICKS)
    # Returns that have aged out count as normal ones, or a single return after an auction could raise the flag.
    variance = np.where(new_squares, squares, variance_norm).mean(axis=0)
    volatility = np.sqrt(variance / np.maximum(variance_norm, _NOISE_FLOOR))
    depth = (depths + 1) / (depth_norm + 1)
    known = (age >= WARM_UP) & (continuous.sum(axis=0) > _RECENT_TICKS)
    moving, deep = known & new_squares.any(axis=0), known & new_depths
    gauges = Gauges(
        volatility=float(volatility[moving].max()) if moving.any() else None,
        depth=float(depth[deep].mean()) if deep.any() else None,
        correlation=_mean_correlation(log_mid, continuous & (ticks >= 0)[:, None])
        if tick >= _CORRELATION_TICKS
        else 0.0,
    )
    flags = memory.flags if phases.halted[-1].all() else _flags(memory, gauges, tick, settings)

    # The norms forget slowly, and a shock counts for less in them, or it would soon look normal.
    weight = ~phases.halted[-1] / np.clip(age, 1, _NORM_TICKS) / (4 if flags else 1)
    square = np.where(age < WARM_UP, squares[-1], np.minimum(squares[-1], 9 * np.maximum(variance_norm, _NOISE_FLOOR)))
    learned = RegimeMemory(
        variance_norm=(variance_norm + weight * (square - variance_norm)).tolist(),
        depth_norm=(depth_norm + weight * (depths[-1] - depth_norm)).tolist(),
        flags=flags,
        changed=memory.changed | dict.fromkeys(sorted(set(flags) ^ set(memory.flags)), tick),
        halted_ticks=halted_ticks.tolist(),
    )
    return learned, gauges


def _last_rows(usable: Bools, count: int) -> Ints:
    """Return the last `count` usable rows of each column, oldest first. Others make up the number if need be."""
    return np.argsort(usable, axis=0, kind="stable")[-count:]


def _first_recent_row(usable: Bools, count: int) -> int:
    """Return the first of the last `count` rows in which any column is usable. Older rows have aged out."""
    return int(np.flatnonzero(usable.any(axis=1))[-count:].min(initial=len(usable)))


def _flags(memory: RegimeMemory, gauges: Gauges, tick: int, settings: RegimeSettings) -> list[str]:
    raised_and_kept = dict.fromkeys(("volatile", "illiquid", "correlated"), (False, True))
    if (volatility := gauges.volatility) is not None:
        raised_and_kept["volatile"] = volatility > settings.volatile, volatility > (1 + settings.volatile) / 2
    if (depth := gauges.depth) is not None:
        raised_and_kept["illiquid"] = depth < settings.illiquid, depth < (1 + settings.illiquid) / 2
    if (correlation := gauges.correlation) is not None:
        raised_and_kept["correlated"] = correlation > settings.correlated, correlation > settings.correlated * 0.7
    flags = []
    for flag, (raised, kept) in raised_and_kept.items():
        up = flag in memory.flags
        settled = flag not in memory.changed or tick - memory.changed[flag] >= settings.min_ticks
        if (kept if up else raised) if settled else up:
            flags.append(flag)
    return flags


def _mean_correlation(log_mid: Floats, continuous: Bools) -> float | None:
    """Return the mean over the pairs of assets, each judged on its latest returns in which neither was interrupted."""
    if log_mid.shape[1] < 2:
        return 0.0
    needed = _CORRELATION_TICKS - _STEP + 1
    returns = log_mid[_STEP:] - log_mid[:-_STEP]
    clean: Bools = np.logical_and.reduce(sliding_window_view(continuous, _STEP + 1, axis=0), axis=2)
    pairs: Ints = np.array(np.triu_indices(log_mid.shape[1], 1))
    shared = clean[:, pairs[0]] & clean[:, pairs[1]]
    oldest = _first_recent_row(clean, 2 * needed)
    if not shared[oldest:].any() and clean.any(axis=1).sum() >= needed:
        return 0.0  # one asset has long traded alone
    enough = shared.sum(axis=0) >= needed
    rows = _last_rows(shared[:, enough], needed)
    recent = rows >= max(oldest, _first_recent_row(shared[:, enough], needed))
    if recent.sum() < needed:
        return None
    samples = returns[rows[:, None], pairs[:, enough]]
    scaled = (samples - samples.mean(axis=0)) / np.maximum(samples.std(axis=0), 1e-12)
    return float(scaled.prod(axis=1)[recent].mean())
