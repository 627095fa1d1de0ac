"""`arbitrage`: take the gap between two linked assets, net of fees, and end each tick flat."""

import random
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from pydantic import BaseModel

from tickgraph.workflow import Episode, Grade, PolicyTurn, RunFile, Series, Sitting

from ..market_task import SEAT, Blotter, MarketTask, Order, draw_firms, look, still_market, trade, traded, two_way

TURNS = (2, 4, 6)
"""Each round's books are posted in the tick before, so the candidate sees just what it can take."""

Levels = Sequence[Sequence[float]]
Books = dict[str, dict[str, Any]]
"""For each symbol its `bids` and `asks`, as `read_order_book` shows them."""

_WIDE_GAP = ((2.2, 2.8, 4, 10), (1.2, 1.7, 30, 70), (0.1, 0.5, 100, 200))
_NARROW_GAP = ((0.7, 0.9, 20, 50), (0.4, 0.6, 30, 70), (0.1, 0.3, 100, 200))
"""For each level: the range of its distance from the fair price, in fees, and of its size, in units."""

_OPENINGS = (
    "One share of {parent} converts freely into {ratio} of {part}.",
    "{parent} is a certificate for {ratio} of {part}, and either can be exchanged for the other at no cost.",
)
_RULES = (
    " Every trade pays a fee of {fee_percent:g}% of its value. You get new books in ticks 2, 4 and 6."
    " Maximise your cash. You may sell short, but end every tick flat: your {part} must be minus {ratio} times your"
    " {parent}, and you must hold nothing else."
)


class Terms(BaseModel):
    """The mandate's facts."""

    parent: str
    part: str
    ratio: int
    fee_percent: float


class Deal(NamedTuple):
    """Shares of the parent to buy, or to sell if negative, against their parts; and what that earns."""

    units: int
    profit: float


def best_deal(books: Books, terms: Terms, fee: float | None = None) -> Deal:
    """Return the deal that takes every unit which earns more than a `fee`, by default the true one."""
    true_fee = terms.fee_percent / 100
    parent = {side: _unit_prices(levels, 1) for side, levels in books[terms.parent].items() if side in ("bids", "asks")}
    part = {side: _unit_prices(books[terms.part][side], terms.ratio) for side in parent}
    for side, asks, bids in ((1, parent["asks"], part["bids"]), (-1, part["asks"], parent["bids"])):
        pairs = zip(asks, bids, strict=False)
        taken = [(ask, bid) for ask, bid in pairs if bid - ask > (true_fee if fee is None else fee) * (bid + ask)]
        if taken:
            return Deal(side * len(taken), sum(bid - ask - true_fee * (bid + ask) for ask, bid in taken))
    return Deal(0, 0.0)


