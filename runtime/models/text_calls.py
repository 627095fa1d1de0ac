"""Finds the tool calls that a model wrote as text, in JSON or in the markup of its chat template."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .json_mode import ToolSpec
from .replies import MAX_CALLS_PER_REPLY, SentCall, read_arguments, unambiguous

_MAX_PLACES = 500
"""Places in one text at which a call is looked for. With `_WINDOW`, it bounds the time that a search takes."""
_WINDOW = 50_000

_NAME_KEYS = ("tool", "name", "tool_name", "function", "function_name", "recipient_name", "action", "call")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "params", "tool_input", "action_input")
_ENVELOPE = re.compile(r"((tool|function)_?)?(call|use)s?|(tool|function|action)s?", re.IGNORECASE)
_ASIDES = ("id", "type", "index", "thought", "reason", "reasoning")

_BAR = "[|\N{FULLWIDTH VERTICAL LINE}]"
_TAG = r"(?:\w{1,12}:)?(?:tool.?calls?|tool_use|tool_code|function.?calls?|python_tag|start_action)"
_WRAPPER = (
    rf"<(?!tool_call\|>){_BAR}?{_TAG}(?![^<>]{{0,20}}end)[^<>\n]{{0,40}}>"
    r"|\[TOOL_(?:CALLS?|REQUEST)\]|```tool_(?:call|code)s?"
)
_NAME = r"([\w.-]{1,100}+)"
_HEADERS = [
    rf"<(?:function|invoke|tool)(?:=|\s+name=)[\"']?{_NAME}[\"']?>?",  # Llama, Qwen Coder, Claude
    rf"<{_BAR}tool.call.begin{_BAR}>(?:function<{_BAR}tool.sep{_BAR}>)?{_NAME}(?::\d+)?",  # DeepSeek, Kimi
    rf"\[TOOL_CALLS\]\s*+{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?",  # Mistral
    rf"<\|?tool_call>\s*+(?:call:)?{_NAME}(?=\s*[<{{])",  # GLM, Gemma
    rf"\bto=functions\.{_NAME}",  # gpt-oss
    rf"(?m:^)Action: *{_NAME}\s+Action Input:",  # ReAct
]
_NEXT_MARKUP = re.compile("|".join([_WRAPPER, *_HEADERS]))
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=unambiguous)
_BEFORE_ARGUMENTS = re.compile(rf"(?:\s|<{_BAR}[^<>]{{1,40}}>|[`*:]|json|commentary)*+")
_PARAMETER = re.compile(
    r"\s*+(?:<parameter(?:=|\s+name=)[\"']?(\w+)[^<>]*>(.*?)</parameter>"
    r"|<arg_key>(\w+)</arg_key>\s*<arg_value>(.*?)</arg_value>|<(\w+)>([^<]*)</\5>)",
    re.DOTALL,
)
_END_OF_CALL = re.compile(rf"\s*+(?:</(?!parameter)|<{_BAR}|\[TOOL_|\Z)")
_MARKUP = re.compile(rf"{_WRAPPER}|<[^<>\n]{{1,60}}>|\[/?[A-Z_]{{1,20}}\]|```\w*|print\(|[\[\](),;`]", re.IGNORECASE)
_NAMED_IN_JSON = re.compile(r"""\b(?:tool|name|tool_name|function|action)\\?["']?\s*:\s*\\?["']([^"'\\]{0,100})""")
_HAS_ARGUMENTS = re.compile(r"""\b(?:arguments|parameters|args)\\?["']?\s*:""")


class TextCall(NamedTuple):
    """A call, and where it is in the text. One with no name holds only what looks like a tool's arguments."""

    call: SentCall
    start: int
    end: int
    wrapped: bool
    """Whether markup says that it is a call."""


def find_calls(text: str, tools: Sequence[ToolSpec], *, expected: bool) -> list[TextCall]:
    """Return the calls in the text, in order. One that cannot be read has its text for arguments.

    Where JSON is `expected`, any object with a name is a call. Elsewhere it also needs arguments, or a tool's name.
    """
    return list(_Search(text, tools, expected).calls())


def prose_in(text: str) -> str:
    """Return the text without the tags, fences and punctuation that surround calls."""
    return _MARKUP.sub("", text).strip()


