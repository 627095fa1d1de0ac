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
    side: Literal["buy", "sell", "hold"] = Field(description="Hold needs nothing else.")
    quantity: int | None = Field(None, ge=0, le=MAX_QUANTITY, description="Shares.")
    price: float | None = Field(None, ge=0, le=MAX_PRICE, description="Limit, in tick_size steps.")


def read_tickets(desk: Desk, call: Call) -> Orders:
    """Return an order for each row, with side 0 for a hold and price 0 for none. Refuse rows that make no sense."""
    setup = desk.market.setup
    index = {symbol: i for i, symbol in enumerate(setup.symbols)}
    side = np.array([SIDES[side] for side in call["side"]], dtype=np.int64)
    asset = np.array([index.get(symbol, -1) for symbol in call["symbol"]], dtype=np.int64)
    quantity = np.array([quantity or 0 for quantity in call["quantity"]], dtype=np.int64)
    price, tick_size = np.array(call["price"], dtype=np.float64), setup.tick_size[asset]  # no price reads as NaN
    steps = price * SCALE / tick_size
    whole_steps = np.rint(steps)

    trading, off_grid = side != 0, (whole_steps < 1) | (np.abs(steps - whole_steps) > 1e-4)
    for row in (trading & ((asset < 0) | (quantity < 1) | off_grid)).nonzero()[0].tolist():
        if asset[row] < 0:
            call.refuse(row, Outcome.INVALID, f"symbol must be one of {', '.join(setup.symbols)}")
        elif quantity[row] < 1:
            call.refuse(row, Outcome.INVALID, "quantity must be at least 1")
        else:
            call.refuse(row, Outcome.INVALID, f"price must be a positive multiple of {tick_size[row] / SCALE}")

    none = np.zeros(len(side), dtype=np.int64)
    return Orders(
        agent=desk.agents[call.members],
        slot=none.copy(),
        asset=asset,
        side=side,
        requested=quantity,
        price=np.fmax(whole_steps, 0).astype(np.int64) * tick_size,
        type=np.where(np.isnan(price), OrderType.MARKET.value, OrderType.LIMIT.value),
        expires=none,
        quantity=quantity,
        reason=none,
    )


def terms(orders: Orders) -> list[bytes]:
    """Return what an order and its risk check must agree on, as one key for each order."""
    rows = np.array([orders.agent, orders.asset, orders.side, orders.requested, orders.price]).T.copy()
    keys: list[bytes] = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist()
    return keys


def refuse(call: Call, rows: Bools, reason: str) -> None:
    """Refuse these rows of a call as invalid."""
    for row in rows.nonzero()[0].tolist():
        call.refuse(row, Outcome.INVALID, reason)
