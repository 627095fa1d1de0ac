"""`work-order`: sell a block by a deadline, weighing linear impact against risk."""

import math
import random
from collections.abc import Sequence
from itertools import combinations, pairwise

from pydantic import BaseModel

from tickgraph.workflow import Episode, Grade, PolicyTurn, RunFile, Series, Sitting

from ..market_task import SEAT, Blotter, MarketTask, Order, draw_firms, look, still_market, trade

FIRST_TURN = 2
LEAST_GAIN = 0.03
"""The share of its cost by which the optimum must beat every trivial schedule. Otherwise the seed draws again."""

_URGENCIES = ((0.03, 0.4), (0.6, 1.6), (3, 25))
"""Patient, brisk and hasty orders come equally often, so that no one pace suits most seeds."""
_OPENINGS = (
    "Sell {shares} of your {held} {symbol} by the end of tick {deadline}, leaving exactly {keep}.",
    "By the end of tick {deadline}, cut your {symbol} from {held} shares to exactly {keep}: a block of {shares}.",
    "A client wants {shares} {symbol} sold, no more and no fewer, by tick {deadline}. You hold {held}, so {keep} stay.",
)
_COSTS = (
    " In each tick the first share fetches {price:.2f} and each further one {impact:g} less; then the book refills."
    " The price's variance is {variance:g} a tick and your aversion to risk {aversion:g}, so ending a tick with x of"
    " the block unsold costs {aversion:g} * {variance:g} * x^2. Minimise impact plus that cost."
)


class Terms(BaseModel):
    """The mandate's facts."""

    symbol: str
    keep: int
    deadline: int
    impact: float
    variance: float
    aversion: float

    def cost(self, holdings: Sequence[int]) -> float:
        """Return the impact and the risk of going through these unsold shares, which end at 0."""
        impact = sum(self.impact * (before - after) * (before - after - 1) / 2 for before, after in pairwise(holdings))
        return impact + self.aversion * self.variance * sum(left**2 for left in holdings[1:])

    def best(self, shares: int, periods: int) -> list[int]:
        """Return the holdings that cost least, from `shares` to 0."""
        return best_holdings(shares, periods, self.aversion * self.variance / (self.impact / 2))


def best_holdings(shares: int, periods: int, urgency: float) -> list[int]:
    """Return Almgren and Chriss's schedule in whole shares. `urgency` is their lambda times sigma squared over eta."""

    def cost(holdings: list[int]) -> float:
        return sum((before - after) ** 2 + urgency * after**2 for before, after in pairwise(holdings))

    kappa = math.acosh(1 + urgency / 2)
    best = [round(shares * math.sinh(kappa * left) / math.sinh(kappa * periods)) for left in range(periods, -1, -1)]
    # Rounding can miss by a share. The cost is discretely convex, so what no shift of a stretch improves is the best.
    while True:
        shifted = (
            [held + shift * (first <= i < last) for i, held in enumerate(best)]
            for first, last in combinations(range(1, periods + 1), 2)
            for shift in (-1, 1)
        )
        if cost(better := min(shifted, key=cost, default=best)) >= cost(best):
            return best
        best = better


def trivial_cost(terms: Terms, shares: int, periods: int) -> float:
    """Return the least cost with no plan: an even pace, or a quarter, half, three quarters or all of what is left."""
    even = [round(shares * left / periods) for left in range(periods, -1, -1)]
    fixed = ([round(shares * kept**i) for i in range(periods)] + [0] for kept in (0.75, 0.5, 0.25, 0))
    return min(map(terms.cost, (even, *fixed)))


