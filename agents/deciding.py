"""A model's turn in the market in `decide` mode. The model only lists its orders, and the runtime does the rest."""

from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage

from ..runtime.gateway import Turn
from ..runtime.models.chat import Chat
from ..runtime.models.decide import MAX_ENTRIES, ask_once
from ..runtime.models.decision import Decision, Schema, nullable, strict_arguments
from ..runtime.models.json_mode import closed, compact_json
from ..runtime.models.replies import MAX_CALLS_PER_REPLY
from ..runtime.tool import Outcome
from ..tools.desk import Desk
from . import prompts
from .briefs import brief
from .notes import placed
from .trader import Seat

_READS = ("read_market_state", "query_position", "read_news", "read_order_book")


def decide_orders(
    seat: Seat, chat: Chat, instructions: str, opening: Sequence[str], reads_first: Sequence[str]
) -> None:
    """Make the reads, ask the model once, and check and submit each order that it lists, or else a hold.

    `opening` has the lines that precede the reads' results. Raise `TurnFailedError` if the reply cannot be read.
    """
    turn, words = seat.turn, chat.wording.of
    names = [*reads_first, *_READS, *(name for feature in seat.features for name in feature.decide_reads)]
    reads = [turn.call_by_name(name, {}) for name in _granted(turn, names)]
    further = _granted(turn, (name for feature in seat.features for name in feature.decide_calls))
    offered = chat.wording.of_tools(seat.offer([turn.role.granted[name] for name in further], decoys=False))
    tools = {each["function"]["name"]: each["function"] for each in offered}

    system = [instructions, words(prompts.QUOTES if seat.makes_markets else prompts.ORDERS)]
    system += [
        words(prompts.FURTHER).format(tool=name, entry=_outline(tool["parameters"]), does=tool["description"])
        for name, tool in tools.items()
    ]
    messages = [SystemMessage("\n".join(system)), HumanMessage("\n".join([*opening, brief(reads, seat.tick)]))]
    most = min(max(MAX_ENTRIES, 2 * len(seat.symbols)), MAX_CALLS_PER_REPLY)
    lists = {name: (strict_arguments(tool["parameters"]), MAX_ENTRIES) for name, tool in tools.items()}
    answer = ask_once(turn, chat, Decision.of(messages, {"orders": (_order_schema(seat), most), **lists}))

    for name in tools:
        for arguments in answer[name]:
            turn.call_by_name(name, arguments)
    for number, order in enumerate(answer["orders"] or [{"side": "hold"}], 1):
        _place(seat, order, number)
    if "write_event" in turn.role.granted:
        turn.call_by_name("write_event", {"text": placed(turn.steps())[:200]})


def _granted(turn: Turn[Desk], names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name in turn.role.granted]


def _order_schema(seat: Seat) -> Schema:
    price = {"type": "number"}
    return closed(
        {
            "symbol": {"type": "string", "enum": list(seat.symbols)},
            "side": {"type": "string", "enum": ["buy", "sell"]},
            "quantity": {"type": "integer", "minimum": 1},
            "price": price if seat.makes_markets else nullable(price),
        }
    )


def _outline(parameters: Schema) -> str:
    """Return a tool's arguments in few tokens, each with its choices, its description or its type."""
    fields = parameters.get("properties", {}).items()
    hints = {
        name: "|".join(map(str, each.get("enum", ()))) or each.get("description") or each.get("type", "any")
        for name, each in fields
    }
    return compact_json(hints)


def _place(seat: Seat, order: dict[str, Any], number: int) -> None:
    """Check an order and submit it. Only a market maker's rests, and only for the tick, so none needs cancelling."""
    check = seat.turn.call_by_name("calculate_risk", order)
    if check.outcome is not Outcome.OK:
        return
    how: dict[str, Any] = {"order_type": "market" if order.get("price") is None else "ioc", "reference": str(number)}
    if seat.makes_markets and order.get("price") is not None:
        how |= {"order_type": "limit", "expires_in": 1}
    seat.turn.call_by_name("submit_order_or_hold", order if order["side"] == "hold" else order | how)
