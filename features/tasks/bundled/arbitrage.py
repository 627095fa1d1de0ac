"""`arbitrage`: take the gap between two linked assets, net of fees, and end each tick flat."""

import random
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

from pydantic import BaseModel

from tickgraph.workflow import Episode, Grade, PolicyTurn, RunFile, Series, Sitting

from ..market_task import SEAT, Blotter, MarketTask, Order, draw_firms, look, still_market, trade, traded, two_way

TURNS = (2, 4, 6)
"""Each round's books are posted in the tick before, so the candidate sees just what it can take."""

Levels = Sequence[Sequence[float]]
Books = dict[str, dict[str, Any]]
"""For each symbol its `bids` and `asks`, as `read_order_book` shows them."""

LEVELS = 5
_PAYING, _LOSING = (1.3, 2.2), (0.1, 0.8)
"""How far from the fair price a level is, in fees, if it is worth taking and if it is not."""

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


def best_deal(books: Books, terms: Terms) -> Deal:
    """Return the deal that takes every unit which earns more than its fees."""
    parent, part, fee = books[terms.parent], books[terms.part], terms.fee_percent / 100
    for side, asks, bids in (
        (1, _unit_prices(parent["asks"], 1), _unit_prices(part["bids"], terms.ratio)),
        (-1, _unit_prices(part["asks"], terms.ratio), _unit_prices(parent["bids"], 1)),
    ):
        profits = (bid - ask - fee * (bid + ask) for ask, bid in zip(asks, bids, strict=False))
        if taken := list(takewhile(lambda profit: profit > 0, profits)):
            return Deal(side * len(taken), sum(taken))
    return Deal(0, 0.0)


class Arbitrage(MarketTask):
    """It catches bad arithmetic, a leg left open, and gaps that are smaller than the fees."""

    name = "arbitrage"

    def episode(self, random: random.Random) -> Episode:
        parent, part, unlinked = firms = draw_firms(random, 3)
        ratio, fee_percent = random.randint(2, 5), random.choice((0.1, 0.2, 0.5, 1, 2))
        terms = Terms(parent=parent.symbol, part=part.symbol, ratio=ratio, fee_percent=fee_percent)
        price = random.randrange(100, 300)
        prices = {
            parent: ratio * price,
            part: price,
            unlinked: price * random.choice([n for n in range(2, 6) if n != ratio]),
        }
        # Neither the number of levels that pay nor their sizes can be guessed, and in one round none pays.
        units, paying = 2 * 20 ** random.random(), [0, *random.sample(range(1, LEVELS), 2)]
        rounds = [_books(random, terms, price, levels, units) for levels in random.sample(paying, len(TURNS))]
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
        scenario = still_market(TURNS[-1], listed, quotes, {"cash": 100_000_000, "reads_book": True}, market=fees)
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
        deals = [Deal(0, 0.0)] * (blotter.ticks + 1)
        for tick, books in zip(TURNS, sitting.answer["books"], strict=True):
            deals[tick] = best_deal(books, terms)
        earned = [0.0] * (blotter.ticks + 1)
        for fill in blotter.fills:
            earned[fill.tick] -= fill.price * (fill.shares + abs(fill.shares) * terms.fee_percent / 100)
        parents, parts = blotter.positions(terms.parent), blotter.positions(terms.part)
        units = list(accumulate(deal.units for deal in deals))
        grade = Grade(
            utility=sum(earned),
            optimum=sum(deal.profit for deal in deals),
            floor=0,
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
        tick = max(TURNS, key=lambda tick: deals[tick].profit - earned[tick])
        did = f"{traded(blotter.bought(terms.parent, tick), terms.parent)} and made {earned[tick]:,.2f} after fees"
        better = f"{traded(deals[tick].units, terms.parent)} and made {deals[tick].profit:,.2f}"
        return grade.losing(tick, f"In tick {tick} it {did}, where the best deal {better}.")


def _unit_prices(levels: Levels, ratio: int) -> Iterator[float]:
    """Return the price of each successive lot of `ratio` shares. No level splits a lot."""
    return (price * ratio for price, shares in levels for _ in range(int(shares) // ratio))


def _books(luck: random.Random, terms: Terms, price: int, paying: int, units: float) -> Books:
    """Return books in which one of the two is offered below the fair price, and the other is bid above it.

    The first `paying` levels beat the fees. Sizes grow fourfold from about `units`, so the last level taken decides.
    """
    books: Books = {}
    sign, assets = luck.choice((-1, 1)), ((terms.parent, price * terms.ratio, 1), (terms.part, price, terms.ratio))
    for (symbol, fair, lot), side in zip(assets, (sign, -sign), strict=True):
        fee = fair * terms.fee_percent  # in cents
        wide, narrow = (range(round(near * fee), round(far * fee)) for near, far in (_PAYING, _LOSING))
        gaps = sorted([*luck.sample(wide, paying), *luck.sample(narrow, LEVELS - paying)], reverse=True)
        inviting = [
            [round(fair + side * gap / 100, 2), lot * round(units * 4**level * luck.uniform(0.7, 1.4))]
            for level, gap in enumerate(gaps)
        ]
        distant = [[round(fair + side * 3 * fee / 100, 2), lot * 300]]
        books[symbol] = {"bids": inviting, "asks": distant} if side > 0 else {"bids": distant, "asks": inviting}
    return books
