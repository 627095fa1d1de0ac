"""Holds shares that it has partly paid for with borrowed money. It never sells: only a margin call does that."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..market.draws import Traits
from ..market.units import BUY, MAX_CASH, MAX_QUANTITY, Ints, to_units
from ..runtime.settings.fields import Number, Whole, span
from ..tools.account import Account
from ..tools.observing import MarketState
from .rules import Intent, RuleTrader, pick, weights
from .trader import Seat, trader_kind


@trader_kind("leveraged")
class Leveraged(RuleTrader):
    cash: Number = Field(0, ge=0, le=MAX_CASH, description="Each member's opening cash, before its loan is taken off.")
    shares: Whole = Field(1_000, ge=1, le=MAX_QUANTITY, description="Each member's opening position in every asset.")
    borrowed: Annotated[tuple[float, float], span(float, 0, 0.99)] = Field(
        (0.3, 0.5), description="The part of its shares' opening value that it owes: 0.9 is leverage of 10."
    )

    def opening_cash(self, traits: Traits, basket: int) -> Ints:
        low, high = self.borrowed
        loan = (low + (high - low) * traits["borrowed"]) * self.shares * basket
        return to_units(self.cash) - loan.astype(np.int64)

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        """Buy back what was sold, while that leaves it below the leverage at which it opened."""
        missing = (self.shares - account.position).astype(np.float64)
        asset = missing.argmax(axis=1)
        price = pick(market.seen("mid"), asset)
        room = 1 / (1 - seat.trait("borrowed", self.borrowed)) - weights(market, account).sum(axis=1)
        wanted = np.minimum(room * account.equity, pick(missing, asset) * price)
        buying = (wanted >= price) & (account.equity > 0)
        usual = seat.trait("order_size", self.order_size) * account.equity
        return Intent(
            asset=asset,
            side=BUY * buying.astype(np.int64),
            price=price,
            boldness=np.clip(wanted / np.maximum(usual, 1.0), 0.0, 1.0),
            why=np.where(buying, "buying back what I was made to sell", "held: I have all that I want, or can carry"),
            immediate=True,
        )
