"""Trades for reasons of its own, which look random to everyone else."""

import numpy as np
from pydantic import Field

from ..market.units import BUY, SELL
from ..tools.account import Account
from ..tools.observing import MarketState
from .rules import Intent, RuleTrader, Share, crossing_price, pick, weights
from .trader import Seat, trader_kind

_MAX_DISTANCE = 0.1


@trader_kind("noise")
class Noise(RuleTrader):
    heeds_risk: bool = Field(False, description="Whether it holds when its own risk check allows nothing.")
    patience: Share = Field((0.4, 0.8), description="Its chance of resting an order instead of crossing the spread.")
    offset: Share = Field((0.001, 0.003), description="A resting order's median distance from the mid.")

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        asset = (seat.chance("asset") * len(market.symbols)).astype(np.int64)
        side = np.where(seat.chance("side") < 0.5 - pick(weights(market, account), asset), BUY, SELL)
        patient = seat.chance("patience") < seat.trait("patience", self.patience) * seat.liquidity
        offset = seat.trait("offset", self.offset) * np.where(market.in_regime("volatile"), 2.0, 1.0)
        # A power law, so that a few orders rest far out and a sweep seldom empties a side.
        distance = np.minimum(offset / 2 / seat.chance("distance"), _MAX_DISTANCE)
        resting = pick(market.seen("mid"), asset) * (1 - side * distance)
        return Intent(
            asset=asset,
            side=side,
            price=np.where(patient, resting, crossing_price(market, asset, side, reach=0.001)),
            immediate=~patient,
            why=np.where(patient, "in no hurry", "in a hurry"),
        )
