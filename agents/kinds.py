"""Importing this registers the built-in kinds of trader."""

from . import fundamental, market_maker, noise, script, trends

__all__ = ["fundamental", "market_maker", "noise", "script", "trends"]
