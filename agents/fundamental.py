"""Buys what its research says is cheap, and sells what it says is dear."""

import numpy as np
from pydantic import Field

from ..runtime.settings.fields import Number
from ..scenarios.traders import Delay
from ..tools.account import Account
from ..tools.observing import MarketState
from .rules import Intent, RuleTrader, Share, pick, weights
from .trader import Seat, trader_kind

_MAX_REACH = 0.05


@trader_kind("fundamental")
class Fundamental(RuleTrader):
    research_delay: Delay = Field((0, 3), description="Further ticks by which its estimate of value lags.")
    research_error: Number = Field(0.0015, ge=0.0001, le=1, description="Standard error of its estimate of value.")
    threshold: Share = Field((0.0015, 0.005), description="The mispricing at which it acts; more when volatile.")
    urgency: Share = Field((0.5, 0.9), description="How far from the mid towards its estimate it sets its limit.")
    inventory_aversion: Share = Field((0.001, 0.004), description="Lowers its estimate per unit of position weight.")

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        mid = market.seen("mid")
        estimate = mid if market.estimate is None else market.estimate
        aversion = seat.trait("inventory_aversion", self.inventory_aversion)[:, None]
        gaps = estimate * (1 + market.news_since(market.estimate_as_of)) / mid - 1 - aversion * weights(market, account)
        asset = np.abs(gaps).argmax(axis=1)
        gap = pick(gaps, asset)

        threshold = seat.trait("threshold", self.threshold) * np.where(market.in_regime("volatile"), 1.5, 1.0)
        side = np.where(np.abs(gap) > threshold, np.sign(gap), 0).astype(np.int64)
        reach = np.clip(gap * seat.trait("urgency", self.urgency), -_MAX_REACH, _MAX_REACH)
        return Intent(
            asset=asset,
            side=side,
            price=pick(mid, asset) * (1 + reach),
            boldness=np.minimum(np.abs(gap) / np.maximum(threshold, 1e-6), 3.0),
            why=np.array(["held: prices are near my estimates", "below my estimate", "above my estimate"])[side],
        )
