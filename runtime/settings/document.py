"""Reads YAML or JSON into plain data, and remembers the line of every key.

A scalar stays the text that was written, and the schema converts it by the type of its field. So YAML 1.1 never
gets to guess that the symbol `NO` is false, or that `0700` is octal.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from ...checkpoints.errors import InputError
from ..text import decode, read_file
from .refusals import KeyPath, place, refusal, shorten

MAX_BYTES = 8_000_000
MAX_DEPTH = 32
MAX_VALUES = 1_000_000
"""Counted with aliases expanded."""
CHARS_PER_VALUE = 100
"""A long text counts as one more value for each so many characters."""

NULLS = ("", "~", "null")
PROSE_KEYS = ("news", "description", "name", "persona", "prompt")

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAGS = {None, "!", *(f"tag:yaml.org,2002:{tag}" for tag in ("str", "int", "float", "bool", "null", "seq", "map"))}
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_ODD_SPACE = re.compile("[\xa0\u2000-\u200b\u202f\u2060\u3000\ufeff]")
_CURLY = "\u2018\u2019\u201c\u201d\u201e"
_JSON_ESCAPE = re.compile(r"(\\ud[89ab]..\\ud[c-f]..)|\\.", re.IGNORECASE)
_COLON = re.compile(r"\s*:")
_HASH_IN_TEXT = re.compile(r" #[^\s#]")

_QUOTE_IT = "Put the whole text in straight double quotes."
_RETYPE_SPACE = "This line has a non-breaking or invisible space; retype it as an ordinary one."
_RETYPE_QUOTES = 'Replace the curly quotes with straight ones (").'
_SPACE_AFTER_COLON = "Write `key: value`, with a space after the colon."
_SYNTAX_FIXES = [
    ("^```", "Remove the ``` lines."),
    (r"(^|\s)(//|/\*)", "Start a comment with #."),
    (r"^ *\t|[:-]\t", "Use spaces, not tabs."),
    (_ODD_SPACE.pattern, _RETYPE_SPACE),
    (f"[{_CURLY}]", _RETYPE_QUOTES),
    (r'".*\\', "Inside double quotes, write a backslash twice, and other characters as themselves."),
    (r"^[ -]*\w+:\S", _SPACE_AFTER_COLON),
    (r"""^[ -]*\w+: +(["']).*\1 *\w""", "Put the whole text in one kind of quotes, and use the other kind inside it."),
    (r"^[ -]*\w+: +([^\s\[{\"'][^#]*:( |$)|[@`%*|>]|\[.*\] +\w)|news: +[^\s\"'][^,}]*: ", _QUOTE_IT),
]


@dataclass(slots=True)
class Node:
    """A value, and the line of its key. The uses of an alias share their children."""

    value: "str | list[Node] | dict[str, Node] | None"
    line: int
    size: int = 1
    depth: int = 0

    def plain(self) -> object:
        """Return the value as lists, dicts, text and None, with nothing shared."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def line_of(self, path: KeyPath) -> int:
        """Return the line of a key, or else of the nearest key around it."""
        part = path[0] if path else None
        if isinstance(self.value, dict) and isinstance(part, str) and part in self.value:
            return self.value[part].line_of(path[1:])
        if isinstance(self.value, list) and isinstance(part, int) and part < len(self.value):
            return self.value[part].line_of(path[1:])
        return self.line


def read_bytes(path: Path, where: str) -> bytes:
    """Return a file's bytes for `parse_bytes`, or raise an `InputError` that begins with `where`."""
    return read_file(path, where, MAX_BYTES)


def parse_bytes(raw: bytes, where: str) -> Node:
    """Return the document in a file's bytes, or raise an `InputError` that begins with `where`."""
    if len(raw) > MAX_BYTES:
        raise refusal(f"{where}: larger than {MAX_BYTES // 10**6} MB. Move events into several event_files.")
    try:
        text, _ = decode(raw, errors="strict")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        found = f"byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()}"
        raise refusal(f"{where}, line {line}: {found}. Save the file as plain text in UTF-8.") from None
    return parse_text(text, where)


def parse_text(text: str, where: str) -> Node:
    """Return the one document in YAML or JSON text, or raise an `InputError` that begins with `where`."""
    text = re.sub("\r\n?|[\u2028\u2029]", "\n", text.lstrip("\ufeff"))
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        found = f"found the control character {control[0]!r}"
        raise refusal(f"{where}, line {line}: {found}. Remove it, or save the file as plain text in UTF-8.")
    text = _json_as_yaml(text)
    try:
        return _Reader(text, where).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, where) from None
    except ValueError:
        raise refusal(f"{where}: an escape in a tag or in quotes stands for no character. Remove it.") from None


def _json_as_yaml(text: str) -> str:
    """JSON is YAML, but for tabs and for emoji written as two escapes."""
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return text
    return _JSON_ESCAPE.sub(lambda m: json.loads(f'"{m[1]}"') if m[1] else m[0], text.replace("\t", " "))


def _syntax_error(error: yaml.MarkedYAMLError, text: str, where: str) -> InputError:
    lines = text.rstrip().split("\n")
    marks = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark] or [0]
    # An open bracket or quote, or a key without its colon, is noticed only some lines later.
    if re.search("quoted|simple key", error.context or ""):
        marks.reverse()
    opened = f" (in the bracket opened on line {marks[-1] + 1})" if "a flow" in (error.context or "") else ""
    # The line above is to blame only if the parser ran on from it.
    ran_on = "not allowed" in (error.problem or "") and marks[0] > 0
    suspects = [marks[0], marks[0] - 1] if ran_on else [marks[0]]
    fixes = ((at, fix) for at in suspects for sign, fix in _SYNTAX_FIXES if re.search(sign, lines[at][:500]))
    at, fix = next(fixes, (marks[0], "Check the indentation, and that brackets and quotes are closed."))
    found = shorten(lines[at].strip(" "), 100)
    return refusal(f"{where}, line {at + 1}: not valid YAML: {error.problem}{opened}. Found `{found}`. {fix}")


