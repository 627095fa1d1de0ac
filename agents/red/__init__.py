"""The red team: simple rule traders that manipulate a toy market, so that surveillance has something to catch."""

from . import pump, ring, spoofer

__all__ = ["RED_KINDS", "pump", "ring", "spoofer"]

RED_KINDS = ("spoofer", "wash_ring", "pump_group")
