"""Random draws with no generator state: each is a hash of (seed, tick, purpose, whose draw it is).

Nothing needs saving for a resume, and adding or silencing one agent changes nobody else's luck.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .units import Floats

Keys = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# Arrays of no dimension, which numpy would otherwise make anew from a scalar in every operation.
_12, _27, _30, _31, _FIRST, _SECOND = (
    np.array(constant, dtype=np.uint64) for constant in (12, 27, 30, 31, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def key_of(name: str) -> int:
    """Return a 64-bit key for a name. Unlike `hash`, it is the same in every process."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), "little")


def keys_of(names: list[str]) -> Keys:
    """Return the key of each name, as an array."""
    return np.array([key_of(name) for name in names], dtype=np.uint64)


def member_keys(group: str, count: int) -> Keys:
    """Return a key for each member of a group. A member keeps its own when the group grows."""
    return _mix(np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN + np.uint64(key_of(group)))


def pair_keys(rows: Keys, columns: Keys) -> Keys:
    """Return a matrix with a key for each pairing, such as an agent's view of an asset."""
    return _mix(rows[:, None] + columns[None, :] * _GOLDEN)


def _mix(x: Keys) -> Keys:
    """Scramble the bits of each key with the SplitMix64 finaliser."""
    x = (x ^ (x >> _30)) * _FIRST
    x = (x ^ (x >> _27)) * _SECOND
    return x ^ (x >> _31)


@dataclass(frozen=True)
class Draws:
    """The draws of one tick. Tick 0 holds those that last for a whole run."""

    seed: int
    tick: int

    def bits(self, purpose: str, keys: Keys) -> Keys:
        """Return 64 random bits for each key. Draws for different purposes are independent."""
        return _mix(keys ^ np.uint64(key_of(f"{self.seed}/{self.tick}/{purpose}")))

    def uniform(self, purpose: str, keys: Keys) -> Floats:
        """Return a draw for each key that is uniform on the open interval (0, 1)."""
        return ((self.bits(purpose, keys) >> _12).astype(np.float64) + 0.5) / 2.0**52

    def normal(self, purpose: str, keys: Keys) -> Floats:
        """Return a standard normal draw for each key, by the Box-Muller transform."""
        radius = np.sqrt(-2.0 * np.log(self.uniform(f"{purpose}/radius", keys)))
        normal: Floats = radius * np.cos(2.0 * np.pi * self.uniform(f"{purpose}/angle", keys))
        return normal


class Traits(dict[str, Floats]):
    """The uniform draws that last for a whole run, by purpose. Each is made once, when it is first asked for."""

    def __init__(self, seed: int, keys: Keys) -> None:
        self._draws, self._keys = Draws(seed, 0), keys

    def __missing__(self, purpose: str) -> Floats:
        drawn = self[purpose] = self._draws.uniform(purpose, self._keys)
        return drawn
