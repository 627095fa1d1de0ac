"""The exam: tasks whose best result is known, sat by a model, an own agent or a baseline."""

DEFAULT_SEEDS = 50
"""Enough for an equally good version to pass a margin of 0.1 four times in five, however much its scores vary."""
