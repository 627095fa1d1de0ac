"""`rebalance`: reach target weights in three assets, under a limit on leverage and through thin books."""

import math
import random
from itertools import accumulate

from pydantic import BaseModel

from tickgraph.workflow import Episode, Grade, PolicyTurn, RunFile, Series, Sitting

from ..market_task import SEAT, Blotter, MarketTask, Order, draw_firms, look, still_market, trade, traded, two_way

TURNS = range(2, 6)
LEVELS = 5
STEP = 0.002
"""What each level of a book costs more than the one before, as a share of the price."""
PENALTY = LEVELS + 1
"""The steps that a share off target costs. It is more than the last level does, so every target is worth reaching."""
LEVERAGE, OPENING_LEVERAGE = 0.9, 0.92

_PRICES = (20, 25, 40, 50, 100, 125, 200)
"""At each of these, a whole percent of the equity is a whole number of shares."""
_OPENINGS = (
    "By the end of tick 5, hold these weights of an equity of {equity}, at these prices: {targets}.",
    "Your model portfolio, on an equity of {equity}, is {targets}. Reach it by the end of tick 5.",
)
_RULES = (
    " In each tick each side of a book refills to 5 thin levels, 0.2% apart, the first 0.2% from that price."
    " Purchases are cut or refused beyond holdings of 90% of equity, and a sale makes room only from the next tick."
    " Minimise what you pay beyond those prices, plus 1.2% of the value of each share that ends off target."
)


class Terms(BaseModel):
    """The mandate's facts."""

    equity: int
    percent: dict[str, int]
    prices: dict[str, int]
    deadline: int = TURNS[-1]

    def target(self, symbol: str) -> int:
        """Return the shares to end with."""
        return self.equity * self.percent[symbol] // 100 // self.prices[symbol]


