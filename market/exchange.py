"""The whole market, and the one operation that changes it: playing a tick."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, takewhile

import numpy as np

from .accounts import Accounts, Fees, InvariantError
from .auction import Auction, cancel_self_crosses, uncross
from .book import Book, Order, Status
from .breaker import Breaker, Halt, Halts
from .draws import Draws, Keys, keys_of
from .history import PriceHistory
from .orders import Orders, OrderType, Trades, matrix_of
from .risk import Limits, Standing
from .tape import Bars, Tape
from .units import BUY, SCALE, SELL, Floats, Ints
from .values import Dynamics, Shock, Values

SHOWN_LEVELS = 10
DEPTH_BAND = 0.01
"""Depth counts the shares within this fraction of each side's best price."""


@dataclass(frozen=True)
class Setup:
    """The parts of a market that no tick changes. Prices and cash are in money units."""

    seed: int
    symbols: list[str]
    prices: Ints
    tick_size: Ints
    volatility: Floats
    dynamics: Dynamics
    fees: Fees
    limits: Limits
    cash: Ints
    position: Ints
    history: PriceHistory | None = None
    breaker: Breaker | None = None

    @cached_property
    def asset_keys(self) -> Keys:
        """Return each asset's key for random draws."""
        return keys_of(self.symbols)


@dataclass(frozen=True)
class Batch:
    """Everything that reaches the market in one tick. Replaying the batches rebuilds it."""

    orders: Orders
    """The orders as the risk gate has screened them, in order of arrival."""
    cancels: list[int] = field(default_factory=list)
    shocks: list[Shock] = field(default_factory=list)
    limits: Limits | None = None


@dataclass(frozen=True)
class TickResult:
    """What one tick did to the market, for the ledger to record."""

    placed: list[Order]
    """Each of the batch's orders, as it stands at the end of the tick."""
    changed: list[Order]
    """Orders of earlier ticks that traded or ended."""
    trades: Trades
    levels: list[list[list[tuple[int, int]]]]
    """For each asset, the price and shares of the best bids and of the best asks at the close."""
    halts: list[Halt]
    """The halts that began in this tick."""
    auctions: dict[int, Auction]
    """The auctions that were held in this tick, by asset."""


