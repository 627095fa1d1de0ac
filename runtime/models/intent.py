"""Tells whether a model means the calls that it wrote as text, or only shows them: as drafts, quotations or examples.

Text around a call can take it back in any words and any language. So the words that let a call run are listed, and
whatever is not recognised makes the call unclear, which costs the model one more reply.
"""

import itertools
import re
from collections.abc import Sequence

from .text_calls import TextCall

UNCLEAR = "the call was written among prose, so it is unclear whether it was meant; send only the calls that you mean"

_READ_CHARS = 2_000
"""How much is read of the prose that leads to a call."""
_CALL_MARKUP = re.compile(
    r"<[|\N{FULLWIDTH VERTICAL LINE}][^<>\n]{1,60}>(?:assistant|commentary|final)?"
    r"|</?(?:\w{1,12}:)?(?:(?:start_|end_)?(?:tool|function)[^<>\n]{0,60}"
    r"|invoke|calls?|action|output|response|final(?:_answer)?|json|code|pre|s|end_of_turn|eos)>"
    r"|\[/?(?:END_)?TOOL_\w{1,20}\]|```(?:json\w?|python|py|xml|js|javascript|text|tool_\w+|function\w*)?(?!\w)"
    r"|print\(|\b(?:functions|default_api)\.|>>>|[\[\]()`*]",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?\N{IDEOGRAPHIC FULL STOP}])\s+|\n")
_FINISHED = (".", "!", "\N{IDEOGRAPHIC FULL STOP}")


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


_ANNOUNCES = _any_of(
    r"here(?: is| are|.s)|^here(?=:)|i(?: will|.ll| shall| am going to|.m going to| need to| want to)|let(?: me| us|.s)"
    r"|i (?:buy|sell|hold|vote|call|choose|submit|place|report)|my (?:\w+ )?(?:call|order|vote|answer|reply|decision)"
    r"|(?:call|plac|submitt|send|buy|sell|check|read|vot|report|record|execut|invok)ing"
    r"|^(?:and )?(?:then|next|now|sure|ok|okay|final \w+|(?:tool |function )?call|action|answer|response|json)(?=\W*$)"
)
_DOUBTS = _any_of(
    r"no|not|never|\w+n['\N{RIGHT SINGLE QUOTATION MARK}]t|cannot|against|instead|rather|but|however|too|unless|if"
    r"|would|could|might|maybe|perhaps|later|tomorrow|earlier|previous\w*|already|last|was|were|had|said|says|told"
    r"|(?:reject|discard|declin|refus|avoid|skip|ignor|abandon|scrap|scratch|withh[eo]ld|withdr[ae]w|refrain|drop"
    r"|consider|draft|example|sample|hypothetic|illustrat|suppos|tempt|alternativ|option|wrong|mistak|disregard)\w*"
)
_POINTS_AHEAD = _any_of(r"this(?! (?:turn|tick))|following|below|draft|example|hypothetical\w*|^rejected|^discarded")
_NAMES_A_CALL = _any_of(r"call|order|send|submit|rejected|discarded")
_CLOSES_POLITELY = _any_of(
    r"^(?:good luck|thanks|thank you|done|(?:please )?let me know|(?:i )?hope|(?:i(?: will|.ll) )?a?wait(?:ing)? for"
    r"|awaiting|this (?:call |order )?(?:will|checks|buys|sells|places|reads|records))"
)


def are_meant(text: str, written: Sequence[TextCall], *, expected: bool) -> bool:
    """Return whether the text around these calls leaves no doubt that they are to run.

    Where JSON is `expected`, a call needs no markup to be the usual way of making one.
    """
    if not written:
        return True
    first, after = written[0], _sentences(text[written[-1].end :])
    return (
        _leads_to_a_call(text[: first.start][-_READ_CHARS:], first.wrapped, expected)
        and all(_only_joins(text, *pair) for pair in itertools.pairwise(written))
        and all(_CLOSES_POLITELY.search(each) and not _DOUBTS.search(each.replace(" if ", " ")) for each in after)
    )


def _leads_to_a_call(before: str, wrapped: bool, expected: bool) -> bool:
    """Return whether the prose before the first call announces it, or at least says nothing against a usual one."""
    sentences = _sentences(before)
    if not sentences:
        return True
    last = sentences[-1]
    near = sentences[-3:] if wrapped else sentences
    if any(map(_disowns, near)) or (_DOUBTS.search(last) and _NAMES_A_CALL.search(last)):
        return False
    introduces = last.endswith((":", "\N{FULLWIDTH COLON}")) or bool(_sentences(before.rpartition("\n")[2]))
    if (last.endswith(_FINISHED) and (wrapped or expected)) or (wrapped and not introduces):
        return True
    return bool(_ANNOUNCES.search(last)) and not _DOUBTS.search(last)


def _disowns(sentence: str) -> bool:
    """Return whether a sentence casts doubt on what follows. One that is unfinished is a heading or an introduction."""
    return bool(_DOUBTS.search(sentence) and (_POINTS_AHEAD.search(sentence) or not sentence.endswith(_FINISHED)))


def _only_joins(text: str, first: TextCall, second: TextCall) -> bool:
    """Return whether the second call adds to the first. After prose, one of the same tool may replace it instead."""
    between = _sentences(text[first.end : second.start])
    may_follow = first.wrapped and second.wrapped and first.call.name != second.call.name
    return all(may_follow and _ANNOUNCES.search(each) and not _DOUBTS.search(each) for each in between)


def _sentences(text: str) -> list[str]:
    """Return the sentences of a text. Markup that is not a call's, such as `<draft>` or `~~`, counts as words."""
    parts = (part.strip(" \t\r,;") for part in _SENTENCE_END.split(_CALL_MARKUP.sub("", text)))
    return [part for part in parts if part.strip("-.0123456789")]
