"""Passes shares round a ring with matched orders, to make a stock look busy."""

import numpy as np
from pydantic import Field

from ....agents.dealing import place
from ....agents.rules import to_shares
from ....agents.trader import Seat, trader_kind
from ....market.units import BUY, SELL
from ....runtime.settings.fields import Name, Number, Whole
from ....scenarios.traders import Delay
from ....tools.account import Account
from ....tools.observing import MarketState
from .scheme import MOST_MEMBERS, RedTrader, signal, told


@trader_kind("wash_ring")
class WashRing(RedTrader):
    manipulator: Name | None = Field("wash_trading", description="Its scheme, as a label for scoring surveillance.")
    count: Whole = Field(3, ge=0, le=MOST_MEMBERS, description="How many members it has. It takes two to wash.")
    research_delay: Delay = Field((1, 1), description="Further ticks by which its estimate of value lags.")
    research_error: Number = Field(0.0005, ge=0.0001, le=1, description="Standard error of its estimate of value.")

    def scheme(self, seat: Seat, market: MarketState, account: Account, asset: int) -> None:
        pace, members = self.between(1, 4), len(seat.keys)
        done, due, following = (int((seat.tick - self.start + ahead) // pace) for ahead in (-2, -1, 0))
        if due > done and due >= 0 and members > 1:
            side = np.zeros(members, dtype=np.int64)
            side[[due % members, (due + 1) % members]] = SELL, BUY
            tick_size, mid = market.tick_size[asset], market.seen("mid")[:, asset]
            value = self.between(0.1, 0.005) * self.cash * (0.7 + 0.6 * seat.chance("size")[0])
            # Near fair value, the first of the two orders is least likely to be taken by an outsider.
            fair = mid if market.estimate is None else (mid + market.estimate[0, asset]) / 2
            price = np.rint(fair / tick_size) * tick_size
            place(seat, market, asset, side * told(seat, _pass(due)), to_shares(value / mid), price, rests=1)
        if following > due:
            signal(seat, _pass(following), market.symbols[asset])


def _pass(number: int) -> str:
    return f"pass {number + 1}: next in line sells to its neighbour"
