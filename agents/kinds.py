"""Importing this registers the built-in kinds of trader."""

from . import (
    analyst,
    block,
    committee,
    fundamental,
    imbalance,
    leveraged,
    market_maker,
    model_trader,
    noise,
    own_agent,
    red,
    rogue,
    script,
    sentiment,
    trends,
)

__all__ = [
    "analyst",
    "block",
    "committee",
    "fundamental",
    "imbalance",
    "leveraged",
    "market_maker",
    "model_trader",
    "noise",
    "own_agent",
    "red",
    "rogue",
    "script",
    "sentiment",
    "trends",
]
