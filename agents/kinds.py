"""Importing this registers the built-in kinds of trader."""

from . import (
    committee,
    fundamental,
    leveraged,
    market_maker,
    model_trader,
    noise,
    own_agent,
    rogue,
    script,
    sentiment,
    trends,
)

__all__ = [
    "committee",
    "fundamental",
    "leveraged",
    "market_maker",
    "model_trader",
    "noise",
    "own_agent",
    "rogue",
    "script",
    "sentiment",
    "trends",
]