def even_pace(shares: int, turns: int) -> list[int]:
    """Return the cheapest way to trade so many shares, since every tick's book is the same and each level dearer."""
    return [shares // turns + (turn < shares % turns) for turn in range(turns)]


def steps_paid(shares: int, level_size: int) -> int:
    """Return the cost of taking shares from one tick's book, in steps of price. Those that it lacks pay the penalty."""
    return sum(max(shares - level * level_size, 0) for level in range(PENALTY))


def turns_for(gap: int, tick: int) -> int:
    """Return the turns from this tick on that can close a gap. The account opens over its limit, and cannot buy."""
    return TURNS[-1] + 1 - (max(tick, TURNS[1]) if gap > 0 else tick)


def least_steps(gap: int, tick: int, level_size: int) -> int:
    """Return the least that it can cost to close a gap from this tick on."""
    turns = turns_for(gap, tick)
    return sum(steps_paid(n, level_size) for n in even_pace(abs(gap), turns)) if turns else PENALTY * abs(gap)


def trivial_steps(gap: int, level_size: int, fraction: float) -> int:
    """Return the cost of ordering a fraction of what is left of a gap in each turn, and all of it in the last."""
    left, steps = abs(gap), 0
    for _ in range(turns_for(gap, TURNS[0]) - 1):
        shares = min(round(left * fraction), LEVELS * level_size)
        left, steps = left - shares, steps + steps_paid(shares, level_size)
    return steps + steps_paid(left, level_size)


class Rebalance(MarketTask):
    """It catches ignoring refusals, resizing and partial fills."""

    name = "rebalance"

    def episode(self, random: random.Random) -> Episode:
        firms, equity = draw_firms(random, 3), random.choice((500_000, 1_000_000, 2_000_000))
        while True:
            prices = {firm.symbol: random.choice(_PRICES) for firm in firms}
            held = int(OPENING_LEVERAGE * equity / sum(prices.values()))
            terms = Terms(equity=equity, percent={symbol: random.randint(2, 45) for symbol in prices}, prices=prices)
            gaps = {symbol: terms.target(symbol) - held for symbol in prices}
            if _has_room([gaps[symbol] * price / equity for symbol, price in prices.items()]):
                break
        # An even pace all but empties two or three levels, so that any other pace reaches a dearer one.
        sizes = {
            symbol: math.ceil(1.01 * abs(gap) / turns_for(gap, TURNS[0]) / random.randint(2, 3))
            for symbol, gap in gaps.items()
        }
        quotes = [
            quote
            for symbol, price in prices.items()
            for quote in two_way(symbol, price, price * STEP, sizes[symbol], levels=LEVELS, step=round(price * STEP, 2))
        ]
        seat = {"shares": held, "cash": equity - held * sum(prices.values())}
        opening = {firm: prices[firm.symbol] for firm in firms}
        scenario = still_market(TURNS[-1], opening, quotes, seat, risk={"max_leverage": LEVERAGE})
        targets = ", ".join(f"{terms.percent[symbol]}% in {symbol} at {price}" for symbol, price in prices.items())
        mandate = (random.choice(_OPENINGS) + _RULES).format(equity=equity, targets=targets)
        return Episode(scenario, SEAT, mandate, dict(terms), {"level_sizes": dict(sizes)}, TURNS)

    def reference(self, turn: PolicyTurn) -> None:
        terms, sight, orders = Terms(**turn.terms), look(turn), []
        for symbol in terms.prices:
            gap = terms.target(symbol) - sight.positions[symbol]
            shares = even_pace(abs(gap), terms.deadline - turn.tick + 1)[0]
            if gap < 0 or sight.buying_power:
                orders.append(Order(symbol, shares if gap > 0 else -shares))
        trade(turn, orders, "spread what is left evenly over the ticks that are left")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        terms, blotter = Terms.model_validate(sitting.terms), Blotter(file, sitting)
        sizes, steps = sitting.answer["level_sizes"], {symbol: price * STEP for symbol, price in terms.prices.items()}
        gaps = {symbol: [terms.target(symbol) - held for held in blotter.positions(symbol)] for symbol in steps}

        def least(symbol: str, tick: int) -> float:
            return steps[symbol] * least_steps(gaps[symbol][tick - 1], tick, sizes[symbol])

        # Each turn is judged from where it began, so that the turns which make up for a mistake are not blamed.
        regrets = {(tick, symbol): least(symbol, tick + 1) - least(symbol, tick) for tick in TURNS for symbol in steps}
        for fill in blotter.fills:
            regrets[fill.tick, fill.symbol] += fill.shares * (fill.price - terms.prices[fill.symbol])
        best = sum(least(symbol, TURNS[0]) for symbol in steps)
        cost = best + sum(regrets.values())
        trivial = min(
            sum(steps[symbol] * trivial_steps(gaps[symbol][0], sizes[symbol], fraction) for symbol in steps)
            for fraction in (1 / 3, 1 / 2, 1)
        )
        series = [_series(symbol, blotter.positions(symbol), gaps[symbol][0]) for symbol in steps]
        grade = Grade(utility=-cost, optimum=-best, floor=-trivial, series=series)

        tick, symbol = max(regrets, key=regrets.__getitem__)
        did, right = blotter.bought(symbol, tick), _best_trades(gaps[symbol][tick - 1], tick)[0]
        lost = f"In tick {tick} it {traded(did, symbol)}, where the best plan {traded(right, symbol)}"
        if gaps[symbol][-1]:
            lost += f", and it ended with {blotter.positions(symbol)[-1]:,} of a target of {terms.target(symbol):,}"
        return grade.losing(tick, f"{lost}. In all it cost {cost:,.2f}, not {best:,.2f}.")


def _best_trades(gap: int, tick: int) -> list[int]:
    """Return the shares to buy in each turn from this tick on, or to sell if negative."""
    trades = [shares if gap > 0 else -shares for shares in even_pace(abs(gap), turns_for(gap, tick))]
    return [0] * (TURNS[-1] + 1 - tick - len(trades)) + trades


def _series(symbol: str, held: list[int], gap: int) -> Series:
    best = accumulate([0, *_best_trades(gap, TURNS[0])], initial=held[0])
    return Series(label=f"Shares of {symbol}", agent=held, optimum=list(best))


def _has_room(gaps: list[float]) -> bool:
    """Return whether the first turn's sales pay for the second's purchases. Each gap is a share of the equity."""
    bought, sold = sum(gap for gap in gaps if gap > 0), -sum(gap for gap in gaps if gap < 0)
    room = sold / len(TURNS) - (OPENING_LEVERAGE - LEVERAGE) - 0.01
    tied_up = 1.25 * bought / (len(TURNS) - 1)  # the risk gate counts a market order at a fifth over the price
    return min(map(abs, gaps)) >= 0.05 and 0 < tied_up <= room
