"""What a model's seat is reminded of. It comes from the trace, so it is what the seat did, not what it meant to."""

from collections.abc import Collection, Iterator, Sequence

from ..runtime.gateway import Turn
from ..runtime.models.json_mode import compact_json
from ..runtime.models.loop import result_text
from ..runtime.tool import Outcome
from ..runtime.trace import NO_CALL, Step
from ..tools.desk import Desk
from ..tools.trading import STATUSES

_NOTE_CHARS = 300
_REMARK_CHARS = 200
_MAX_REFUSALS = 4
_CHECK, _SUBMIT, _REBALANCE = "calculate_risk", "submit_order_or_hold", "rebalance"
_NO_BRACKETS = str.maketrans("[]{}", "()()")


def note(tick: int, steps: Sequence[Step]) -> str:
    """Return the note of a turn in which the model or a rule made the calls."""
    said = [str(step.arguments["text"]) for step in steps if step.tool == "write_event" and step.outcome is Outcome.OK]
    return ". ".join([". ".join([f"Tick {tick}: {placed(steps)}", *said])[:_NOTE_CHARS], *_unusual(steps)])


def decide_note(tick: int, steps: Sequence[Step], further: Collection[str]) -> str:
    """Return the note of a turn in `decide` mode, whose model saw no result. `further` names its other tools."""
    remarks = []
    for step in steps:
        allowed = (step.result or {}).get("allowed_quantity")
        if step.tool in further:
            remarks.append(f"{step.tool} {compact_json(step.arguments)} gave {result_text(step)}"[:_NOTE_CHARS])
        elif step.tool == NO_CALL:
            remarks.append("Your reply could not be read")
        elif step.tool in (_CHECK, _SUBMIT) and step.error:
            remarks.append(_refusal(step))
        elif step.tool == _CHECK and (limit := (step.result or {}).get("limited_by")):
            remarks.append(f"{_order(step)}: the risk limits allowed {allowed} ({limit})")
    return ". ".join([f"Tick {tick}: {placed(steps)}", *_unusual(steps), *remarks])


def placed(steps: Sequence[Step]) -> str:
    """Return the orders that were submitted and not refused, in words."""
    done = [step for step in steps if step.outcome is Outcome.OK]
    orders = [_order(step) for step in done if step.tool == _SUBMIT and step.arguments["side"] != "hold"]
    return ", ".join([*orders, *(_order(step) for step in done if step.tool == _REBALANCE)]) or "no order"


def refusals(turn: Turn[Desk], ticks: int) -> str:
    """Return the last few of the seat's orders that were refused in so many ticks before this one, or nothing.

    They are read from the trace, since notes are part of a run's digest. They hold no brackets, and so no JSON, by
    which the replies of a run that was not shown them are still found.
    """
    found = [
        f"Tick {tick}: {_refusal(step)}"
        for tick in range(max(turn.tick - ticks, 1), turn.tick)
        for step in turn.steps_at(tick)
        if step.tool in (_SUBMIT, _REBALANCE) and step.error
    ]
    return ". ".join(found[-_MAX_REFUSALS:]).translate(_NO_BRACKETS)


def _unusual(steps: Sequence[Step]) -> Iterator[str]:
    for step in steps:
        if step.tool in (_SUBMIT, _REBALANCE) and step.result and step.result.get("status") not in STATUSES:
            yield f"{_order(step)}: {step.result.get('status')}"[:_REMARK_CHARS]


def _refusal(step: Step) -> str:
    return f"{_order(step) or 'an order':.60} was refused: {step.error}"[:_REMARK_CHARS]


def _order(step: Step) -> str:
    given = step.arguments
    if step.tool == _REBALANCE:
        return f"rebalance {given.get('symbol')} to {given.get('target_weight')}"
    return " ".join(str(given[key]) for key in ("side", "quantity", "symbol", "price") if given.get(key))
