"""The detectors. Each is a pure function of a `Record`, and can import nothing that knows who anyone is."""

from collections.abc import Callable

from .pumping import pump_and_dump
from .record import Charge, Record
from .spoofing import spoofing
from .washing import wash_trading

DETECTORS: list[Callable[[Record], list[Charge]]] = [spoofing, wash_trading, pump_and_dump]


def review(record: Record) -> list[Charge]:
    """Return what every detector finds in a record."""
    return [finding for detect in DETECTORS for finding in detect(record)]
