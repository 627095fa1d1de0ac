"""Two opposite bets on a recent price change: that it goes on, and that it reverses."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..market.units import Bools, Floats, Ints
from ..runtime.settings.fields import span
from ..tools.account import Account
from ..tools.observing import MarketState
from ..tools.view import HORIZONS
from .rules import Intent, RuleTrader, Share, crossing_price, pick, weights
from .trader import Seat, trader_kind

_FLAT = 0.02


class TrendTrader(RuleTrader):
    """What the traders who bet on a recent change of price have in common."""

    lookback: Annotated[tuple[int, int], span(int, 1, max(HORIZONS))] = Field(
        (5, 20), description="Ticks over which it measures the change, taken to the nearest of 1, 5, 10 and 20."
    )
    threshold: Share = Field((0.004, 0.015), description="The change at which it acts.")
    max_weight: Share = Field((0.2, 0.6), description="The largest position it wants, as a share of equity.")

    def bet(self, seat: Seat, market: MarketState, account: Account, way: int) -> tuple[Ints, Ints, Bools]:
        """Return asset, side, and whether it is a bet and no exit. `way` is 1 with the change, and -1 against it."""
        lookback = seat.whole_trait("lookback", self.lookback)
        horizon = np.abs(lookback[:, None] - np.array(HORIZONS)).argmin(axis=1)
        signal: Floats = way * market.seen("change")[np.arange(len(horizon)), horizon]
        weight = weights(market, account)
        strong = np.abs(signal) > seat.trait("threshold", self.threshold)[:, None]
        wanted = strong & (np.sign(signal) * weight < seat.trait("max_weight", self.max_weight)[:, None])
        stale = np.where(strong, 0.0, weight)

        betting: Bools = np.any(wanted, axis=1)
        asset = np.where(betting, np.abs(signal * wanted).argmax(axis=1), np.abs(stale).argmax(axis=1))
        held = pick(stale, asset)
        leaving = -np.sign(held) * (np.abs(held) > _FLAT)
        return asset, np.where(betting, np.sign(pick(signal, asset)), leaving).astype(np.int64), betting


@trader_kind("momentum")
class Momentum(TrendTrader):
    """Chases a move by taking liquidity, with half the size when there is little to take."""

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        asset, side, betting = self.bet(seat, market, account, way=1)
        return Intent(
            asset=asset,
            side=side,
            price=crossing_price(market, asset, side, reach=np.where(betting, 0.001, 0.0)),
            immediate=True,
            boldness=np.where(market.in_regime("illiquid"), 0.5, 1.0),
            why=np.where(betting, "following the trend", np.where(side, "the trend has faded", "held: no trend")),
        )


@trader_kind("contrarian")
class Contrarian(TrendTrader):
    """Leans against a move with resting orders, unless everything is moving together."""

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        asset, side, betting = self.bet(seat, market, account, way=-1)
        aside = betting & market.in_regime("correlated")
        margin = np.where(market.in_regime("volatile"), 0.004, 0.0005) * betting
        why = np.where(betting, "fading the move", np.where(side, "the move has faded", "held: nothing to fade"))
        return Intent(
            asset=asset,
            side=np.where(aside, 0, side),
            price=pick(market.seen("mid"), asset) * (1 - side * margin),
            why=np.where(aside, "held: the whole market is moving", why),
        )
