"""Price files, read as their users saved them."""

from .reading import SAMPLE, read_prices
from .series import Finding, PriceFile, PriceSeries

__all__ = ["SAMPLE", "Finding", "PriceFile", "PriceSeries", "read_prices"]
