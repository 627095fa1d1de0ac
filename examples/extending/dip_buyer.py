import numpy as np
from pydantic import Field

from tickgraph.extend import Account, Intent, MarketState, RuleTrader, Seat, trader_kind


@trader_kind("dip_buyer")
class DipBuyer(RuleTrader):
    dip: float = Field(0.002, gt=0, description="The fall in one tick at which it buys.")

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        change = market.seen("change")[:, 0]  # over one tick; a row for each member, a column for each asset
        members, asset = np.arange(len(change)), change.argmin(axis=1)
        buys = change[members, asset] < -self.dip
        return Intent(
            asset=asset,
            side=np.where(buys, 1, 0),  # 1 buys, -1 sells, 0 holds
            price=market.seen("mid")[members, asset],
            why=np.where(buys, "buying the dip", "held: no dip"),
        )
