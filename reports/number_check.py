"""The check that a model's narrative has no number of its own making."""

import re
from decimal import ROUND_HALF_UP, Decimal

_SMALL = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen"
)
_WORDS = {word: Decimal(value) for value, word in enumerate([*_SMALL.split(), "nineteen"], 2)}
_LARGE = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion|trillion|dozen"
_NUMBER = re.compile(
    rf"(?P<digits>(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?P<scale>(?:[kmb]|bn|e\d+)\b)?"
    rf"|\b(?:(?P<word>{'|'.join(_WORDS)})|(?:{_LARGE})s?)\b",
    re.IGNORECASE,
)


def unsupported_numbers(text: str, source: str) -> list[str]:
    """Return the numbers of `text` that are not in `source`. Signs are ignored, and decimals may be rounded off.

    This does not show that a number is said of the right thing.
    """
    known = {value for match in _NUMBER.finditer(source) if (value := _value(match)) is not None}
    quoted = {match[0].lower() for match in _NUMBER.finditer(source)}

    def supported(match: re.Match[str]) -> bool:
        if (value := _value(match)) is None:
            return match[0].lower() in quoted
        return any(number == value or number.quantize(value, ROUND_HALF_UP) == value for number in known)

    return list(dict.fromkeys(match[0] for match in _NUMBER.finditer(text) if not supported(match)))


def _value(match: re.Match[str]) -> Decimal | None:
    if (
        match["digits"]
        and not match["scale"]
        and all(len(part) <= 14 for part in match["digits"].replace(",", "").split("."))
    ):
        return Decimal(match["digits"].replace(",", ""))
    return _WORDS.get((match["word"] or "").lower())
