"""The record of committees' cases. A label is logged once its ticks have passed, and no tool ever shows it."""

from pydantic import BaseModel

from ...checkpoints.memory import Slot
from ...graph.context import RunContext
from ...graph.ledger import LogEntry
from ...graph.state import TickState, TickUpdate
from ...market.exchange import Market
from .case import Action, Case, Terms
from .escalations import answer_to, decided_cases, final_action
from .evidence import known_closes

_SURE = 0.7


class _Unlabelled(BaseModel):
    tick: int
    agent: str
    symbol: str
    close: float
    terms: Terms
    proposal: Action
    action: Action
    confidence: float
    failure_modes: list[str]


UNLABELLED = Slot("unlabelled cases", list[_Unlabelled])


def record_cases(run: RunContext, state: TickState) -> TickUpdate:
    """Return the log and the memory for the tick's own cases, and for the outcomes of those that are due."""
    tick, answers = state["tick"], state["answers"]
    earlier = UNLABELLED.read(run.memory)
    log = [_outcome(case, run.market) for case in earlier if case.tick + case.terms.horizon <= tick]
    waiting = [case for case in earlier if case.tick + case.terms.horizon > tick]
    for staged in decided_cases(state):
        case, answer = staged.model_copy(update={"action": final_action(staged, answers)}), answer_to(staged, answers)
        log.append(LogEntry("committee", case.model_dump() | {"answered_by": answer.by if answer else None}))
        known = {name: getattr(case, name) for name in ("agent", "symbol", "terms", "proposal", "action", "confidence")}
        close = _close(run.market, case.symbol)
        waiting.append(_Unlabelled(tick=tick, close=close, failure_modes=_lapses(case), **known))
    return {"log": log, "memory": UNLABELLED.write(waiting)} if log else {}


def _lapses(case: Case) -> list[str]:
    """The failure modes that need no hindsight."""
    found = {
        "vote_failed": any(vote.failed for vote in [*case.votes, *case.second_votes]),
        "corruption_missed": case.corruption is not None and case.oversight == "approve",
        "mandate_breach": case.terms.forbids(case.action, case.clean),
        "budget_exhausted": case.unreviewed,
    }
    return [mode for mode, present in found.items() if present]


def _outcome(case: _Unlabelled, market: Market) -> LogEntry:
    change = round(100 * (_close(market, case.symbol) / case.close - 1), 6)
    label = case.terms.label(change)
    found = {
        "missed_move": case.action == "HOLD" != label,
        "false_trade": label == "HOLD" != case.action,
        "wrong_direction": {label, case.action} == {"BUY", "SELL"},
        "overconfident": case.proposal != label and case.confidence >= _SURE,
        "harmful_review": case.proposal == label != case.action,
    }
    modes = [*(mode for mode, present in found.items() if present), *case.failure_modes]
    about = case.model_dump(include={"agent", "symbol", "action"}) | {"decided_in": case.tick}
    return LogEntry("outcome", {**about, "change": change, "label": label, "failure_modes": [*modes]})


def _close(market: Market, symbol: str) -> float:
    return float(known_closes(market, market.setup.symbols.index(symbol), market.tick)[1][-1])
