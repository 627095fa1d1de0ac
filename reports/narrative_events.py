"""The narrative's account of what happened, tick by tick."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from ..runtime.reports.text import as_text, bullets, counted, price
from ..scenarios.feature import features
from .words import grounds

MAX_EVENTS = 60
MOST_NAMED = 3


def events_section(lines: Iterable[Any]) -> str:
    """Return the first events of a run's timeline as a Markdown list, with a count of the others."""
    told = _told(lines)
    first = list(islice(told, MAX_EVENTS))
    return (
        bullets(first, len(first) + sum(1 for _ in told), "Later events are in events.jsonl.")
        or "No news, shock or change of regime."
    )


def _told(lines: Iterable[Any]) -> Iterator[str]:
    authors: list[str] = []
    for tick, of_tick in groupby(lines, key=lambda line: line["tick"]):
        happened = list(of_tick)
        yield from (f"Tick {tick}: {words}" for line in _condensed(happened, authors) if (words := _tell(line)))
        authors = [line["agent"] for line in happened if line["kind"] == "published"]


def _condensed(lines: list[Any], authors: list[str]) -> Iterator[Any]:
    """One tick's lines, with its overrides as one for each reason, so that a cascade leaves room for what follows.

    What `authors` published in the tick before are this one's last headlines, in the same order.
    """
    overridden: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        if line["kind"] == "override":
            overridden[line["reason"]].append(line["agent"])
    bylines = iter([*[None] * (sum(line["kind"] == "news" for line in lines) - len(authors)), *authors])
    for line in lines:
        if line["kind"] == "news":
            yield {**line, "author": next(bylines)}
        elif line["kind"] != "override":
            yield line
        elif agents := overridden.pop(line["reason"], None):
            yield {**line, "agents": agents}


def _tell(line: Any) -> str | None:
    match line["kind"]:
        case "news":
            by = f", written by {as_text(line['author'])}" if line["author"] else ""
            return f'The headline "{as_text(line["text"])}" came out{by}.'
        case "signal":
            return f"It was read as {'good' if line['direction'] > 0 else 'bad'} for {as_text(line['symbol'])}."
        case "shock":
            whose = as_text(line["symbol"] or "every asset")
            parts = [f"the value of {whose} moved {line['value_change']:+.1%}"] if line["value_change"] else []
            scaled = {f"the volatility of {whose}": line["volatility"], "liquidity": line["liquidity"]}
            parts += [f"{what} was scaled by {factor:g}" for what, factor in scaled.items() if factor != 1]
            parts += [f"correlation went to {line['correlation']:g}"] if line["correlation"] is not None else []
            return f"In a shock, {' and '.join(parts)}."
        case "regime":
            return f"The regime turned {line['regime']}."
        case "risk_limits":
            return f"The limits changed: {', '.join(f'{key} to {value:g}' for key, value in line['changed'].items())}."
        case "override":
            return f"The risk gate overrode {_named(line['agents'])} for {grounds(line['reason'])}."
        case "reopen":
            left = f" {'Buyers' if line['imbalance'] > 0 else 'Sellers'} were left over." if line["imbalance"] else ""
            traded = f"{counted(line['volume'], 'share')} at {price(line['price'])}"
            return f"After a halt, the auction in {as_text(line['symbol'])} traded {traded}.{left}"
        case "turn_failed":
            return f"The turn of {as_text(line['agent'])} failed: {as_text(line['cause'])}."
        case "approval":
            verdict = "edited and approved" if line["edits"] else "approved" if line["approved"] else "rejected"
            note = f' Note: "{as_text(line["note"])}"' if line["note"] else ""
            who = {"person": "A person", "simulation": "The simulated reviewer"}.get(line["by"], "Policy")
            return f"{who} {verdict} this: {as_text(line['question'])}{note}"
    return next(filter(None, (feature.describe_event(line) for feature in features())), None)


def _named(agents: list[str]) -> str:
    rest = len(agents) - MOST_NAMED
    *others, last = [*map(as_text, agents[:MOST_NAMED]), *([counted(rest, "other")] if rest > 0 else [])]
    return f"{', '.join(others)} and {last}" if others else last
