"""Scenarios for any workflow: the keys that all share, and reading, overriding and checking them."""
