"""Orders and cancels that a rule trader makes on top of its usual order of the turn."""

from typing import Any, cast

import numpy as np

from ..market.units import Floats, Ints
from ..tools.account import cancel_order, query_position
from ..tools.observing import MarketState
from ..tools.trading import calculate_risk, submit_order_or_hold
from .rules import ticket, to_grid
from .trader import Seat


def place(
    seat: Seat, market: MarketState, asset: int, side: Ints, quantity: Ints, price: Floats, *, rests: int
) -> None:
    """Place an order for each agent whose side is not 0. It rests for `rests` ticks; at 0 it is an IOC order."""
    members = np.flatnonzero((side != 0) & (quantity > 0))
    if len(members):
        assets = np.full(len(members), asset)
        limit = to_grid(price[members], side[members], market.tick_size[assets])
        order = ticket(market, assets, side[members], quantity[members], limit)
        seat.turn.call(calculate_risk, members, **order)
        how = {"order_type": "limit" if rests else "ioc", "expires_in": rests or None, "reference": "extra"}
        seat.turn.call(submit_order_or_hold, members, **order, **how)


def cancel_all(seat: Seat, symbol: str | None = None) -> None:
    """Cancel the agents' open orders, in one asset or in all."""
    listed = cast("list[list[dict[str, Any]]]", seat.turn.call(query_position).open_orders)
    doomed = [(i, o["order_id"]) for i, own in enumerate(listed) for o in own if symbol in (None, o["symbol"])]
    if doomed:
        members, ids = np.array(doomed).T
        seat.turn.call(cancel_order, members, order_id=ids)
