"""The tool that shows resting orders. Only a group with `reads_book` has it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

import numpy as np
from pydantic import JsonValue

from ..market.book import Book
from ..market.exchange import DEPTH_BAND
from ..market.units import BUY, SCALE, SELL, Ints
from ..runtime.tool import Call, Result, tool
from .desk import Desk

LEVELS = 5


@dataclass
class OrderBook(Result):
    """It is the same for every caller. `bid_shares` and `ask_shares` have an entry per asset."""

    bid_shares: Ints
    ask_shares: Ints
    levels: dict[str, dict[str, JsonValue]]

    def columns(self) -> Mapping[str, Any]:
        sides = zip(self.levels.items(), self.bid_shares.tolist(), self.ask_shares.tolist(), strict=True)
        return {"books": {s: {**best, "bid_shares": bid, "ask_shares": ask} for (s, best), bid, ask in sides}}


@tool()
def read_order_book(desk: Desk, call: Call) -> OrderBook:
    """For each symbol and side, the best five prices with their shares, and the shares within 1% of the last trade."""
    market = desk.market
    marked = list(zip(market.books, market.marks.tolist(), strict=True))
    bids, asks = (np.array([_near(book, side, mark) for book, mark in marked]) for side in (BUY, SELL))
    levels = {
        symbol: {"bids": _best(book, BUY), "asks": _best(book, SELL)}
        for symbol, book in zip(market.setup.symbols, market.books, strict=True)
    }
    return OrderBook(bids, asks, levels)


def _best(book: Book, side: int) -> JsonValue:
    return [[price / SCALE, shares] for price, shares in islice(book.levels(side), LEVELS)]


def _near(book: Book, side: int, mark: int) -> int:
    near = takewhile(lambda level: side * (mark - level[0]) <= DEPTH_BAND * mark, book.levels(side))
    return sum(shares for _, shares in near)