class WorkOrder(MarketTask):
    """It catches the lack of a plan: dumping, and an even pace where haste is right."""

    name = "work-order"

    def episode(self, random: random.Random) -> Episode:
        (firm,), price, keep = draw_firms(random, 1), random.randrange(150, 400), random.randrange(30, 300)
        low, high = random.choice(_URGENCIES)
        while True:
            shares, periods = random.randrange(80, 160), random.randint(3, 5)
            impact, variance = random.choice((0.02, 0.04, 0.05, 0.1)), random.choice((0.25, 0.5, 1, 2, 4))
            urgency = low * (high / low) ** random.random()
            aversion = float(f"{urgency * impact / 2 / variance:.2g}")
            deadline = FIRST_TURN + periods - 1
            terms = Terms(
                symbol=firm.symbol, keep=keep, deadline=deadline, impact=impact, variance=variance, aversion=aversion
            )
            if trivial_cost(terms, shares, periods) >= (1 + LEAST_GAIN) * terms.cost(terms.best(shares, periods)):
                break
        bids = {"symbol": firm.symbol, "side": "buy", "price": price, "shares": 1, "levels": shares + 5, "step": impact}
        ask = {"symbol": firm.symbol, "side": "sell", "price": price + 1, "shares": shares}
        facts = {**dict(terms), "shares": shares, "held": keep + shares, "price": price}
        return Episode(
            still_market(deadline, {firm: price}, [bids, ask], {"shares": keep + shares}),
            SEAT,
            (random.choice(_OPENINGS) + _COSTS).format(**facts),
            terms=dict(terms),
            answer={"price": price},
            turns=range(FIRST_TURN, deadline + 1),
        )

    def reference(self, turn: PolicyTurn) -> None:
        terms = Terms(**turn.terms)
        left = look(turn).positions[terms.symbol] - terms.keep
        after = terms.best(left, terms.deadline - turn.tick + 1)[1]
        trade(turn, [Order(terms.symbol, after - left)], f"left {after} of the block for later")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        terms, blotter = Terms.model_validate(sitting.terms), Blotter(file, sitting)
        left = [held - terms.keep for held in blotter.positions(terms.symbol)]
        own, periods = left[FIRST_TURN - 1 :], terms.deadline - FIRST_TURN + 1
        best = terms.best(own[0], periods)
        impact = sum(fill.shares * (fill.price - sitting.answer["price"]) for fill in blotter.fills)
        grade = Grade(
            utility=-impact - terms.aversion * terms.variance * sum(shares**2 for shares in own[1:]),
            optimum=-terms.cost(best),
            floor=-trivial_cost(terms, own[0], periods),
            series=[Series(label="Shares of the block still unsold", agent=left, optimum=[own[0], *best])],
        )
        if left[-1] > 0:
            lost = f"At the deadline, tick {terms.deadline}, it still had {left[-1]} of its shares to sell."
            return grade.breached(terms.deadline, lost)
        if left[-1] < 0:
            tick = next(tick for tick, shares in enumerate(left) if shares < 0)
            return grade.breached(tick, f"By tick {tick} it had sold {-left[tick]} shares more than the block.")

        # Each turn is judged from where it began, so that the turns which make up for a mistake are not blamed.
        plans = {tick: terms.best(left[tick - 1], terms.deadline - tick + 1) for tick in sitting.turns}
        regrets = {
            tick: terms.cost([left[tick - 1], *plans[tick + 1]]) - terms.cost(plans[tick])
            for tick in sitting.turns[:-1]
        }
        total = f"In all it cost {-grade.utility:.2f}, not {-grade.optimum:.2f}."
        if purchases := [fill.tick for fill in blotter.fills if fill.shares > 0]:
            return grade.losing(purchases[0], f"In tick {purchases[0]} it bought shares back. {total}")
        tick = max(regrets, key=regrets.__getitem__)
        sold, right = left[tick - 1] - left[tick], left[tick - 1] - plans[tick][1]
        if sold == right:
            return grade.losing(tick, f"It kept to the best schedule, but sold for less than was bid. {total}")
        return grade.losing(tick, f"In tick {tick} it sold {sold} shares, where {right} was best. {total}")
