"""Notices a call in a notation that nothing here can read, so that it gets a repair and does not end the turn."""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage

from .json_mode import ToolSpec

_QUOTE = "[\"'\N{LEFT SINGLE QUOTATION MARK}-\N{DOUBLE LOW-9 QUOTATION MARK}«»`*]"
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+")
_LABEL = (
    rf"(?:<[^<>\s]{{0,20}}|\b(?:tool|function|name|action|call)\w{{0,6}}{_QUOTE}{{0,2}} ?[:=>]\s{{0,4}}{_QUOTE}{{0,2}})"
)


def unread_tool(text: str, tools: Sequence[ToolSpec], made: Sequence[ToolCall]) -> str | None:
    """Return the name of a tool that the text calls, in whatever notation, or None if it at most mentions one.

    A call shows as the tool's name, with the names of its arguments used as keys rather than as words of a sentence.
    A sentence that only repeats one of the calls already `made` is an account of the turn.
    """
    plain = unicodedata.normalize("NFKC", html.unescape(re.sub(r"\\[nt]", "\n", text))).replace("\\", "")
    for tool in tools:
        name, schema = tool["function"]["name"], tool["function"].get("parameters") or {}
        named = rf"(?<![^\W_]){re.escape(name)}(?!\w)"
        if name not in plain or not re.search(named, plain):
            continue
        keys = schema.get("properties") or {}
        given = [value for key in keys if (value := _value_of(key, plain)) is not None]
        marked = re.search(rf"(?im)(?:{_LABEL}(?:\w+\.)?{named}|^\W{{0,8}}{named}\W{{0,8}}$)", plain)
        is_bare_call = not schema.get("required") and re.search(rf"(?i){_LABEL}{named}", plain)
        is_call = len(given) >= 2 or (given and (marked or len(keys) == 1)) or is_bare_call
        if is_call and (marked or not repeats(name, " ".join(given), made)):
            return str(name)
    return None


def calls_made(messages: Sequence[BaseMessage]) -> list[ToolCall]:
    """Return the calls in a conversation whose results report no error."""
    results = (message for message in messages if isinstance(message, ToolMessage))
    done = {result.tool_call_id for result in results if '"error":' not in result.text}
    return [call for message in messages for call in getattr(message, "tool_calls", ()) if call["id"] in done]


def repeats(name: object, arguments: object, made: Iterable[ToolCall]) -> bool:
    """Return whether every word and number of these arguments is in one earlier call of the tool."""
    return any(call["name"] == name and _words(arguments) <= _words([name, call["args"]]) for call in made)


def _value_of(key: str, text: str) -> str | None:
    """Return the first word after `key`, where punctuation marks that as a key, or None if it is nowhere so marked."""
    name = re.escape(key)
    as_key = rf"\b{name}{_QUOTE}{{0,2}} {{0,20}}[:=>|]|(?:--|[:<]|={_QUOTE}){name}\b|\"{name}\""
    found = re.search(rf"(?:{as_key})(?:[^<>\n]{{0,40}}>)?\W{{0,20}}([\w.]{{0,100}})", text) if key in text else None
    return found[1] if found else None


def _words(value: object) -> set[str | float]:
    return {float(word) if word[0].isdecimal() else word.lower() for word in _WORD.findall(str(value))}