class _Reader:
    """Builds nodes from the parser's events. PyYAML's own composer recurses in C with no limit on depth."""

    def __init__(self, text: str, where: str) -> None:
        self._text = text
        self._where = where
        self._events: Iterator[yaml.Event] = yaml.parse(text, Loader=_LOADER)
        self._anchors: dict[str | None, Node] = {}
        self._values = 0

    def document(self) -> Node:
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), ())
                if node.value is not None:
                    if root is not None:
                        raise self._error(event, (), "a second document starts here. Remove the `---`.")
                    root = node
        if root is None:
            raise refusal(f"{self._where}: there is nothing in it. `tickgraph scenarios` has examples to copy.")
        return root

    def _node(self, event: yaml.Event, path: KeyPath, line: int | None = None) -> Node:
        line, before = line or _line(event), self._values
        if isinstance(event, yaml.AliasEvent):
            if (node := self._anchors.get(event.anchor)) is None:
                raise self._error(event, path, f"no anchor &{event.anchor} is complete here. If it is text, quote it.")
            self._count(event, path, node.size, node.depth)
            return Node(node.value, line, node.size, node.depth)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag not in _TAGS:
            raise self._error(event, path, f"the tag {shorten(str(event.tag))} is not read. Remove it, or quote it.")
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, path, 1 + len(event.value) // CHARS_PER_VALUE)
            node = Node(self._scalar(event, path), line, self._values - before)
        else:
            self._count(event, path, 1)
            value = self._mapping(path) if isinstance(event, yaml.MappingStartEvent) else self._list(path)
            children = value.values() if isinstance(value, dict) else value
            node = Node(value, line, self._values - before, 1 + max((child.depth for child in children), default=0))
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _count(self, event: yaml.Event, path: KeyPath, values: int, depth: int = 0) -> None:
        self._values += values
        if len(path) + depth > MAX_DEPTH:
            raise self._error(event, path[:3], f"nested more than {MAX_DEPTH} deep. Check the brackets.")
        if self._values > MAX_VALUES:
            raise self._error(event, path, f"more than {MAX_VALUES:,} values, with aliases expanded. Use fewer.")

    def _list(self, path: KeyPath) -> list[Node]:
        items: list[Node] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._node(event, (*path, len(items))))
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Node]:
        own: dict[str, Node] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, path, "found brackets or an alias where a key belongs. If text, quote it.")
            key = event.value
            self._check_key(event, path, own)
            own[key] = self._node(next(self._events), (*path, key), _line(event))
        if (merge := own.pop("<<", None)) is None:
            return own
        for source in merge.value if isinstance(merge.value, list) else [merge]:
            if not isinstance(source.value, dict):
                raise self._error(merge.line, (*path, "<<"), "only keys can be merged. Write `<<: *anchor`.")
            own.update((key, node) for key, node in source.value.items() if key not in own)
        return own

    def _check_key(self, event: yaml.ScalarEvent, path: KeyPath, earlier: dict[str, Node]) -> None:
        key = event.value
        self._check_typing(event, (*path, key))
        if not _COLON.match(self._text, _end(event)):
            if not earlier or re.match(r"\w+:\S", key):
                raise self._error(event, path, f"found {shorten(key)!r} with no value. {_SPACE_AFTER_COLON}")
            last = next(reversed(earlier))
            if key[:1].isdigit() and re.search(r"^\W*\d+$", str(earlier[last].value)):
                found = shorten(f"{earlier[last].value},{key}")
                problem = f"found {found!r}, which the comma cuts in two. Write numbers like 100000 or 100.50."
            else:
                problem = f"the comma ends this value, leaving {shorten(key)!r} as a key with no value. {_QUOTE_IT}"
            raise self._error(event, (*path, last), problem)
        if key in earlier:
            raise self._error(event, (*path, key), f"duplicate key, also on line {earlier[key].line}. Keep one.")

    def _scalar(self, event: yaml.ScalarEvent, path: KeyPath) -> str | None:
        text = event.value
        if event.style or (event.tag or "").endswith(":str"):
            return text
        self._check_typing(event, path)
        if (" " in text or (path and path[-1] in PROSE_KEYS)) and _HASH_IN_TEXT.match(self._text, _end(event)):
            problem = f"` #` starts a comment, which cuts the text to {shorten(text)!r}. {_QUOTE_IT}"
            raise self._error(event, path, f"{problem} If it is a comment, put two spaces before it.")
        return None if text in NULLS else text

    def _check_typing(self, event: yaml.ScalarEvent, path: KeyPath) -> None:
        """Word processors and web pages swap in characters that YAML takes for part of the text."""
        text = event.value
        if event.style or text.isascii():
            return
        if _ODD_SPACE.search(text[0] + text[-1]) or _ODD_SPACE.match(re.sub(r"^(-|\w+:)", "", text)):
            raise self._error(event, path, f"found {shorten(text)!r}. {_RETYPE_SPACE}")
        if text[0] in _CURLY and text[-1] in _CURLY:
            raise self._error(event, path, f"found {shorten(text)}. {_RETYPE_QUOTES}")

    def _error(self, at: yaml.Event | int, path: KeyPath, problem: str) -> InputError:
        return refusal(f"{place(self._where, at if isinstance(at, int) else _line(at), path)}: {problem}")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _end(event: yaml.Event) -> int:
    return event.end_mark.index if event.end_mark else 0
