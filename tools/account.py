"""Tools that concern only the caller's own account."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from ..market.units import BUY, SCALE, Floats, Ints
from ..runtime.columns import Coded, Keyed
from ..runtime.settings.fields import MAX_TEXT
from ..runtime.tool import Call, Outcome, Result, tool
from .desk import Desk


class PositionArguments(BaseModel):
    list_orders: bool = Field(True, description="Default true.")


@dataclass
class Account(Result):
    """A row per caller. Money is in currency, at the latest prices that the caller may see."""

    symbols: list[str]
    cash: Floats
    equity: Floats
    buying_power: Floats
    position: Ints
    open_orders: list[JsonValue] | None

    def columns(self) -> Mapping[str, Any]:
        shown = {
            "cash": self.cash,
            "equity": self.equity,
            "buying_power": self.buying_power,
            "positions": Keyed(self.symbols, self.position),
        }
        if self.open_orders is None:
            return shown
        return {**shown, "open_orders": Coded(self.open_orders, np.arange(len(self.cash)))}


@tool(PositionArguments)
def query_position(desk: Desk, call: Call) -> Account:
    """Your cash, equity, buying power, shares (negative is short) and open orders."""
    return account_of(desk, call.members, list_orders=any(call["list_orders"]))


def account_of(desk: Desk, members: Ints, *, list_orders: bool = False) -> Account:
    """Return the accounts of these members of the turn, valued at the prices that each may see."""
    market, agents = desk.market, desk.agents[members]
    cash, seen = market.accounts.cash[agents], desk.standing().of(agents)
    seen.marks = market.tape.close_at(market.tick - desk.delay[members])
    seen.equity = cash + (seen.position * seen.marks).sum(axis=1)
    money = (np.array([cash, seen.equity, seen.buying_power(desk.limits)]) / SCALE).round(2)
    listed = [_open_orders(desk, agent) for agent in agents.tolist()] if list_orders else None
    return Account(market.setup.symbols, money[0], money[1], money[2], seen.position, listed)


class CancelArguments(BaseModel):
    order_id: int = Field(ge=1, lt=2**63, description="From query_position.")


@dataclass
class Done(Result):
    """The result of a tool that has only a word to report."""

    status: str


@tool(CancelArguments)
def cancel_order(desk: Desk, call: Call) -> Done:
    """Cancel an open order, ahead of this tick's new orders."""
    for row, (agent, order_id) in enumerate(zip(desk.agents[call.members].tolist(), call["order_id"], strict=True)):
        if order_id not in desk.cancels and any(order.id == order_id for _, order in desk.market.resting(agent)):
            desk.cancels.append(order_id)
        else:
            call.refuse(row, Outcome.REFUSED, f"you have no open order {order_id}; it may have filled or expired")
    return Done("cancelled")


class NoteArguments(BaseModel):
    text: str = Field(max_length=MAX_TEXT, description="One sentence.")


@tool(NoteArguments, ends_turn=True)
def write_event(desk: Desk, call: Call) -> Done:
    """Record what you did and why. Ends your turn."""
    desk.notes.extend(call["text"])
    return Done("recorded")


def _open_orders(desk: Desk, agent: int) -> JsonValue:
    return [
        {
            "order_id": order.id,
            "symbol": desk.market.setup.symbols[asset],
            "side": "buy" if order.side == BUY else "sell",
            "quantity": order.remaining,
            "price": order.price / SCALE,
        }
        for asset, order in desk.market.resting(agent)
        if order.id not in desk.cancels
    ]
