"""Tools that check and stage orders. A staged order still has to pass the risk gate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from ..market.orders import Orders, OrderType, Reason
from ..market.risk import screen
from ..market.units import MAX_QUANTITY, Ints
from ..runtime.columns import Coded
from ..runtime.settings.fields import MAX_TICKS
from ..runtime.tool import Call, Outcome, Result, tool
from .desk import Desk
from .tickets import Ticket, read_tickets, refuse, terms

MAX_ORDERS_PER_TURN = 1_000
STATUSES = ("held", "sent to the risk gate")
"""What a submission usually answers, for a hold and for an order."""

_TYPES = {kind.name.lower(): kind.value for kind in OrderType}
_REASONS = np.array([None, *(reason.name.lower() for reason in Reason if reason)])


@dataclass
class RiskCheck(Result):
    """For each order, the shares that the limits allow, and the `Reason` for any cut."""

    allowed: Ints
    reason: Ints

    def columns(self) -> Mapping[str, Any]:
        return {"allowed_quantity": self.allowed, "limited_by": _REASONS[self.reason]}


@tool(Ticket)
def calculate_risk(desk: Desk, call: Call) -> RiskCheck:
    """How many shares of an order the risk limits allow. No price means a market order."""
    tickets = read_tickets(desk, call)
    rows = call.ok & (tickets.side != 0)
    orders = tickets.take(rows)
    orders.slot += MAX_ORDERS_PER_TURN + 1  # after whatever is already staged
    screened = screen(Orders.join([orders, *desk.staged]), desk.standing(), desk.limits)
    desk.checked.update(terms(orders))
    allowed, reason = np.zeros((2, len(tickets)), dtype=np.int64)
    allowed[rows], reason[rows] = screened.quantity[: len(orders)], screened.reason[: len(orders)]
    return RiskCheck(allowed, reason)


class OrderArguments(Ticket):
    order_type: Literal["limit", "ioc", "market"] = Field(
        "limit", description="ioc and market (no price) cancel what does not fill at once."
    )
    expires_in: int | None = Field(None, ge=1, le=MAX_TICKS, description="Ticks it may rest; unset, until filled.")
    reference: str | None = Field(None, max_length=40, description="Tells equal orders apart.")


@dataclass
class Receipt(Result):
    """For each order, its number within its agent's turn."""

    slot: Ints
    """0 for a hold."""

    def columns(self) -> Mapping[str, Any]:
        return {"status": Coded(list(STATUSES), np.minimum(self.slot, 1)), "slot": self.slot}


@tool(OrderArguments)
def submit_order_or_hold(desk: Desk, call: Call) -> Receipt:
    """Hold, or place an order just as checked by calculate_risk. It is matched as this tick ends."""
    orders = read_tickets(desk, call)
    trading, priced = orders.side != 0, orders.price > 0
    orders.type = np.array([_TYPES[name] for name in call["order_type"]], dtype=np.int64)
    life = np.array([ticks or 0 for ticks in call["expires_in"]], dtype=np.int64)
    orders.expires = np.where(life > 0, desk.tick + life - 1, 0)
    for row in (trading & (priced == (orders.type == _TYPES["market"]))).nonzero()[0].tolist():
        advice = "a market order takes no price" if priced[row] else "give a price, or order_type 'market'"
        call.refuse(row, Outcome.INVALID, advice)
    return _stage(desk, call, orders, call["reference"])


class RebalanceArguments(BaseModel):
    symbol: str = Field(max_length=40)
    target_weight: float = Field(ge=-100, le=100, description="Value over equity; negative is short.")


@tool(RebalanceArguments)
def rebalance(desk: Desk, call: Call) -> Receipt:
    """Move a position to a weight by market order. If unchecked, it names the order for calculate_risk."""
    market, agents, rows = desk.market, desk.agents[call.members], np.arange(len(call.members))
    symbols = market.setup.symbols
    asset = np.array([symbols.index(symbol) if symbol in symbols else -1 for symbol in call["symbol"]])
    refuse(call, asset < 0, f"symbol must be one of {', '.join(symbols)}")
    marks, held = market.tape.at(market.tick - desk.delay[call.members]).close, market.accounts.position[agents]
    equity = np.maximum(market.accounts.cash[agents] + (held * marks).sum(axis=1), 0)
    target = np.trunc(np.array(call["target_weight"]) * equity / marks[rows, asset])
    change = np.clip(target - held[rows, asset], -MAX_QUANTITY, MAX_QUANTITY).astype(np.int64)
    sides = np.select([change > 0, change < 0], ["buy", "sell"], "hold").tolist()
    nothing = [None] * len(rows)
    ticket = {"symbol": call["symbol"], "side": sides, "quantity": np.abs(change).tolist(), "price": nothing}
    return _stage(desk, call, read_tickets(desk, Call(call.members, ticket)), nothing)


def _stage(desk: Desk, call: Call, orders: Orders, references: list[Any]) -> Receipt:
    slots = [0] * len(orders)
    keys, agents = terms(orders), orders.agent.tolist()
    for row in (call.ok & (orders.side != 0)).nonzero()[0].tolist():
        order, agent = keys[row], agents[row]
        placing, used, checks = (order, references[row]), desk.slots_used.get(agent, 0), desk.checked[order]
        if placing in desk.placed:
            call.refuse(row, Outcome.INVALID, "this repeats an order that you already placed in this turn")
        elif used == MAX_ORDERS_PER_TURN:
            call.refuse(row, Outcome.REFUSED, f"a turn may place at most {MAX_ORDERS_PER_TURN} orders")
        elif not checks:
            symbol = desk.market.setup.symbols[orders.asset[row]]
            wanted = f"{'buy' if orders.side[row] > 0 else 'sell'} {orders.requested[row]} {symbol}"
            at = "at this price" if orders.price[row] else "with no price"
            call.refuse(row, Outcome.REFUSED, f"no matching risk check: first call calculate_risk to {wanted} {at}")
        else:
            desk.checked[order] = checks - 1
            desk.placed.add(placing)
            slots[row] = desk.slots_used[agent] = used + 1
    orders.slot = np.array(slots, dtype=np.int64)
    desk.staged.append(orders.take(orders.slot > 0))
    return Receipt(orders.slot)
