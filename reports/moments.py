"""What happened when: events, approvals and incidents on one time axis. A kind not named here is shown as it is."""

import json
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..checkpoints.runfile import RunFile
from ..runtime.approvals import Approvals, Decision, Question
from ..runtime.reports.progress import has_ledger, standing
from ..runtime.reports.summary import FINISHED, price
from ..runtime.reports.text import counted, grounds
from .alerts import evidence_in_words

_LANES = {
    "News": ("news", "signal", "signal_dropped", "published"),
    "Shock": ("shock",),
    "Regime": ("regime",),
    "Risk": ("rejected", "resized", "override", "risk_limits"),
    "Halt": ("halt", "reopen"),
    "Failure": ("turn_failed",),
    "Committee": ("committee", "outcome"),
    "Log": ("note",),
}
_LANE_OF = {kind: lane for lane, kinds in _LANES.items() for kind in kinds}


class Moment(NamedTuple):
    tick: int
    lane: str
    text: str
    agent: str | None = None
    more: int = 0
    """Others of its kind that it stands for."""


def overview(file: RunFile, stride: int) -> list[Moment]:
    """The first of each kind in every `stride` ticks, without what agents wrote in their own logs."""
    events = _events(
        file,
        """select min(tick), kind, data, count(*) - 1 from events where kind != 'note'
        group by tick / ?, kind order by 1, number""",
        [stride],
    )
    incidents = file.rows(
        f"select min(tick), kind, point, detail, count(*) - 1 from {_upsets(file)} group by tick / ?, kind order by id",
        [stride],
    )
    answers = merged(_answers(file, 0, sys.maxsize), stride)
    found = [*answers, *(_event(*row) for row in events), *(_incident(*row) for row in incidents)]
    return sorted(found, key=lambda moment: moment.tick)


def merged(moments: Iterable[Moment], stride: int) -> list[Moment]:
    """Keep the first of the moments in every `stride` ticks, and count the others in its `more`."""
    kept: dict[int, Moment] = {}
    for moment in moments:
        first = kept.get(moment.tick // stride)
        kept[moment.tick // stride] = first._replace(more=first.more + 1 + moment.more) if first else moment
    return sorted(kept.values(), key=lambda moment: moment.tick)


def of_tick(file: RunFile, tick: int) -> list[Moment]:
    events = _events(file, "select tick, kind, data from events where tick = ? order by kind = 'note', number", [tick])
    incidents = file.rows(f"select tick, kind, point, detail from {_upsets(file)} where tick = ? order by id", [tick])
    return [*_answers(file, tick, tick), *(_incident(*row) for row in incidents), *(_event(*row) for row in events)]


def regimes(file: RunFile) -> list[tuple[int, str]]:
    """Each change of regime, as its tick and the new one's name."""
    return file.rows("select tick, json_extract(data, '$.regime') from events where kind = 'regime' order by tick")


def verdict(decision: Decision) -> str:
    return "edited and approved" if decision.edits else "approved" if decision.approved else "rejected"


def _events(file: RunFile, query: str, parameters: list[int]) -> list[Any]:
    return file.rows(query, parameters) if has_ledger(file) else []


def _answers(file: RunFile, first: int, last: int) -> list[Moment]:
    return [
        Moment(asked.tick, "Approval", _answer_in_words(asked, answer))
        for asked, answer in Approvals(file).decided()
        if first <= asked.tick <= last
    ]


def _answer_in_words(asked: Question, answer: Decision) -> str:
    edits = f" Changed: {_listed(answer.edits)}." if answer.edits else ""
    note = f" Note: “{answer.note}”" if answer.note else ""
    return f"{verdict(answer).capitalize()} by {answer.by}: {asked.summary}{edits}{note}"


def _upsets(file: RunFile) -> str:
    """Incidents, but for resumes after an approval, which mend nothing. One after the last tick is shown at that."""
    last = standing(file).ticks if file.fact("state") in FINISHED else sys.maxsize
    return f"(select id, min(tick, {last}) as tick, kind, point, detail from incidents where detail != 'after pause')"


def _incident(tick: int, kind: str, point: str, detail: str, more: int = 0) -> Moment:
    return Moment(tick, "Fault" if kind == "fault" else "Recovery", f"{_title(kind)} at {point}: {detail}", None, more)


def _event(tick: int, kind: str, stored: str, more: int = 0) -> Moment:
    data = json.loads(stored)
    agent = data.get("agent")
    return Moment(
        tick, _LANE_OF.get(kind, _title(kind)), _words(kind, data), agent if isinstance(agent, str) else None, more
    )


def _words(kind: str, data: dict[str, Any]) -> str:
    match kind, data:
        case "news" | "note", {"text": text}:
            return f"“{text}”"
        case "published", {"text": text}:
            return f"Published “{text}”"
        case "message", {"to": to, "type": kind_of, "text": text}:
            return f"To {to} ({kind_of}): “{text}”"
        case "signal", {"symbol": symbol, "direction": direction}:
            return f"Read as {'good' if direction > 0 else 'bad'} for {symbol}"
        case "shock", {"symbol": symbol, "value_change": change}:
            parts = [f"value {change:+.1%}"] if change else []
            parts += [f"{key} ×{data[key]:g}" for key in ("volatility", "liquidity") if data[key] != 1]  # noqa: RUF001
            parts += [] if data["correlation"] is None else [f"correlation {data['correlation']:g}"]
            return f"{symbol or 'Every asset'}: {', '.join(parts)}"
        case "regime", {"regime": regime}:
            return f"Turned {regime}"
        case "rejected" | "resized", {"reason": reason, "orders": orders}:
            return f"{counted(orders, 'order')} {kind} for {grounds(reason)}"
        case "override", {"reason": reason}:
            return f"Account overridden for {grounds(reason)}"
        case "risk_limits", {"changed": changed}:
            return f"Limits changed: {_listed(changed)}"
        case "committee", {"votes": votes, "oversight": oversight, "action": action, "symbol": symbol}:
            cast = ", ".join(vote["action"] for vote in votes)
            return f"Voted {cast}; the overseer chose to {oversight}: {action} {symbol}"
        case "outcome", {"decided_in": tick, "action": action, "label": label, "change": change}:
            return f"Tick {tick} chose {action}; after a move of {change:+.2f}%, {label} was right"
        case "halt", {"symbol": symbol, "price": at, "low": low, "high": high, "auction_tick": until}:
            return f"{symbol} halted until tick {until:,}: {price(at)} is outside {price(low)} to {price(high)}"
        case "reopen", {"symbol": symbol, "price": at, "volume": volume}:
            return f"{symbol} reopened at {price(at)}, with {counted(volume, 'share')} in the auction"
        case "alert", {"scheme": scheme, "symbol": symbol, "evidence": evidence}:
            return f"Accused of {scheme.replace('_', ' ')} in {symbol}: {evidence_in_words(evidence)}"
        case "contained", {"scheme": scheme, "symbol": symbol}:
            return f"Contained for {scheme.replace('_', ' ')} in {symbol}"
        case "turn_failed", {"cause": cause}:
            return f"Turn failed: {cause}"
    return f"{_title(kind)}: {_listed({key: value for key, value in data.items() if key != 'agent'})}"


def _listed(data: dict[str, Any]) -> str:
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in data.items() if value is not None)


def _title(kind: str) -> str:
    return kind.replace("_", " ").capitalize()