class Market:
    """The books, accounts, hidden values and recent prices after some tick. Only `play` changes them."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.tick = 0
        self.digest = ""
        self.next_order_id = 1
        self.limits = setup.limits
        self.books = [Book() for _ in setup.symbols]
        self.accounts = Accounts.opened(setup.cash, setup.position, setup.prices)
        self.values = Values(np.log(setup.prices), np.zeros(len(setup.symbols)))
        self.tape = Tape.opened(setup.prices)
        self.halts = Halts()
        self._conserved = self.accounts.totals()
        self._standing: Standing | None = None

    @property
    def marks(self) -> Ints:
        """Return the price of each asset's last trade, at which positions are valued."""
        return self.tape.close_at(self.tick)

    def resting(self, agent: int) -> list[tuple[int, Order]]:
        """Return one agent's open orders, each with the index of its asset."""
        return [(asset, o) for asset, book in enumerate(self.books) for o in book.orders() if o.owner == agent]

    def standing(self, *, without: frozenset[int] = frozenset()) -> Standing:
        """Return the accounts as the risk rules see them, leaving out the open orders whose ids are in `without`."""
        if without:
            return self._compute_standing(without)
        standing = self._standing = self._standing or self._compute_standing(without)
        return standing

    def play(self, batch: Batch) -> TickResult:
        """Play one tick and return its outcome. Raise `InvariantError` if cash or shares are not conserved.

        The steps are: move the values, cancel, match, hold auctions, settle, take the closing quotes, and expire.
        """
        if (batch.orders.quantity < 0).any():  # it would trade backwards, and still conserve cash and shares
            raise InvariantError(f"an order with a negative quantity reached the exchange in tick {self.tick + 1}")
        setup, first_id, marks = self.setup, self.next_order_id, self.marks
        self.tick += 1
        self._standing = None
        self.limits = batch.limits or self.limits
        draws = Draws(setup.seed, self.tick)
        self._move_values(draws, batch.shocks)

        touched = {o.id: o for order_id in batch.cancels for book in self.books if (o := book.cancel(order_id))}
        placed, fills = self._match(batch.orders, touched)
        auctions = self._hold_auctions(batch.orders, first_id, marks, touched)
        for asset, auction in auctions.items():
            fills += [_trade_row(asset, auction.price, *cross) for cross in auction.crosses]
        trades = Trades.from_rows(fills)
        self.accounts.settle(trades, setup.fees)
        self.tape.record(self.tick, self._bars(trades, marks), self.values.prices())
        levels = [[list(islice(book.levels(side), SHOWN_LEVELS)) for side in (BUY, SELL)] for book in self.books]
        np.maximum(self.accounts.peak_equity, self.accounts.equity(self.marks), out=self.accounts.peak_equity)
        touched.update((order.id, order) for book in self.books for order in book.expire(self.tick))

        if self.accounts.totals() != self._conserved:
            raise InvariantError(f"cash or shares were not conserved in tick {self.tick}")
        self.digest = self._next_digest(batch, trades)
        changed = [order for order in touched.values() if order.id < first_id]
        halts = [halt for halt in self.halts.recent if halt.tick == self.tick]
        return TickResult(placed, changed, trades, levels, halts, auctions)

    def _move_values(self, draws: Draws, shocks: list[Shock]) -> None:
        """Move each value at random, or by its real move if it has history. A shock comes on top of either."""
        setup, volatility = self.setup, self.setup.volatility
        if past := setup.history:
            before = past.level(self.tick - 1) if self.tick > 1 else setup.prices / SCALE
            self.values.log_value += np.log(past.level(self.tick) / before) * past.follows
            volatility = volatility * ~past.follows
        self.values.advance(draws, setup.asset_keys, volatility, setup.dynamics, shocks)

    def _match(self, orders: Orders, touched: dict[int, Order]) -> tuple[list[Order], list[tuple[int, ...]]]:
        placed, fills = [], []
        breaker, halted = self.setup.breaker, self.halts.at_close(self.tick - 1)
        bands = self.halts.bands(breaker, self.tape, self.tick - 1, self.setup.tick_size) if breaker else None
        columns = (orders.agent, orders.asset, orders.side, orders.price, orders.quantity, orders.expires)
        rows = zip(
            *(column.tolist() for column in columns), (orders.type == OrderType.LIMIT.value).tolist(), strict=True
        )
        for order_id, (agent, asset, side, price, quantity, expires, rest) in enumerate(rows, self.next_order_id):
            order = Order(order_id, agent, side, price, quantity, expires)
            placed.append(order)
            if not quantity:
                order.status = Status.REJECTED
                continue
            book = self.books[asset]
            if asset in halted:
                if rest or halted[asset].auction_tick == self.tick:
                    book.add(order)
                else:
                    order.status = Status.CANCELLED
                continue
            for resting, filled in book.submit(order, rest=rest, band=bands[asset] if bands else None):
                touched[resting.id] = resting
                if filled:
                    fills.append(_trade_row(asset, resting.price, order, resting, filled))
            if breaker and bands and order.remaining and (stopped := book.reached_by(order)):
                halted[asset] = Halt(asset, self.tick, self.tick + breaker.halt_ticks, stopped, *bands[asset])
                self.halts.add(halted[asset])
        self.next_order_id += len(placed)
        return placed, fills

    def _hold_auctions(
        self, orders: Orders, first_id: int, marks: Ints, touched: dict[int, Order]
    ) -> dict[int, Auction]:
        """Hold the auctions that are due. This tick's orders that may not rest take part, and are then cancelled."""
        auctions = {}
        for asset, halt in sorted(self.halts.at_close(self.tick - 1).items()):
            if halt.auction_tick != self.tick:
                continue
            book = self.books[asset]
            touched.update((order.id, order) for order in cancel_self_crosses(book))
            unpriced = set((first_id + np.flatnonzero(orders.type >= OrderType.MARKET)).tolist())
            auction = auctions[asset] = uncross(book, int(marks[asset]), int(self.setup.tick_size[asset]), unpriced)
            touched.update((order.id, order) for cross in auction.crosses for order in (cross.taker, cross.maker))
            for order_id in (first_id + np.flatnonzero(orders.type != OrderType.LIMIT)).tolist():
                book.cancel(order_id)
        return auctions

    def _bars(self, trades: Trades, last_close: Ints) -> Bars:
        """Return the tick's bars. A halted book may be crossed and cannot trade, so it has no quotes and no depth."""
        rows, halted = [], self.halts.at_close(self.tick)
        for asset, book in enumerate(self.books):
            traded = trades.asset == asset
            close = trades.price[traded][-1] if traded.any() else last_close[asset]
            quotes = ((0, 0) if asset in halted else _quote_and_depth(book, side) for side in (BUY, SELL))
            (bid, bid_depth), (ask, ask_depth) = quotes
            rows.append((close, bid, ask, trades.quantity[traded].sum(), bid_depth + ask_depth))
        return Bars(*np.array(rows, dtype=np.int64).T)

    def _compute_standing(self, without: frozenset[int]) -> Standing:
        accounts, marks = self.accounts, self.marks
        quantity, value = np.zeros((2, 2, *accounts.position.shape), dtype=np.int64)
        equity, peak = accounts.equity(marks), accounts.peak_equity
        standing = Standing(marks, self.setup.tick_size, equity, peak, accounts.position, quantity, value)
        rows = [
            (order.owner, asset, order.side, order.remaining, order.price)
            for asset, book in enumerate(self.books)
            for order in book.orders()
            if order.id not in without
        ]
        standing.reserve(*matrix_of(rows, 5))
        return standing

    def _next_digest(self, batch: Batch, trades: Trades) -> str:
        cancels = [int(order_id) for order_id in batch.cancels]  # numpy's integers print differently
        link = hashlib.sha256(f"{self.digest}/{self.tick}/{len(batch.orders)}/{len(trades)}/{cancels}".encode())
        for table in (batch.orders.matrix(), trades.matrix(), self.accounts.cash, self.accounts.position):
            link.update(table.astype("<i8", copy=False).tobytes())
        return link.hexdigest()


def _trade_row(asset: int, price: int, taker: Order, maker: Order, quantity: int) -> tuple[int, ...]:
    """Return one trade as a row of `Trades`."""
    buyer, seller = (taker.owner, maker.owner) if taker.side == BUY else (maker.owner, taker.owner)
    return asset, price, quantity, buyer, seller, taker.side, taker.id, maker.id


def _quote_and_depth(book: Book, side: int) -> tuple[int, int]:
    """Return the best price on one side, or 0, and the shares resting near it."""
    levels = book.levels(side)
    best, shares = next(levels, (0, 0))
    near = takewhile(lambda level: abs(level[0] - best) <= best * DEPTH_BAND, levels)
    return best, shares + sum(quantity for _, quantity in near)
