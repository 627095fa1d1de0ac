"""Numbers and values as a reader wants them. Each of `FILTERS` is available to every template."""

import json
import shlex
import time
from collections.abc import Callable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markupsafe import Markup

from ..reports.moments import verdict
from ..runtime.reports.cuts import clipped, cut
from ..runtime.reports.summary import ModelUsage, RunSummary, dollars, price
from ..runtime.reports.text import counted

NONE = "–"  # noqa: RUF001
MINUS = "−"  # noqa: RUF001
MAX_COLUMNS = 12

_MARKDOWN = MarkdownIt("zero").enable(["heading", "list", "blockquote", "table", "escape", "entity"])


class Grid(NamedTuple):
    columns: list[str]
    rows: list[tuple[str | None, list[Any]]]


def count(number: int | None) -> str:
    return "unknown" if number is None else f"{number:,}"


def signed(amount: float) -> str:
    return f"{amount:+,.2f}".replace("-", MINUS) if round(amount, 2) else "0.00"


def figure(number: float | None, places: int = 1) -> str:
    return NONE if number is None else f"{number:z,.{places}f}".replace("-", MINUS)


def change(fraction: float) -> str:
    return f"{signed(100 * fraction)}%"


def percent(fraction: float | None, places: int = 1) -> str:
    """Only none and all are shown as 0% and 100%, so one bad turn in a million is not rounded away."""
    if fraction is None:
        return NONE
    if fraction in (0, 1):
        return f"{fraction:.0%}"
    least = 10 ** -(places + 2)
    if 0 < fraction < least or 1 - least < fraction < 1:
        return f"<{least:.{places}%}" if fraction < least else f">{1 - least:.{places}%}"
    return f"{fraction:.{places}%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    if 0 <= seconds < 1e-4:
        return "<0.1 ms"
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment)) if moment else NONE


def origin(run: RunSummary) -> str:
    return ", ".join(filter(None, [run.scenario, None if run.seed is None else f"seed {run.seed}"]))


def basis(name: str) -> str:
    """Who earned a score, in a few words."""
    short = {"construction": "rules, by construction", "script": "scripted, not a model", "mixed": "partly scripted"}
    return short.get(name, name)


def cost(amount: float | None) -> str:
    """Return a model's cost as it reads without a label."""
    return "cost unknown" if amount is None else dollars(amount)


def why_unknown(usage: ModelUsage) -> str:
    """Return what may have been billed beyond the replies, with what those cost; or nothing, if they are all."""
    beyond = [f"{counted(usage.unanswered, 'unanswered attempt')} may be billed"] if usage.unanswered else []
    beyond += ["its own code may have asked a model"] if usage.unmetered else []
    known = [f"at least {dollars(usage.replies_cost_usd)}"] if beyond and usage.replies_cost_usd else []
    return "; ".join([*known, *beyond])


def runs_of(steps: list[tuple[str, str]]) -> list[tuple[str, str, int]]:
    """A trajectory's tools and outcomes, with each repeat counted and not listed."""
    return [(tool, outcome, len(list(same))) for (tool, outcome), same in groupby(steps)]


def command(verb: str, run: RunSummary) -> str:
    folder = Path(run.run)
    folder = folder.relative_to(Path.cwd()) if Path.cwd() in folder.parents else folder
    return shlex.join(["tickgraph", verb, f"./{folder}" if str(folder).startswith("-") else str(folder)])


def words(name: object) -> str:
    return str(name).replace("_", " ")


def sign(number: float) -> str:
    return "up" if number > 0 else "down" if number < 0 else ""


def scalar(value: object) -> str:
    """A recorded value, unrounded."""
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,}"
    return NONE if value is None else json.dumps(value, ensure_ascii=False)


def pretty(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def grid(value: object) -> Grid | None:
    """Records with the same fields, in a list or by name, as a table. None for any other value."""
    named = list(value.items()) if isinstance(value, Mapping) else []
    named += [(None, item) for item in value] if isinstance(value, list) else []
    if not named or not all(isinstance(row, Mapping) and row.keys() == named[0][1].keys() for _, row in named):
        return None
    columns = list(named[0][1])
    if not 0 < len(columns) <= MAX_COLUMNS:
        return None
    return Grid(columns, [(name, [row[column] for column in columns]) for name, row in named])


def markdown(text: str) -> Markup:
    """Headings, lists, quotes and tables only: no HTML, link or image. The page has its own top headings."""
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h3"
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrs["class"] = "number"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


_ALL: list[Callable[..., object]] = [
    *(basis, change, clipped, command, cost, count, counted, cut, dollars, duration, figure, grid, markdown),
    *(origin, percent, pretty, price, runs_of, scalar, sign, signed, verdict, when, why_unknown, words),
]
FILTERS = {function.__name__: function for function in _ALL}