def before_calls(text: str) -> str:
    """Return the text that precedes a call, without the lines of markup that open the call."""
    lines = re.split(_WRAPPER, text, maxsplit=1, flags=re.IGNORECASE)[0].splitlines()
    while lines and not prose_in(lines[-1]):
        lines.pop()
    return "\n".join(lines).strip()


class _Search:
    def __init__(self, text: str, tools: Sequence[ToolSpec], expected: bool) -> None:
        self._text = text
        self._expected = expected
        self._markup_at = -1
        self._schemas = {tool["function"]["name"]: tool["function"].get("parameters") or {} for tool in tools}
        names = "|".join(map(re.escape, self._schemas))
        self._start = re.compile(
            rf"(?=[<\[`{{]|\b\w)(?:(?P<header>{'|'.join(_HEADERS)}|<({names})>)|(?P<wrapper>(?i:{_WRAPPER}))"
            rf"|(?P<python>\b(?:{names})(?=\())|(?P<named>\b(?:{names})(?=[`*:]{{0,4}}\s{{0,4}}(?:```\w*\s*)?\{{))"
            r"""|(?P<json>\{(?=\s*+(?:\\?["']|\w+\s*:))))"""
        )

    def calls(self) -> Iterator[TextCall]:
        position, count = 0, 0
        wrapper: re.Match[str] | None = None
        wrapped_until = -1
        for _ in range(_MAX_PLACES):
            found = self._start.search(self._text, position)
            if found is None or count > MAX_CALLS_PER_REPLY:
                break
            opens_another = found.lastgroup in ("wrapper", "header")
            if wrapper and opens_another and prose_in(self._text[wrapper.end() : found.start()]):
                yield self._unreadable(wrapper, found.start())
                wrapper, count = None, count + 1
            if found.lastgroup == "wrapper":
                wrapper, position, wrapped_until = found, found.end(), found.end()
                continue
            follows_markup = wrapped_until >= 0 and not prose_in(self._text[wrapped_until : found.start()])
            wrapped = found.lastgroup == "header" or follows_markup
            calls, position = self._read(found, wrapped)
            wrapped_until = position if wrapped else -1
            wrapper, count = None if calls else wrapper, count + len(calls)
            yield from (TextCall(call, found.start(), position, wrapped) for call in calls)
        else:
            problem = "the reply holds too much JSON to search for calls"
            yield TextCall(SentCall(None, "unnamed", self._window(position), problem), position, position, True)
        if wrapper and (not count or prose_in(self._text[wrapper.end() :])):
            yield self._unreadable(wrapper, len(self._text))

    def _unreadable(self, wrapper: re.Match[str], end: int) -> TextCall:
        body = self._text[wrapper.start() : end]
        name = next((name for name in self._schemas if name in body), "unnamed")
        return TextCall(SentCall(None, name, body, "the call could not be read"), wrapper.start(), end, True)

    def _read(self, found: re.Match[str], wrapped: bool) -> tuple[list[SentCall], int]:
        """Return the calls that begin at a match, and where they end."""
        if found.lastgroup == "json":
            return self._json(found.start(), wrapped)
        if found.lastgroup == "python":
            return self._python(found)
        name = [group for group in found.groups() if group][-1]
        arguments, end = self._arguments(name, found.end())
        whole = self._calls_in(read_arguments(arguments)[0], certain=False)
        if isinstance(arguments, str) and whole and all(call.name in self._schemas for call in whole):
            return [], end - len(arguments)  # the name only announces a whole call, which is read next
        closing = re.compile(rf"\s*+</{re.escape(name)}>").match(self._text, end)
        return [SentCall(None, name, arguments)], closing.end() if closing else end

    def _json(self, start: int, wrapped: bool) -> tuple[list[SentCall], int]:
        value, end = self._decode(start)
        if isinstance(value, dict):
            calls = self._calls_in(value, wrapped or self._expected)
            return calls or ([SentCall(None, None, value)] if self._fits_a_tool(value) else []), end
        body = self._text[start:end]
        named = _NAMED_IN_JSON.search(body)
        if wrapped or self._expected or (named and (named[1] in self._schemas or _HAS_ARGUMENTS.search(body))):
            return [SentCall(None, (named and named[1]) or "unnamed", body, "the arguments are not valid JSON")], end
        return [], start + 1

    def _calls_in(self, value: object, certain: bool, depth: int = 0) -> list[SentCall]:
        if isinstance(value, list) and depth < 6:
            return [call for item in value for call in self._calls_in(item, certain, depth + 1)]
        if not isinstance(value, dict) or depth >= 6:
            return []
        if name_key := next((key for key in _NAME_KEYS if value.get(key) and isinstance(value[key], str)), None):
            name = value[name_key]
            key = next((key for key in _ARGUMENT_KEYS if key in value), None)
            if key and (certain or " " not in name.strip()):  # a name of several words is a thing's, not a tool's
                return [SentCall(None, name, value[key])]
            if name in self._schemas or (certain and name_key in ("tool", "name")):
                beside = {key: item for key, item in value.items() if key != name_key and key not in _ASIDES}
                return [SentCall(None, name, beside)]
        for key in filter(_ENVELOPE.fullmatch, value):
            if calls := self._calls_in(value[key], certain, depth + 1):
                return calls
        keyed = [key for key in value if key in self._schemas and isinstance(value[key], dict)]
        return [SentCall(None, key, value[key]) for key in keyed]

    def _fits_a_tool(self, value: Mapping[str, Any]) -> bool:
        return any(
            {*schema.get("required", ())} <= {*value} <= {*schema.get("properties", ())}
            for schema in self._schemas.values()
        )

    def _arguments(self, name: str, start: int) -> tuple[object, int]:
        """Return the arguments that follow a call's name, as tags or as JSON, and where they end."""
        window, arguments, end = self._window(start), {}, 0
        while parameter := _PARAMETER.match(window, end):
            key, raw = (group for group in parameter.groups() if group is not None)
            arguments[key], end = self._typed(name, key, raw.strip()), parameter.end()
        if not arguments:
            filler = _BEFORE_ARGUMENTS.match(window)
            if filler and window.startswith("{", brace := filler.end()):
                _, end = self._decode(start + brace)
                return self._text[start + brace : end], end
        if _END_OF_CALL.match(window, end) and (window[end:].strip() or not arguments):
            return arguments, start + end
        end = self._next_markup(start)
        return self._text[start:end], end

    def _typed(self, name: str, key: str, raw: str) -> object:
        """Tags give every value as text, so the tool's schema says which of them are to stay so."""
        if self._schemas.get(name, {}).get("properties", {}).get(key, {}).get("type") != "string":
            with contextlib.suppress(ValueError, RecursionError):
                return json.loads(raw, parse_constant=str)
        return raw

    def _python(self, found: re.Match[str]) -> tuple[list[SentCall], int]:
        """Read `tool(key=value)`. Nothing is evaluated but literals."""
        source, name = self._window(found.start())[:5_000], found[0]
        before = self._text[max(0, found.start() - 200) : found.start()].rpartition("\n")[2]
        aside = re.match(r"\([A-Za-z ]*\)", source[len(name) :])
        if aside and not before.rstrip().endswith((",", "[", ".", ">", "(")):
            sentence = before + source[len(name) + aside.end() :].partition("\n")[0]
            if prose_in(sentence):  # which only mentions the tool
                return [], found.end()
        written = source.partition("\n")[0]
        for bracket in list(re.finditer(r"\)", source))[:20]:
            try:
                call = ast.parse(source[: bracket.end()], mode="eval").body
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
            end = found.start() + bracket.end()
            if not isinstance(call, ast.Call):
                break
            written = source[: bracket.end()]
            with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError):
                arguments = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
                for argument in call.args:
                    arguments |= ast.literal_eval(argument)
                return [SentCall(None, name, json.dumps(arguments, default=str))], end
            break
        return [SentCall(None, name, written, "the call could not be read")], found.start() + len(written)

    def _decode(self, start: int) -> tuple[object, int]:
        """Return the JSON value at `start` and its end; or None, and the start of the next call's markup."""
        try:
            value, length = _DECODER.raw_decode(self._window(start))
        except (ValueError, RecursionError):
            return None, self._next_markup(start)
        return value, start + length

    def _next_markup(self, start: int) -> int:
        if self._markup_at < start:  # the search only moves on, so no stretch of text is scanned twice
            found = _NEXT_MARKUP.search(self._text, start)
            self._markup_at = found.start() if found else len(self._text)
        return min(self._markup_at, start + _WINDOW)

    def _window(self, start: int) -> str:
        return self._text[start : start + _WINDOW]
