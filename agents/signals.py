"""What the news interpreter makes of a headline, and the check that it rests on the headline's own words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..tools.bulletin import Signal
from .lexicon import AFTER_A_SUBJECT, LEGAL_FORMS, ORDINARY_WORDS

# Combining accents belong to their word. Chinese, Japanese and Korean put no space around a symbol.
LETTER = r"(?:[^\W\u3040-\u9fff\uac00-\ud7af]|[\u0300-\u036f])"

_LETTER = re.compile(LETTER)
_NEXT_WORD = re.compile(r"\s+([a-z]+)", re.IGNORECASE)
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
# A symbol is no part of BRK.B, AT&T, U.S., 7203.5 or DON'T.
_JOINED_BEFORE = re.compile(r"[A-Z0-9][.&']|\d,(?=\d)")
_JOINED_AFTER = re.compile(r"&\w|\.[A-Z]\b|(?<=\d)[.,]\d|%")


@dataclass(frozen=True)
class Company:
    """An asset as a headline may name it."""

    symbol: str
    name: str | None = None


@dataclass(frozen=True)
class Mention:
    """The span of a text that names a company."""

    symbol: str
    start: int
    end: int


def why_ungrounded(signal: Signal, text: str, companies: Sequence[Company]) -> str | None:
    """Say why the text does not support the signal, or None if it does. Direction and size are not judged."""
    if all(company.symbol != signal.symbol for company in companies):
        return f"{signal.symbol} is not traded"
    if all(mention.symbol != signal.symbol for mention in find_mentions(text, companies)):
        return f"neither {signal.symbol} nor its company name is in the text"
    quote, source = _plain(signal.evidence).strip("'\" "), _plain(text)
    if not any(character.isalnum() for character in quote):
        return "the evidence is empty"
    if not any(_whole_words(re.escape(quote), source)):
        return "the evidence is not in the text as whole words"
    return None


def find_mentions(text: str, companies: Sequence[Company]) -> list[Mention]:
    """Return where the text names each company, in reading order. Of two that overlap, the longer stands."""
    return list(_mentions(text, tuple(companies)))


@lru_cache(maxsize=16)  # each of a headline's signals is checked against the same text
def _mentions(text: str, companies: tuple[Company, ...]) -> list[Mention]:
    text = text.translate(_PLAIN_QUOTES)
    found = {
        Mention(company.symbol, *match.span())
        for company in companies
        for match in (*_by_symbol(text, company.symbol), *_by_name(text, company))
    }
    kept: list[Mention] = []
    for mention in sorted(found, key=lambda m: (m.start, -m.end, m.symbol)):
        # Two share classes of one company have the same name, and so the same span.
        if not kept or mention.start >= kept[-1].end or (mention.start, mention.end) == (kept[-1].start, kept[-1].end):
            kept.append(mention)
    return kept


def _by_symbol(text: str, symbol: str) -> Iterator[re.Match[str]]:
    shouted, uncased = text.isupper(), text.islower()
    for match in _whole_words(re.escape(symbol), text):
        start, end = match.span()
        if (start >= 2 and _JOINED_BEFORE.match(text, start - 2)) or _JOINED_AFTER.match(text, end):
            continue
        marked = text[start - 1 : start] == "$" or (text[start - 1 : start] == "(" and match[0] == symbol)
        if marked:
            yield match
        elif len(symbol) <= 2 or symbol.lower() in ORDINARY_WORDS:
            if match[0] == symbol and not _reads_as_a_word(match, shouted):
                yield match
        elif match[0] == symbol or not match[0].islower() or uncased:
            yield match


def _reads_as_a_word(match: re.Match[str], shouted: bool) -> bool:
    """Capitals prove nothing in "A fire hits ACME" or "ACME WARNS ON PROFIT", so the next word decides."""
    word = match[0].lower()
    following = _NEXT_WORD.match(match.string, match.end())
    if following is None or word not in ORDINARY_WORDS or not (shouted or len(word) == 1):
        return False
    before = match.string[max(0, match.start() - 3) : match.start()].rstrip()
    if before[-1:].islower() and following[1].islower():
        return False
    after = following[1].lower()
    is_verb = after.endswith("s") and not after.endswith(("ss", "us", "is"))
    return not (after in AFTER_A_SUBJECT or (is_verb and not (shouted and before[-1:].isalpha())))


def _by_name(text: str, company: Company) -> Iterator[re.Match[str]]:
    words = (company.name or "").translate(_PLAIN_QUOTES).split()
    short = list(words)
    while len(short) > 1 and short[-1].lower().strip(",").replace(".", "") in LEGAL_FORMS:
        short.pop()
    if len(short) > 1 and short[0].lower() == "the":
        del short[0]
    for name in (" ".join(words).rstrip("."), " ".join(short).rstrip(",")):
        ordinary = name.lower() in ORDINARY_WORDS
        if ordinary and name.lower() == company.symbol.lower():
            continue
        for match in _whole_words(r"\s+".join(map(re.escape, name.split())), text):
            # Target Corp is not in "raises its target".
            if not (ordinary and match[0].islower()):
                yield match


def _whole_words(pattern: str, text: str) -> Iterator[re.Match[str]]:
    def splits_a_word(at: int) -> bool:
        return at > 0 and bool(_LETTER.match(text, at - 1) and _LETTER.match(text, at))

    search, at = re.compile(pattern, re.IGNORECASE).search, 0
    while pattern and (match := search(text, at)):
        if not (splits_a_word(match.start()) or splits_a_word(match.end())):
            yield match
        at = match.start() + 1


def _plain(text: str) -> str:
    return " ".join(text.translate(_PLAIN_QUOTES).casefold().split())
