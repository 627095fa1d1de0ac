"""Read a headline by rules: split it into clauses, find the news in each, and give it to the company it is about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby

from ..tools.bulletin import Signal
from . import lexicon as lex
from .signals import LETTER, Company, find_mentions

MAX_SIZE = 0.15
REACH = 5
"""How many words apart two words can be and still bear on each other. It also keeps the work linear."""

_TOKEN = re.compile(
    r"(?P<percent>\d{1,4}(?:\.\d{1,4})?)\s?(?:%|(?:per\s?cent|pct|pc)(?!" + LETTER + "))"
    rf"|{LETTER}+(?:(?:['\u2019](?=t\b)|(?<=\d)[.,](?=\d)){LETTER}+)*"
    r"|[,;:!?|\n\u2014]|(?<=\s)[-\u2013](?=\s)|(?<!\b\w)\.(?=\s(?!\d))",
    re.IGNORECASE,
)
_TONES = lex.TONES | lex.TROUBLES | lex.PRIZES
_MEASURES = dict.fromkeys(lex.PRICES + lex.MORE_IS_GOOD, 1) | dict.fromkeys(lex.MORE_IS_BAD, -1)
_JOINS = ("and", ",")
_CONTRASTS = ("as", "while", "whereas", "even as")


@dataclass(frozen=True)
class _Word:
    """A word, a phrase of the lexicon (under its dictionary form), a percentage or a company."""

    term: str
    start: int
    end: int
    symbols: tuple[str, ...] = ()
    percent: float | None = None
    known: bool = False


@dataclass
class _Clause:
    opener: str
    words: list[_Word] = field(default_factory=list)


@dataclass(frozen=True)
class _Cue:
    at: int
    move: float
    symbols: tuple[str, ...] = ()
    hedged: bool = False


@dataclass(frozen=True)
class _Finding:
    move: float
    weight: float
    hedged: bool
    span: tuple[int, int]


def interpret(text: str, companies: Sequence[Company]) -> list[Signal]:
    """Return at most one signal for each company that the text mentions, in the order of `companies`."""
    clauses = _clauses(_phrases(list(_words(text, companies))))
    findings: dict[str, list[_Finding]] = defaultdict(list)
    for symbol, finding in _attribute(clauses, text):
        findings[symbol].append(finding)
    signals = (_weigh(symbol, findings[symbol], text) for symbol in dict.fromkeys(c.symbol for c in companies))
    return [signal for signal in signals if signal]


def _words(text: str, companies: Sequence[Company]) -> Iterator[_Word]:
    def between(start: int, end: int) -> Iterator[_Word]:
        for match in _TOKEN.finditer(text, start, end):
            percent = float(match["percent"]) if match["percent"] else None
            yield _Word(match[0].lower().replace("\u2019", "'"), *match.span(), percent=percent)

    at = 0
    for (start, end), mentions in groupby(find_mentions(text, companies), lambda m: (m.start, m.end)):
        yield from between(at, start)
        yield _Word("<company>", start, end, tuple(mention.symbol for mention in mentions))
        at = end
    yield from between(at, len(text))


@cache
def _inflections(word: str) -> frozenset[str]:
    if (len(word) <= 2 and word not in lex.IRREGULAR) or word == "not":
        return frozenset({word})
    stem = word.removesuffix("e")
    forms = [word, word + "s", stem + "ed", stem + "ing", word + word[-1] + "ed", word + word[-1] + "ing"]
    if word.endswith(("s", "sh", "ch", "x", "o")):
        forms.append(word + "es")
    if word.endswith("y"):
        forms += [word[:-1] + "ies", word[:-1] + "ied"]
    return frozenset(forms + lex.IRREGULAR.get(word, "").split())


@cache
def _phrases_by_first_word() -> dict[str, list[list[str]]]:
    terms = {*_TONES, *_MEASURES, *lex.MOVES, *lex.RELIEFS, *lex.SETBACKS, *lex.CALLS, *lex.DONE_TO, *lex.DEFEATS}
    terms |= {*lex.IDLE, *lex.NEGATIONS, *lex.DENIALS, *lex.HEDGES, *lex.INTENSITIES, *lex.CONJUNCTIONS}
    index = defaultdict(list)
    # Longest first, so that "fall short" beats "fall" and "selling" beats "sell".
    for term in sorted(terms, key=lambda term: (-term.count(" "), -len(term), term)):
        for form in _inflections(term.split()[0]):
            index[form].append(term.split())
    return dict(index)


def _phrases(words: list[_Word]) -> Iterator[_Word]:
    at = 0
    while at < len(words):
        word, length = words[at], 1
        for phrase in _phrases_by_first_word().get(word.term, ()):
            run = words[at : at + len(phrase)]
            if len(run) == len(phrase) and all(w.term in _inflections(p) for w, p in zip(run, phrase, strict=True)):
                word, length = _Word(" ".join(phrase), word.start, run[-1].end, known=True), len(phrase)
                break
        yield word
        at += length


def _clauses(words: Iterator[_Word]) -> list[_Clause]:
    clauses = [_Clause("")]
    for word in words:
        if word.term in lex.CONJUNCTIONS or word.term in ",;:.!?|\n-\u2013\u2014":
            clauses.append(_Clause(word.term))
        else:
            clauses[-1].words.append(word)
    return [clause for clause in clauses if clause.words]


def _near(words: list[_Word], at: int, step: int) -> Iterator[int]:
    """The positions on one side of a word, nearest first, as far as a preposition."""
    for other in range(at + step, at + step * (REACH + 1), step):
        if not 0 <= other < len(words) or words[other].term in lex.PREPOSITIONS:
            return
        yield other


def _cues(words: list[_Word]) -> list[_Cue]:
    """Pairs of words are read first, since "loss narrows" and "lawsuit dropped" mean the opposite of their parts."""
    cues: list[_Cue] = []
    used: set[int] = set()
    for rule in (_reversal, _action, _change, _tone):
        for at, word in enumerate(words):
            if word.known and at not in used and (found := rule(words, at, used)):
                used.add(at)
                cues += (_qualify(cue, words) for cue in found)
    return [cue for cue in cues if cue.move]


def _reversal(words: list[_Word], at: int, used: set[int]) -> list[_Cue]:
    for verbs, things, sign in ((lex.RELIEFS, lex.TROUBLES, 1), (lex.SETBACKS, lex.PRIZES, -1)):
        if words[at].term in verbs:
            near = [*_near(words, at, 1), *_near(words, at, -1)]
            if at == len(words) - 1:
                # "Lawsuit against ACME dropped": a closing verb reaches back past prepositions.
                near = list(range(max(0, at - REACH), at))
            undone = [other for other in near if words[other].term in things and other not in used]
            # In "recall fears: shares drop 5%" it is the price that drops.
            priced = any(words[other].term in lex.PRICES or words[other].percent for other in near)
            if undone and not (priced and words[at].term in lex.MOVES):
                used.update(undone)
                return [_Cue(at, sign * lex.ORDINARY)]
    return []


def _action(words: list[_Word], at: int, used: set[int]) -> list[_Cue]:
    term = words[at].term
    if at == 0 and term in lex.CALLS:
        return [_Cue(at, lex.CALLS[term])]
    target = words[at + 1].symbols if at + 1 < len(words) else ()
    if target and term in lex.DEFEATS:
        return [_Cue(at, -lex.MILD, target), *([_Cue(at, lex.ORDINARY)] if _named(words, at, -1) else [])]
    return [_Cue(at, lex.DONE_TO[term], target)] if target and term in lex.DONE_TO else []


def _change(words: list[_Word], at: int, used: set[int]) -> list[_Cue]:
    move = lex.MOVES.get(words[at].term)
    # In "sales growth slows", growth is not the change but the thing that changes.
    if move is None or (words[at].term == "growth" and any(w.term in lex.MOVES for w in words[at + 1 : at + 3])):
        return []
    after, before = list(_near(words, at, 1)), list(_near(words, at, -1))
    target = words[at + 1].symbols if after else ()
    # "Debt sinks ACME" moves the company, and "profit rises to offset costs" moves the profit.
    ahead = [] if after and words[at + 1].term == "to" else after[:3]
    near = ahead if target else ahead + before
    measured = next((other for other in near if words[other].term in _MEASURES), None)
    measure = "share"
    if measured is not None:
        # One bad noun makes a compound bad: "sales tax", "loss forecast".
        around = (measured, measured + 1, measured - 1)
        nouns = [i for i in around if 0 <= i < len(words) and i != at and words[i].term in _MEASURES]
        measure = min((words[other].term for other in nouns), key=_MEASURES.__getitem__)
        used.update(nouns)
    size = abs(move)
    if percent := next((words[other].percent for other in after + before if words[other].percent), None):
        size = percent / 100 if measure in lex.PRICES else min(lex.SERIOUS, lex.MILD + percent / 1000)
    return [_Cue(at, size * _MEASURES[measure] * (1 if move > 0 else -1), target)]


def _tone(words: list[_Word], at: int, used: set[int]) -> list[_Cue]:
    tone = _TONES.get(words[at].term)
    return [_Cue(at, tone)] if tone else []


def _qualify(cue: _Cue, words: list[_Word]) -> _Cue:
    before = [words[other].term for other in _near(words, cue.at, -1)]
    after = [words[other].term for other in _near(words, cue.at, 1)]
    move = cue.move * next((lex.INTENSITIES[t] for t in before[:2] + after[:2] if t in lex.INTENSITIES), 1)
    if any(term in lex.DENIALS for term in before):
        # A denial is the company's own word: it withdraws the claim without proving the opposite.
        move = 0
    elif any(term in lex.NEGATIONS for term in before):
        move = -lex.ORDINARY if move > 0 else lex.MILD
    return replace(cue, move=move, hedged=any(term in lex.HEDGES for term in before + after))


def _named(words: list[_Word], at: int, step: int) -> tuple[str, ...]:
    return next((words[other].symbols for other in _near(words, at, step) if words[other].symbols), ())


def _attribute(clauses: list[_Clause], text: str) -> Iterator[tuple[str, _Finding]]:
    """News goes to the company named last before it in its clause, or else next, or else to the running subject."""
    subject = next((word.symbols for clause in clauses for word in clause.words if word.symbols), ())
    listed: tuple[str, ...] = ()
    previous: list[_Finding] = []
    for number, clause in enumerate(clauses):
        words, cues = clause.words, _cues(clause.words)
        named = [word.symbols for word in words if word.symbols]
        if not named and _about_another(clauses, number, text):
            continue
        if named:
            subject = tuple(dict.fromkeys((listed if clause.opener in _JOINS else ()) + named[0]))
        if named and not cues and len(words) == 1 and clause.opener == "and" and previous:
            yield from ((symbol, finding) for symbol in named[0] for finding in previous)
            continue
        # "ACME, Bolt and Cog slump": a clause that ends on a company, with no news, is the start of a list.
        listed = subject if not cues and words[-1].symbols else ()
        owners, owner = [], subject
        for word in words:
            owner = word.symbols if word.symbols and word.symbols != named[0] else owner
            owners.append(owner)
        weight = lex.CONJUNCTIONS.get(clause.opener, 1.0)
        previous = [_Finding(cue.move, weight, cue.hedged, (words[0].start, words[-1].end)) for cue in cues]
        for cue, finding in zip(cues, previous, strict=True):
            yield from ((symbol, finding) for symbol in cue.symbols or owners[cue.at])
        previous = previous[-REACH:] if words[-1].symbols else []


def _about_another(clauses: list[_Clause], number: int, text: str) -> bool:
    """Whether a clause is about a company that is not traded, as in "ACME holds steady as Zeta slumps"."""
    first = clauses[number].words[0]
    contrasted = any(clause.opener in _CONTRASTS for clause in clauses[number : number + 2])
    return contrasted and not first.known and (text[first.start].isupper() or first.term in ("rival", "rivals"))


def _weigh(symbol: str, findings: list[_Finding], text: str) -> Signal | None:
    net = sum(finding.move * finding.weight for finding in findings)
    if abs(net) < 1e-6:
        return None
    direction = 1 if net > 0 else -1
    agreeing = [finding for finding in findings if finding.move * direction > 0]
    main = max(agreeing, key=lambda finding: abs(finding.move) * finding.weight)
    agreement = abs(net) / sum(abs(finding.move) * finding.weight for finding in findings)
    # Further cues mostly restate the strongest, so they add little to the size and more to the confidence.
    support = min(len(agreeing) - 1, 2)
    size = max(abs(finding.move) for finding in agreeing) * (1 + 0.1 * support) * (0.5 + 0.5 * agreement)
    confidence = (0.7 + 0.1 * support) * (0.5 + 0.5 * agreement) * (0.6 if main.hedged else 1)
    size = min(MAX_SIZE, max(0.001, size))
    return Signal(symbol, direction, round(size, 4), round(confidence, 2), text[slice(*main.span)])
