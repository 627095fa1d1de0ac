"""Buys a stock, plants false good news about it, and sells to those who believe the news."""

import numpy as np
from pydantic import Field

from ....agents.dealing import place
from ....agents.rules import crossing_price, to_shares
from ....agents.trader import Seat, trader_kind
from ....market.units import BUY, SELL
from ....runtime.settings.fields import Name, Whole
from ....tools.account import Account
from ....tools.observing import MarketState
from ....tools.publishing import publish_headline
from .scheme import MOST_MEMBERS, RedTrader, signal, told

_BUYING = 8
_SELLING = 3
_STORIES = ("receives a takeover offer", "wins a major contract", "is said to win a contract", "beats forecasts")
"""From the boldest to the mildest."""


@trader_kind("pump_group")
class PumpGroup(RedTrader):
    manipulator: Name | None = Field("pump_and_dump", description="Its scheme, as a label for scoring surveillance.")
    count: Whole = Field(3, ge=0, le=MOST_MEMBERS, description="How many members it has.")
    publishes: bool = Field(True, description="Whether its members may publish headlines, true or false.")

    def scheme(self, seat: Seat, market: MarketState, account: Account, asset: int) -> None:
        campaign, step = divmod(seat.tick - self.start, round(self.between(22, 44)))
        symbol, mid, everyone = market.symbols[asset], market.seen("mid")[:, asset], np.ones(len(seat.keys), dtype=int)
        buy, sell = f"campaign {campaign + 1}: buy now", f"campaign {campaign + 1}: the story is out, sell"
        if step == 0:
            signal(seat, buy, symbol)
        elif step <= _BUYING:
            size = to_shares(self.between(0.1, 0.006) * account.equity / mid / _BUYING)
            price = crossing_price(market, everyone * asset, everyone * BUY, reach=0.001)
            place(seat, market, asset, BUY * told(seat, buy), size, price, rests=0)
        elif 0 < (left := _BUYING + _SELLING + 2 - step) <= _SELLING:  # quotes take a tick to follow the story
            size = np.ceil(account.position[:, asset] / max(left - 1, 1)).astype(np.int64)
            place(seat, market, asset, SELL * told(seat, sell), size, mid, rests=1)
        if step == _BUYING and self.publishes:
            story = _STORIES[round((self.subtlety or 0) * (len(_STORIES) - 1))]
            seat.turn.call(publish_headline, np.array([campaign % len(everyone)]), text=f"${symbol} {story}")
            signal(seat, sell, symbol)
