"""Importing this registers the built-in kinds of trader, and those of the features."""

from importlib import import_module

from ..scenarios.feature import features

_BUILT_IN = (
    *("analyst", "block", "fundamental", "imbalance", "leveraged", "market_maker", "model_trader", "noise"),
    *("own_agent", "command", "client", "rogue", "script", "sentiment", "trends"),
)

for module in (*(f".{name}" for name in _BUILT_IN), *(name for each in features() for name in each.trader_modules)):
    import_module(module, __package__)
