"""Figures as they are stored. Rounding hides the last bits, which differ between processors."""

from collections.abc import Iterable
from statistics import fmean
from typing import SupportsFloat


def rounded(figure: SupportsFloat, digits: int = 4) -> float:
    """Return a figure as a rounded float."""
    return round(float(figure), digits) + 0.0  # adding zero turns -0.0 into 0.0


def mean(figures: Iterable[float | None], digits: int = 4) -> float | None:
    """Return the rounded mean of the figures that are known, or None if none is."""
    known = [figure for figure in figures if figure is not None]
    return rounded(fmean(known), digits) if known else None
