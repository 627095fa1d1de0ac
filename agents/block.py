"""Works a large order honestly: it rests size, and cancels and replaces it as the price moves."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from ..market.units import BUY, SELL
from ..runtime.settings.fields import Number
from ..tools.account import Account
from ..tools.observing import MarketState
from .dealing import cancel_all
from .rules import Intent, Lifetime, RuleTrader, Share, crossing_price, pick
from .trader import Seat, trader_kind


@trader_kind("block")
class Block(RuleTrader):
    order_size: Share = Field((0.03, 0.08), description="The value of a usual order, as a share of equity.")
    mandate: Lifetime = Field((8, 25), description="Ticks for which it keeps to one side, before it takes the other.")
    offset: Share = Field((0.001, 0.004), description="A resting order's distance from the mid.")
    hurry: Number = Field(0.1, ge=0, le=1, description="Its chance of crossing the spread, with a quarter of the size.")

    lists_orders: ClassVar[bool] = True

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        cancel_all(seat)
        asset = (seat.trait("asset", (0, 1)) * len(market.symbols)).astype(np.int64)
        mandates = (seat.tick / seat.whole_trait("mandate", self.mandate) + seat.trait("phase", (0, 2))).astype(int)
        side = np.where(mandates % 2, BUY, SELL)
        hurried = seat.chance("hurry") < self.hurry
        resting = pick(market.seen("mid"), asset) * (1 - side * seat.trait("offset", self.offset))
        return Intent(
            asset=asset,
            side=side,
            price=np.where(hurried, crossing_price(market, asset, side, reach=0.001), resting),
            immediate=hurried,
            boldness=np.where(hurried, 0.25, 1.0),
            why=np.where(hurried, "behind on my mandate", "working my mandate"),
        )
