"""Pieces of the narrative's Markdown."""

import re
from collections.abc import Sequence

_BLOCK_MARK = re.compile(r"^ *(?:(?=>|#+(?: |$)|[-+](?: |$)|--|==*$)|\d+(?=[.)](?: |$)))")
"""Up to the character that would begin a heading, a list, a quotation or a rule."""


def as_text(text: object) -> str:
    """Return words from a user or a model with nothing left that Markdown, HTML or a terminal would act on."""
    printable = "".join(char if char.isprintable() else " " for char in str(text))
    escaped = re.sub(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable)
    escaped = _BLOCK_MARK.sub(r"\g<0>\\", escaped)
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as `1 tick` or `1,200 ticks`."""
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def price(amount: float) -> str:
    """Return a price as text, with two decimals, or four if it is below 1."""
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.4f}"


def bullets(lines: Sequence[str], total: int, rest: str) -> str:
    """Return the lines as a list. If they are fewer than the `total`, it says where the `rest` are, and how many."""
    more = [f"{rest} That is {total - len(lines):,} more."] if total > len(lines) else []
    return "\n".join(f"- {line}" for line in [*lines, *more])
