"""An order as agents write it, and its translation into the market's integers."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from ..market.orders import Orders, OrderType
from ..market.units import BUY, MAX_PRICE, MAX_QUANTITY, SCALE, SELL, Bools
from ..runtime.tool import Call, Outcome
from .desk import Desk

SIDES = {"buy": BUY, "sell": SELL, "hold": 0}


class Ticket(BaseModel):
    """A hold ignores the other fields, so they admit the zeros that models like to send with one."""

    symbol: str | None = Field(None, max_length=40)
    side: Literal["buy", "sell", "hold"] = Field(description="A hold needs no other argument.")
    quantity: int | None = Field(None, ge=0, le=MAX_QUANTITY, description="Whole shares, at least 1.")
    price: float | None = Field(None, ge=0, le=MAX_PRICE, description="The limit price, a multiple of tick_size.")


def read_tickets(desk: Desk, call: Call) -> Orders:
    """One order per row, with side 0 for a hold and price 0 for no price. Rows that make no sense are refused."""
    setup = desk.market.setup
    index = {symbol: i for i, symbol in enumerate(setup.symbols)}
    side = np.array([SIDES[side] for side in call["side"]], dtype=np.int64)
    asset = np.array([index.get(symbol, -1) for symbol in call["symbol"]], dtype=np.int64)
    quantity = np.array([quantity or 0 for quantity in call["quantity"]], dtype=np.int64)
    priced = np.array([price is not None for price in call["price"]], dtype=np.bool_)
    steps = np.array([price or 0.0 for price in call["price"]]) * SCALE / setup.tick_size[asset]
    whole_steps = np.rint(steps).astype(np.int64)

    trading = side != 0
    refuse(call, trading & (asset < 0), f"symbol must be one of {', '.join(setup.symbols)}")
    refuse(call, trading & (quantity < 1), "quantity must be at least 1")
    for row in np.flatnonzero(trading & priced & ((whole_steps < 1) | (np.abs(steps - whole_steps) > 1e-4))).tolist():
        call.refuse(row, Outcome.INVALID, f"price must be a positive multiple of {setup.tick_size[asset[row]] / SCALE}")

    none = np.zeros_like(side)
    return Orders(
        agent=desk.agents[call.members],
        slot=none.copy(),
        asset=asset,
        side=side,
        requested=quantity,
        price=whole_steps * setup.tick_size[asset],
        type=np.where(priced, OrderType.LIMIT, OrderType.MARKET),
        expires=none,
        quantity=quantity,
        reason=none,
    )


def terms(orders: Orders) -> list[tuple[int, ...]]:
    """What an order and its risk check must agree on."""
    columns = (orders.agent, orders.asset, orders.side, orders.requested, orders.price)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def refuse(call: Call, rows: Bools, reason: str) -> None:
    for row in np.flatnonzero(rows).tolist():
        call.refuse(row, Outcome.INVALID, reason)
