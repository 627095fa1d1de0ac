"""Quotes both sides of every book, skewed against its inventory and wider when the regime is rough."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from ..market.units import BUY, MAX_CASH, SELL, Floats
from ..runtime.settings.fields import Number, Whole
from ..scenarios.traders import Delay
from ..tools.account import Account, query_position, write_event
from ..tools.observing import MarketState, read_market_state
from ..tools.trading import calculate_risk, submit_order_or_hold
from .rules import Share, ticket, to_grid, to_shares, weights
from .trader import Seat, Trader, trader_kind

_WIDENING = {"volatile": 2.5, "illiquid": 2.0, "correlated": 1.3}
_MAX_SHIFT = 0.05
_COLLAR_USED = 0.75


@trader_kind("market_maker")
class MarketMaker(Trader):
    cash: Number = Field(5_000_000, gt=0, le=MAX_CASH, description="Each member's opening cash.")
    delay: Delay = Field((1, 1), description="Ticks by which prices, news and the regime reach it late.")
    research_delay: Delay = Field((1, 1), description="Further ticks by which its estimate of value lags.")
    research_error: Number = Field(0.0005, ge=0.0001, le=1, description="Standard error of its estimate of value.")
    half_spread: Share = Field((0.0005, 0.0007), description="Its best quotes' distance from its centre, when calm.")
    levels: Whole = Field(3, ge=1, le=5, description="Quotes on each side, each further out and larger.")
    quote_size: Share = Field((0.002, 0.004), description="The value of its best quotes, as a share of equity.")
    skew: Share = Field((0.005, 0.01), description="Lowers its centre per unit of position weight.")
    research_weight: Number = Field(
        0.6, ge=0, le=1, description="How far from the mid towards its estimate it centres."
    )

    daily: ClassVar[dict[str, object]] = {**Trader.daily, "research_weight": 1.0}

    def take_turn(self, seat: Seat) -> None:
        turn = seat.turn
        market = turn.call(read_market_state)
        account = turn.call(query_position, list_orders=False)
        centre = self._centre(seat, market, account)
        half_spread = np.maximum(centre * seat.trait("half_spread", self.half_spread)[:, None], market.tick_size / 2)
        widening = np.prod([np.where(market.in_regime(flag), by, 1.0) for flag, by in _WIDENING.items()], axis=0)

        shape = (len(seat.keys), len(market.symbols), self.levels, 2)
        member, asset, level, selling = (axis.ravel() for axis in np.indices(shape))
        side = np.where(selling, SELL, BUY)
        # The ladder moves out whole. Stretched, it would read as lost depth, and keep the regime illiquid for good.
        distance = half_spread[member, asset] * (widening[member] + 3**level - 1)
        price = to_grid(centre[member, asset] - side * distance, side, market.tick_size[asset])
        budget = seat.trait("quote_size", self.quote_size) * seat.liquidity * account.equity
        quotes = ticket(market, asset, side * (seat.liquidity > 0), to_shares(budget[member] * 2**level / price), price)

        turn.call(calculate_risk, member, **quotes)
        turn.call(submit_order_or_hold, member, **quotes, expires_in=1, reference=level.astype(str))
        notes = np.array([f"quoted for a {view.regime.label} market" for view in market.views])
        turn.call(write_event, text=notes[market.view])

    def _centre(self, seat: Seat, market: MarketState, account: Account) -> Floats:
        mid: Floats = market.seen("mid")
        research = 0.0 if market.estimate is None else self.research_weight * (market.estimate / mid - 1)
        # Only news that came after the prices it can see, so that it does not count the same story twice.
        news = market.news_since(market.seen("as_of")) / 2
        inventory = seat.trait("skew", self.skew)[:, None] * weights(market, account)
        shift = research + news - inventory
        centre: Floats = mid * (1 + np.clip(shift, -_MAX_SHIFT, _MAX_SHIFT))
        if not market.dates:
            return centre
        # A real day can move by far more than that. Quotes outside the collar are refused, and then nothing trades.
        last, reach = market.seen("last"), _COLLAR_USED * market.collar
        daily = np.clip(mid * (1 + shift), last * (1 - reach), last * (1 + reach))
        return np.where(market.follows_history, daily, centre)
