"""Integer money, and the bounds that keep every product of a price and a quantity inside 64 bits."""

import math

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

SCALE = 10_000
"""Money units in one unit of currency."""

MAX_PRICE = 1_000_000
MAX_QUANTITY = 10_000_000
MAX_CASH = 10_000_000_000
MAX_ASSETS = 50

BUY = 1
SELL = -1


def to_units(amount: float) -> int:
    """Return an amount of currency as a whole number of money units."""
    return round(amount * SCALE)


def on_grid(price: float, tick_size: float) -> bool:
    """Return whether a price in currency is a positive multiple of `tick_size`, allowing for binary floating point."""
    units = price * SCALE
    if not math.isfinite(units) or abs(units - round(units)) >= 1e-4:
        return False
    return round(units) >= 1 and round(units) % to_units(tick_size) == 0
