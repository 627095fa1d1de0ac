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

from ..runtime.approvals import Decision
from ..runtime.reports.cuts import clipped, cut
from ..runtime.reports.summary import ModelUsage, RunSummary, dollars
from ..runtime.reports.text import counted, price

NONE = "–"  # noqa: RUF001
MINUS = "−"  # noqa: RUF001
MAX_COLUMNS = 12

_MARKDOWN = MarkdownIt("zero").enable(["heading", "list", "blockquote", "table", "escape", "entity"])


class Grid(NamedTuple):
    """Records as a table. Each row is its name, if it has one, and its cells."""

    columns: list[str]
    rows: list[tuple[str | None, list[Any]]]


def count(number: int | None) -> str:
    """Return a whole number with separators, or "unknown"."""
    return "unknown" if number is None else f"{number:,}"


def signed(amount: float) -> str:
    """Return an amount with its sign and two decimals."""
    return f"{amount:+,.2f}".replace("-", MINUS) if round(amount, 2) else "0.00"


def figure(number: float | None, places: int = 1) -> str:
    """Return a number with so many decimals, or a dash for None."""
    return NONE if number is None else f"{number:z,.{places}f}".replace("-", MINUS)


def change(fraction: float) -> str:
    """Return a fraction as a percentage with its sign."""
    return f"{signed(100 * fraction)}%"


def percent(fraction: float | None, places: int = 1) -> str:
    """Return a percentage. Only none and all are 0% and 100%, so one bad turn in a million is not rounded away."""
    if fraction is None:
        return NONE
    if fraction in (0, 1):
        return f"{fraction:.0%}"
    least = 10 ** -(places + 2)
    if 0 < fraction < least or 1 - least < fraction < 1:
        return f"<{least:.{places}%}" if fraction < least else f">{1 - least:.{places}%}"
    return f"{fraction:.{places}%}"


def duration(seconds: float | None) -> str:
    """Return a time in seconds or milliseconds, or a dash for None."""
    if seconds is None:
        return NONE
    if 0 <= seconds < 1e-4:
        return "<0.1 ms"
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def when(moment: float) -> str:
    """Return a timestamp as local time, or a dash if it is not known."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment)) if moment else NONE


def origin(run: RunSummary) -> str:
    """Return a run's scenario and seed, as a few words."""
    return ", ".join(filter(None, [run.scenario, None if run.seed is None else f"seed {run.seed}"]))


def verdict(decision: Decision) -> str:
    """Return an answer in a few words."""
    return "edited and approved" if decision.edits else "approved" if decision.approved else "rejected"


def measure(number: float) -> str:
    """Return one of a workflow's measures: whole numbers in full, and others to at least four digits."""
    if number == int(number) and abs(number) < 1e15:
        return f"{int(number):,}".replace("-", MINUS)
    return (f"{number:,.2f}" if 100 <= abs(number) < 1e15 else f"{number:.4g}").replace("-", MINUS)


def basis(name: str) -> str:
    """Return who earned a score, in a few words."""
    short = {
        "construction": "rules, by construction",
        "script": "scripted, not a model",
        "decide": "decide mode, by construction",
        "mixed": "partly by construction",
    }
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


def grouped(steps: list[tuple[str, str]]) -> list[tuple[str, str, int]]:
    """Return a trajectory's tools and outcomes, with each repeat counted and not listed."""
    return [(tool, outcome, len(list(same))) for (tool, outcome), same in groupby(steps)]


def command(verb: str, run: RunSummary) -> str:
    """Return a `tickgraph` command for a run, quoted for a shell."""
    folder = Path(run.run)
    folder = folder.relative_to(Path.cwd()) if Path.cwd() in folder.parents else folder
    return shlex.join(["tickgraph", verb, f"./{folder}" if str(folder).startswith("-") else str(folder)])


def words(name: object) -> str:
    """Return a name with spaces for its underscores."""
    return str(name).replace("_", " ")


def sign(number: float) -> str:
    """Return the CSS class that colours a gain or a loss."""
    return "up" if number > 0 else "down" if number < 0 else ""


def scalar(value: object) -> str:
    """Return a recorded value as text, unrounded."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return counted(len(value), "byte")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,}"
    return NONE if value is None else json.dumps(value, ensure_ascii=False)


def pretty(value: object) -> str:
    """Return a value as indented JSON."""
    return json.dumps(value, ensure_ascii=False, indent=2)


def grid(value: object) -> Grid | None:
    """Return records with the same fields, in a list or by name, as a table. Return None for any other value."""
    named = list(value.items()) if isinstance(value, Mapping) else []
    named += [(None, item) for item in value] if isinstance(value, list) else []
    if not named or not all(isinstance(row, Mapping) and row.keys() == named[0][1].keys() for _, row in named):
        return None
    columns = list(named[0][1])
    if not 0 < len(columns) <= MAX_COLUMNS:
        return None
    return Grid(columns, [(name, [row[column] for column in columns]) for name, row in named])


def markdown(text: str) -> Markup:
    """Return HTML with headings, lists, quotes and tables only: no tag, link or image of the text's own."""
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h3"
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrs["class"] = "number"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


_ALL: list[Callable[..., object]] = [
    *(basis, change, clipped, command, cost, count, counted, cut, dollars, duration, figure, grid, markdown),
    *(measure, origin, percent, pretty, price, grouped, scalar, sign, signed, verdict, when, why_unknown, words),
]
FILTERS = {function.__name__: function for function in _ALL}
