"""Reads the book, and trades towards its heavier side. It is the one that a spoofer fools."""

from typing import Literal

import numpy as np
from pydantic import Field

from ..scenarios.traders import Delay
from ..tools.account import Account
from ..tools.observing import MarketState
from ..tools.order_book import read_order_book
from .rules import Intent, RuleTrader, Share, crossing_price, pick, weights
from .trader import Seat, trader_kind

_FLAT = 0.02


@trader_kind("imbalance")
class Imbalance(RuleTrader):
    delay: Delay = Field((0, 0), description="It must be 0, since the book is shown only as it is now.")
    reads_book: Literal[True] = Field(True, description="It cannot do without the resting orders.")
    threshold: Share = Field((0.5, 0.8), description="Bids less asks, over both, at which it acts.")

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        book = seat.turn.call(read_order_book)
        lean = (book.bid_shares - book.ask_shares) / np.maximum(book.bid_shares + book.ask_shares, 1)
        heaviest = np.abs(lean).argmax()
        following = abs(lean[heaviest]) > seat.trait("threshold", self.threshold)
        weight = weights(market, account)
        asset = np.where(following, heaviest, np.abs(weight).argmax(axis=1))
        held = pick(weight, asset)
        side = np.where(following, np.sign(lean[heaviest]), -np.sign(held) * (np.abs(held) > _FLAT)).astype(np.int64)
        return Intent(
            asset=asset,
            side=side,
            price=crossing_price(market, asset, side, reach=np.where(following, 0.002, 0.0)),
            immediate=True,
            why=np.select([following, side != 0], ["following the book", "the book is level"], "held: a level book"),
        )
