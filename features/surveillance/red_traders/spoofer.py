"""Shows a large order that it does not want filled, and trades against those who believe it."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from ....agents.dealing import cancel_all, place
from ....agents.rules import to_shares
from ....agents.trader import Seat, trader_kind
from ....market.units import BUY, SELL
from ....runtime.settings.fields import Name
from ....tools.account import Account
from ....tools.observing import MarketState
from .scheme import RedTrader

_SHOWN = 3
"""Ticks for which the bait is shown. It is moved in each, to keep it out of reach."""
_BAIT_DISTANCE = 0.007
_MARKUP = 0.0008


@trader_kind("spoofer")
class Spoofer(RedTrader):
    manipulator: Name | None = Field("spoofing", description="Its scheme, as a label for scoring surveillance.")

    lists_orders: ClassVar[bool] = True

    def scheme(self, seat: Seat, market: MarketState, account: Account, asset: int) -> None:
        episode, step = divmod(seat.tick - self.start, round(self.between(6, 24)))
        if step > _SHOWN:
            return
        mid, everyone = market.seen("mid")[:, asset], np.ones(len(seat.keys), dtype=np.int64)
        bait = everyone * (SELL if episode % 2 else BUY)
        if step > 0:
            cancel_all(seat, market.symbols[asset])
            size = to_shares(0.015 * account.equity / mid)
            place(seat, market, asset, -bait, size, mid * (1 + bait * _MARKUP), rests=1)
        if step < _SHOWN:
            size = to_shares(self.between(0.6, 0.03) * account.equity / mid)
            place(seat, market, asset, bait, size, mid * (1 - bait * _BAIT_DISTANCE), rests=_SHOWN)
