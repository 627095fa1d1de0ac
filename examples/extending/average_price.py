from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from tickgraph.extend import (
    SCALE,
    Account,
    Call,
    Desk,
    Intent,
    MarketState,
    Outcome,
    Result,
    RuleTrader,
    Seat,
    tool,
    trader_kind,
)


class Arguments(BaseModel):
    symbol: str
    ticks: int = Field(20, ge=1, le=50, description="How far to look back.")


@dataclass
class Average(Result):
    price: NDArray[np.float64]


@tool(Arguments)
def average_price(desk: Desk, call: Call) -> Average:
    """The mean of a symbol's recent closing prices."""
    symbols, price = desk.market.setup.symbols, np.zeros(len(call.members))
    for row, member in enumerate(call.members):
        if (symbol := call["symbol"][row]) not in symbols:
            call.refuse(row, Outcome.INVALID, f"symbol must be one of {', '.join(symbols)}")
            continue
        latest = desk.market.tick - desk.delay[member]  # it may not see past its information delay
        closes = desk.market.tape.at(latest - np.arange(call["ticks"][row])).close
        price[row] = closes[:, symbols.index(symbol)].mean() / SCALE
    return Average(price.round(4))


@trader_kind("reverter")
class Reverter(RuleTrader):
    """Bets that the first asset returns to its average."""

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        average = seat.turn.call(average_price, symbol=market.symbols[0], ticks=10).price
        mid = market.seen("mid")[:, 0]
        side = np.sign(average - mid).astype(np.int64)
        return Intent(asset=np.zeros_like(side), side=side, price=mid, why="towards the average")
