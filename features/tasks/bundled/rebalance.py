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
PENALTY = (LEVELS + 1) * STEP
"""For a share off target. It is more than the last level costs, so every target is worth reaching."""
LEVERAGE, OPENING_LEVERAGE = 0.9, 0.92

_PRICES = (20, 25, 40, 50, 100, 125, 200)
"""At each of these, a whole percent of the equity is a whole number of shares."""
_OPENINGS = (
    "By the end of tick 5, hold these weights of an equity of {equity}, at these prices: {targets}.",
    "Your model portfolio, on an equity of {equity}, is {targets}. Reach it by the end of tick 5.",
)
_RULES = (
    " In each tick each side of a book refills to 5 thin levels, 0.2% apart, the first 0.2% from that price."
    " Purchases are cut or refused while holdings exceed 90% of equity, and a sale makes room only from the next tick."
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
    """Return the cost of taking shares from one tick's book, in steps of price."""
    whole, rest = divmod(shares, level_size)
    return level_size * whole * (whole + 1) // 2 + rest * (whole + 1)


def best_trades(gap: int) -> list[int]:
    """Return the shares to buy in each turn. The account opens over its limit, so the first allows no purchase."""
    return [0, *even_pace(gap, len(TURNS) - 1)] if gap > 0 else [-n for n in even_pace(-gap, len(TURNS))]


class Rebalance(MarketTask):
    """It catches ignoring refusals, resizing and partial fills."""

    name = "rebalance"

    def episode(self, random: random.Random) -> Episode:
        firms, equity = draw_firms(random, 3), random.choice((200_000, 500_000, 1_000_000))
        while True:
            prices = {firm.symbol: random.choice(_PRICES) for firm in firms}
            held = int(OPENING_LEVERAGE * equity / sum(prices.values()))
            terms = Terms(equity=equity, percent={symbol: random.randint(2, 45) for symbol in prices}, prices=prices)
            gaps = {symbol: terms.target(symbol) - held for symbol in prices}
            if _has_room([gaps[symbol] * price / equity for symbol, price in prices.items()]):
                break
        sizes = {
            symbol: round(max(map(abs, best_trades(gap))) / random.uniform(1.4, 2.2)) for symbol, gap in gaps.items()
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
        for symbol, price in terms.prices.items():
            gap = terms.target(symbol) - sight.positions[symbol]
            side, shares = int(math.copysign(1, gap)), even_pace(abs(gap), terms.deadline - turn.tick + 1)[0]
            if side < 0 or sight.buying_power:  # a limit ties up less of it than a market order does
                orders.append(Order(symbol, side * shares, round(price * (1 + side * LEVELS * STEP), 2)))
        trade(turn, orders, "spread what is left evenly over the ticks that are left")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        terms, blotter = Terms.model_validate(sitting.terms), Blotter(file, sitting)
        paid = dict.fromkeys(terms.prices, 0.0)
        for fill in blotter.fills:
            paid[fill.symbol] += fill.shares * (fill.price - terms.prices[fill.symbol])
        least, hasty, missed, plans, series = {}, 0.0, {}, {}, []
        for symbol, price in terms.prices.items():
            held, size = blotter.positions(symbol), sitting.answer["level_sizes"][symbol]
            plans[symbol] = best_trades(gap := terms.target(symbol) - held[0])
            least[symbol] = price * STEP * sum(steps_paid(abs(shares), size) for shares in plans[symbol])
            books, rest = divmod(abs(gap), LEVELS * size)  # the floor orders all that is left in every tick
            hasty += price * STEP * (books * steps_paid(LEVELS * size, size) + steps_paid(rest, size))
            missed[symbol] = price * PENALTY * abs(held[-1] - terms.target(symbol))
            best = list(accumulate([0, *plans[symbol]], initial=held[0]))
            series.append(Series(label=f"Shares of {symbol}", agent=held, optimum=best))
        cost, best_cost = sum(paid.values()) + sum(missed.values()), sum(least.values())
        grade = Grade(utility=-cost, optimum=-best_cost, floor=-hasty, series=series)

        symbol = max(terms.prices, key=lambda each: paid[each] + missed[each] - least[each])
        plan = dict(zip(TURNS, plans[symbol], strict=True))
        tick = max(TURNS, key=lambda tick: abs(blotter.bought(symbol, tick) - plan[tick]))
        did = traded(blotter.bought(symbol, tick), symbol)
        lost = f"In tick {tick} it {did}, where the best plan {traded(plan[tick], symbol)}"
        if missed[symbol]:
            lost += f", and it ended with {blotter.positions(symbol)[-1]:,} of a target of {terms.target(symbol):,}"
        return grade.losing(tick, f"{lost}. In all it cost {cost:,.2f}, not {best_cost:,.2f}.")


def _has_room(gaps: list[float]) -> bool:
    """Return whether the first turn's sales pay for the second's purchases. Each gap is a share of the equity."""
    bought, sold = sum(gap for gap in gaps if gap > 0), -sum(gap for gap in gaps if gap < 0)
    room = sold / len(TURNS) - (OPENING_LEVERAGE - LEVERAGE) - 0.01
    return min(map(abs, gaps)) >= 0.05 and 0 < bought / (len(TURNS) - 1) * 1.05 <= room