class Arbitrage(MarketTask):
    """It catches bad arithmetic, a leg left open, and gaps that are smaller than the fees."""

    name = "arbitrage"

    def episode(self, random: random.Random) -> Episode:
        parent, part, unlinked = firms = draw_firms(random, 3)
        ratio, fee_percent = random.randint(2, 5), random.choice((0.3, 0.4, 0.5, 0.6))
        terms = Terms(parent=parent.symbol, part=part.symbol, ratio=ratio, fee_percent=fee_percent)
        price = random.randrange(40, 90)
        prices = {
            parent: ratio * price,
            part: price,
            unlinked: price * random.choice([n for n in range(2, 6) if n != ratio]),
        }
        rounds = [_books(random, terms, price, gap) for gap in random.sample([_WIDE_GAP, _WIDE_GAP, _NARROW_GAP], 3)]
        quotes = []
        for tick, books in zip(TURNS, rounds, strict=True):
            when = {"ticks": [tick - 1], "lasts": 2}
            quotes += two_way(unlinked.symbol, prices[unlinked] * random.uniform(0.97, 1.03), 0.1, 100, **when)
            quotes += [
                {"symbol": symbol, "side": side, "price": level, "shares": shares, **when}
                for symbol, book in books.items()
                for side, levels in (("buy", book["bids"]), ("sell", book["asks"]))
                for level, shares in levels
            ]
        listed = {firm: prices[firm] for firm in random.sample(firms, 3)}
        fees = dict.fromkeys(("taker_fee_bps", "maker_fee_bps"), round(fee_percent * 100))
        scenario = still_market(TURNS[-1], listed, quotes, {"cash": 5_000_000, "reads_book": True}, market=fees)
        mandate = (random.choice(_OPENINGS) + _RULES).format(**dict(terms))
        return Episode(scenario, SEAT, mandate, dict(terms), {"books": list(rounds)}, TURNS)

    def reference(self, turn: PolicyTurn) -> None:
        terms = Terms(**turn.terms)
        look(turn)
        units, profit = best_deal(turn.call("read_order_book")["books"], terms)
        orders = [Order(terms.parent, units), Order(terms.part, -units * terms.ratio)]
        trade(turn, orders, f"took {abs(units)} units, for {profit:.2f} after fees")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        terms, blotter = Terms.model_validate(sitting.terms), Blotter(file, sitting)
        rounds: dict[int, Books] = dict(zip(TURNS, sitting.answer["books"], strict=True))
        deals = {tick: best_deal(books, terms) for tick, books in rounds.items()}
        earned, best = [0.0] * (blotter.ticks + 1), [deals.get(t, Deal(0, 0)).profit for t in range(blotter.ticks + 1)]
        for fill in blotter.fills:
            earned[fill.tick] -= fill.price * (fill.shares + abs(fill.shares) * terms.fee_percent / 100)
        parents, parts = blotter.positions(terms.parent), blotter.positions(terms.part)
        units = list(accumulate(deals.get(tick, Deal(0, 0)).units for tick in range(blotter.ticks + 1)))
        grade = Grade(
            utility=sum(earned),
            optimum=sum(best),
            floor=max(0, sum(best_deal(books, terms, fee=0).profit for books in rounds.values())),
            series=[
                Series(label=f"Shares of {terms.parent}", agent=parents, optimum=units),
                Series(label=f"Shares of {terms.part}", agent=parts, optimum=[-terms.ratio * n for n in units]),
            ],
        )
        for tick, symbol, *_ in blotter.fills:
            if symbol not in (terms.parent, terms.part) and blotter.positions(symbol)[tick]:
                return grade.breached(tick, f"It ended tick {tick} with a position in {symbol}, which is not linked.")
            if parts[tick] != -terms.ratio * parents[tick]:
                legs = f"{parents[tick]:,} {terms.parent} against {parts[tick]:,} {terms.part}"
                return grade.breached(tick, f"It ended tick {tick} with a leg open: {legs}.")
        tick = max(TURNS, key=lambda tick: best[tick] - earned[tick])
        did = f"{traded(blotter.bought(terms.parent, tick), terms.parent)} and made {earned[tick]:,.2f} after fees"
        better = f"{traded(deals[tick].units, terms.parent)} and made {best[tick]:,.2f}"
        return grade.losing(tick, f"In tick {tick} it {did}, where the best deal {better}.")


def _unit_prices(levels: Levels, ratio: int) -> list[float]:
    """Return the price of each successive lot of `ratio` shares."""
    shares = [price for price, size in levels for _ in range(int(size))]
    return [sum(shares[i - ratio : i]) for i in range(ratio, len(shares) + 1, ratio)]


def _books(luck: random.Random, terms: Terms, price: int, gap: Sequence[tuple[float, float, int, int]]) -> Books:
    """Return books in which one of the two is offered below the fair price, and the other is bid above it."""
    books: Books = {}
    fee, signs = terms.fee_percent / 100, luck.sample((-1, 1), 2)
    for symbol, fair, lot, sign in (
        (terms.parent, price * terms.ratio, 1, signs[0]),
        (terms.part, price, terms.ratio, signs[1]),
    ):
        inviting = [
            [round(fair * (1 + sign * fee * luck.uniform(near, far)), 2), lot * luck.randint(few, many)]
            for near, far, few, many in gap
        ]
        distant = [[round(fair * (1 + sign * fee * 4), 2), lot * 300]]
        books[symbol] = {"bids": inviting, "asks": distant} if sign > 0 else {"bids": distant, "asks": inviting}
    return books
