"""Reads what a price file itself says about the unit of its prices: its splits and its currencies."""

import re
from collections.abc import Iterable
from datetime import date
from itertools import pairwise

from ...runtime.tables.numerals import CellError, Mark, is_blank, read_numbers

_SHARES = r"(\d{1,9}(?:[.,]\d{1,9})?)"
_RATIO = re.compile(rf"{_SHARES}[ -]?(?::|/|for|to)[ -]?{_SHARES}(?::00)?(?: [a-z ]+)?", re.IGNORECASE)
"""A spreadsheet takes 5:4 for a time, and saves it as 05:04:00."""
_SPELLINGS = {"USD": "$ US$", "EUR": "€ euro Euro EURO", "GBP": "£", "GBX": "GBp p", "JPY": "¥ 円", "INR": "₹ Rs"}
_CODES = {spelling: code for code, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def split_ratio(cell: str, decimal: Mark | None) -> float | None:
    """Return the ratio in a cell such as 1.25, 5:4, 5/4 or 5-for-4, or None if it holds none."""
    if found := _RATIO.fullmatch(cell):
        new, old = (float(shares.replace(",", ".")) for shares in found.groups())
        return new / old if old else None
    try:
        return read_numbers([cell], None, lambda: decimal or ("comma" if "," in cell else "point"))[0]
    except CellError:
        return None


def currency_changes(rows: Iterable[tuple[date, str | None]]) -> dict[date, str]:
    """Return the days whose currency is not the last one named, each with words such as `'£' to '$'`."""
    named = [(day, currency) for day, currency in rows if currency and (currency in _CODES or not is_blank(currency))]
    return {
        day: f"{before[:20]!r} to {after[:20]!r}"
        for (_, before), (day, after) in pairwise(named)
        if _CODES.get(before, before.upper()) != _CODES.get(after, after.upper())
    }
