"""Trades on an opinion that has nothing to do with value, and which it may share with others.

A like-minded member trades as often, as much and as persistently as any other. Only its agreement with them differs.
"""

import numpy as np
from pydantic import Field

from ..market.draws import Draws, keys_of, pair_keys
from ..market.units import BUY, SELL
from ..runtime.settings.fields import Number, Tick
from ..tools.account import Account
from ..tools.observing import MarketState
from .rules import Intent, RuleTrader, Share, crossing_price, pick, weights
from .trader import Seat, trader_kind

_CROWD = keys_of(["the crowd"])


@trader_kind("sentiment")
class Sentiment(RuleTrader):
    like_minded: Number = Field(0.5, ge=0, le=1, description="A member's chance of always holding the crowd's opinion.")
    opinion_lasts: Tick = Field(10, description="Ticks after which every opinion is drawn afresh.")
    max_weight: Share = Field((0.2, 0.6), description="The largest position it wants, as a share of equity.")
    reach: Share = Field((0.001, 0.005), description="How far beyond the best price it will trade.")

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        mind = np.where(seat.trait("like_minded", (0, 1)) < self.like_minded, _CROWD, seat.keys)
        period = Draws(seat.draws.seed, (seat.tick - 1) // self.opinion_lasts)
        opinions = period.uniform("opinion", pair_keys(mind, keys_of(market.symbols)))
        asset = (seat.chance("asset") * len(market.symbols)).astype(np.int64)
        side = np.where(pick(opinions, asset) < 0.5, BUY, SELL)
        side *= side * pick(weights(market, account), asset) < seat.trait("max_weight", self.max_weight)
        return Intent(
            asset=asset,
            side=side,
            price=crossing_price(market, asset, side, seat.trait("reach", self.reach)),
            immediate=True,
            why=np.array(["held: my position is as large as I want", "I feel it will rise", "I feel it will fall"])[
                side
            ],
        )
