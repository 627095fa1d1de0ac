"""How a result shows itself: in one line as its `repr`, and with its details in `print` and in a notebook.

A class says what to show, as text and tables. Only this file cuts, escapes and lays them out.
"""

import html
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from ..settings.refusals import shorten, visible
from .cuts import clipped
from .table import ResultTable
from .text import counted

MAX_LINE_CHARS = 240
MAX_SENTENCE_CHARS = 1_000
MAX_PASSAGE_CHARS = 4_000
MAX_ROWS = 20
MAX_PARTS = 30

_MAX_VALUE_CHARS = 60
_MAX_ITEMS = 4


class Passage(NamedTuple):
    """A text of several lines, such as a prompt. A notebook folds it under its title."""

    title: str
    text: str


Part = str | ResultTable | Passage


class Readable:
    """Something that describes itself briefly. Its words may hold any text from a user or a model."""

    def in_words(self) -> str:
        """Return what it comes to, in one line."""
        raise NotImplementedError

    def in_detail(self) -> Sequence[Part]:
        """Return the sentences, tables and passages that follow that line. Empty ones are left out."""
        return ()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {_line(self.in_words())}>"

    def __str__(self) -> str:
        if not (parts := _shown(self.in_detail())):
            return repr(self)
        return "\n\n".join([_sentence(self.in_words()), *map(_as_text, parts)])

    def _repr_html_(self) -> str:
        title = f"<p><b>{type(self).__name__}</b>: {_escaped(self.in_words())}</p>"
        # Without these classes, Jupyter would typeset whatever stands between two dollar signs.
        body = "".join(map(_as_html, _shown(self.in_detail())))
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}{body}</div>'


class Result(Readable, BaseModel):
    """What a public function returns, or a part of that. By default its words are its fields, each in brief."""

    def in_words(self) -> str:
        hidden = {name for name, field in type(self).model_fields.items() if not field.repr}
        return ", ".join(f"{name}={brief(value)}" for name, value in self if name not in hidden)


def brief(value: object) -> str:
    """Return a value in a few characters. A large collection is only counted."""
    match value:
        case None | bool():
            return str(value)
        case int():
            return f"{value:d}"
        case float():
            return f"{value:.6g}"
        case str():
            return repr(shorten(value, _MAX_VALUE_CHARS))
        case BaseModel():
            return f"<{type(value).__name__}>"
        case Mapping() | list() | tuple() if len(value) > _MAX_ITEMS:
            return f"<{counted(len(value), 'item')}>"
        case Mapping():
            return "{" + ", ".join(f"{brief(key)}: {brief(each)}" for key, each in value.items()) + "}"
        case list() | tuple():
            return f"[{', '.join(map(brief, value))}]"
    return shorten(str(value), _MAX_VALUE_CHARS)


def _shown(parts: Sequence[Part]) -> list[Part]:
    kept = [part for part in parts if (part.rows or part.note if isinstance(part, ResultTable) else part)]
    return kept if len(kept) <= MAX_PARTS else [*kept[:MAX_PARTS], f"And {len(kept) - MAX_PARTS:,} more."]


def _line(text: str) -> str:
    return shorten(visible(text[: MAX_LINE_CHARS + 1]), MAX_LINE_CHARS)


def _sentence(text: str) -> str:
    return visible(clipped(text, MAX_SENTENCE_CHARS))


def _escaped(text: str) -> str:
    return html.escape(_sentence(text))


def _lines(passage: Passage) -> list[str]:
    return [visible(line) for line in clipped(passage.text, MAX_PASSAGE_CHARS).split("\n")]


def _grid(table: ResultTable) -> list[list[str]]:
    return [[_line(cell) for cell in row] for row in (table.headers, *table.rows[:MAX_ROWS]) if table.rows]


def _note(table: ResultTable) -> str:
    more = len(table.rows) - MAX_ROWS
    return f"And {counted(more, 'more row')}. {table.note}".strip() if more > 0 else table.note


def _as_text(part: Part) -> str:
    if isinstance(part, str):
        return _sentence(part)
    if isinstance(part, Passage):  # its lines are indented, so that none can pass for one of ours
        return "\n  ".join([_sentence(part.title), *_lines(part)])
    grid = _grid(part)
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    rows = [
        "  ".join(cell.ljust(widths[i]) if i < part.words else cell.rjust(widths[i]) for i, cell in enumerate(row))
        for row in grid
    ]
    return "\n".join(filter(None, [_sentence(part.title), *map(str.rstrip, rows), _sentence(_note(part))]))


def _as_html(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{_escaped(part)}</p>"
    if isinstance(part, Passage):
        text = '<pre style="white-space: pre-wrap">' + html.escape("\n".join(_lines(part))) + "</pre>"
        return f"<details><summary>{_escaped(part.title)}</summary>{text}</details>"

    def row(tag: str, cells: list[str]) -> str:
        sides = ("left" if i < part.words else "right" for i in range(len(cells)))
        each = zip(sides, map(html.escape, cells), strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align: {side}">{text}</{tag}>' for side, text in each) + "</tr>"

    title = f"<p><b>{_escaped(part.title)}</b></p>" if part.title else ""
    note = f"<p><small>{_escaped(_note(part))}</small></p>" if _note(part) else ""
    if not part.rows:
        return title + note
    headers, *rows = _grid(part)
    body = "".join(row("td", cells) for cells in rows)
    return (
        f'{title}<table style="margin-left: 0"><thead>{row("th", headers)}</thead><tbody>{body}</tbody></table>{note}'
    )
