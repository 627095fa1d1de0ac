"""Importing this registers the built-in kinds of trader."""

from . import committee, fundamental, market_maker, model_trader, noise, own_agent, rogue, script, trends

__all__ = [
    "committee",
    "fundamental",
    "market_maker",
    "model_trader",
    "noise",
    "own_agent",
    "rogue",
    "script",
    "trends",
]
