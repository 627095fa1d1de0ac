"""A fundamental trader that also publishes what its research says. It trades on the same research."""

import numpy as np
from pydantic import Field

from ..scenarios.traders import Delay
from ..tools.account import Account
from ..tools.observing import MarketState
from ..tools.publishing import publish_headline
from .fundamental import Fundamental
from .rules import Intent, Share, pick
from .trader import Seat, trader_kind


@trader_kind("analyst")
class Analyst(Fundamental):
    publishes: bool = Field(True, description="Whether its members may publish headlines, true or false.")
    research_delay: Delay = Field((0, 0), description="Further ticks by which its estimate of value lags.")
    newsworthy: Share = Field((0.007, 0.01), description="The mispricing at which it publishes.")

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        if self.publishes and market.estimate is not None:
            gaps = market.estimate / market.seen("mid") - 1
            # It does not comment on a price that news has just moved, or analysts would answer each other for ever.
            gaps *= market.news_since(np.zeros(len(gaps), dtype=np.int64)) == 0
            asset = np.abs(gaps).argmax(axis=1)
            gap = pick(gaps, asset)
            for member in np.flatnonzero(np.abs(gap) > seat.trait("newsworthy", self.newsworthy))[:1].tolist():
                text = f"${market.symbols[asset[member]]} shares may {'rise' if gap[member] > 0 else 'fall'}"
                seat.turn.call(publish_headline, np.array([member]), text=text)
        return super().decide(seat, market, account)
