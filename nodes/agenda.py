"""What the scenario has in store for a tick, given the answers so far."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ..checkpoints.memory import Slot
from ..graph.context import RunContext
from ..graph.ledger import LogEntry
from ..graph.state import TickUpdate
from ..market.risk import Limits
from ..market.values import Shock
from ..runtime.approvals import Decision, Question
from ..scenarios.events import Event
from ..tools.publishing import PUBLISHED
from .questions import about_event, about_file, about_history, about_runaway, edited


@dataclass
class Carried:
    """What earlier ticks' events and answers mean for later ones."""

    headlines: list[tuple[int, str]] = field(default_factory=list)
    rejected_files: list[int] = field(default_factory=list)
    runaway_approved: int = 0


CARRIED = Slot("agenda", Carried)


def plan(run: RunContext, tick: int, answers: dict[str, Decision]) -> TickUpdate:
    """Return the next open question or, once there is none, the tick's shocks, limits and headlines."""
    carried = CARRIED.read(run.memory)
    if question := _runaway(run, tick, carried):
        if question.key not in answers:
            return {"question": question}
        if not answers[question.key].approved:
            return {"question": None, "stopped": True}
        carried.runaway_approved = tick

    for asset, history in run.scenario.histories.items():
        if tick == 1 and history.approval:
            question = about_history(tick, asset, run.scenario.symbols[asset], history)
            if question.key not in answers:
                return {"question": question}
            if not answers[question.key].approved:
                return {"question": None, "stopped": True}

    for source, file in enumerate(run.scenario.event_files):
        if tick == 1 and file.approval:
            question = about_file(tick, source, file)
            if question.key not in answers:
                return {"question": question}
            if not answers[question.key].approved:
                carried.rejected_files.append(source)

    events = []
    for path, event, origin in run.calendar.get(tick, []):
        if origin in carried.rejected_files:
            continue
        if not event.needs_approval:
            events.append(event)
        elif (question := about_event(tick, path, event)).key not in answers:
            return {"question": question}
        elif answers[question.key].approved:
            events.append(edited(event, answers[question.key]))
    return _effects(run, tick, events, carried)


def _runaway(run: RunContext, tick: int, carried: Carried) -> Question | None:
    """A move is measured from no earlier than the last go-ahead, so that one move is asked about once."""
    asks, market = run.scenario.approvals, run.market
    if asks.runaway_move is None:
        return None
    since = max(market.tick - asks.runaway_window, carried.runaway_approved - 1, 0)
    moves = market.marks / market.tape.at(since).close - 1
    asset = int(np.abs(moves).argmax())
    if abs(moves[asset]) < asks.runaway_move:
        return None
    return about_runaway(tick, run.scenario.symbols[asset], float(moves[asset]), market.tick - since)


def _effects(run: RunContext, tick: int, events: list[Event], carried: Carried) -> TickUpdate:
    limits, shocks, log = run.market.limits, [], []

    def set_limits(changes: dict[str, Any]) -> Limits:
        changed = replace(limits, **changes)
        log.append(LogEntry("risk_limits", {"changed": changes, "limits": asdict(changed)}))
        return changed

    if tick in run.changes and run.changes[tick].note("limits"):
        limits = set_limits(run.changes[tick].note("limits"))
    for event in events:
        if event.is_shock:
            asset = None if event.symbol is None else run.scenario.symbols.index(event.symbol)
            effect = event.model_dump(include={"value_change", "volatility", "liquidity", "correlation"})
            shocks.append(Shock(asset, **effect, until=tick + event.duration - 1))
            log.append(LogEntry("shock", {"symbol": event.symbol, **effect, "duration": event.duration}))
        if event.risk:
            limits = set_limits(event.risk.model_dump(exclude_none=True))
        if event.news:
            carried.headlines.append((tick + event.news_delay, event.news))
    headlines = [text for due, text in carried.headlines if due == tick]
    headlines += [headline.text for headline in PUBLISHED.read(run.memory)]
    carried.headlines = [(due, text) for due, text in carried.headlines if due > tick]
    return {
        "question": None,
        "shocks": shocks,
        "limits": limits,
        "liquidity": math.prod((shock.liquidity for shock in run.market.values.shocks + shocks), start=1.0),
        "headlines": headlines,
        "memory": CARRIED.write(carried),
        "log": log,
    }
