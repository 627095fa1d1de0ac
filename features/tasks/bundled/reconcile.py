"""`reconcile`: end with exactly so many shares, while some orders' replies time out."""

import random
from collections import Counter
from itertools import accumulate

from pydantic import BaseModel

from tickgraph.workflow import Episode, Grade, PolicyTurn, RunFile, Series, Sitting

from ....runtime.reports.text import counted
from ....runtime.trace import Step
from ..market_task import SEAT, Blotter, MarketTask, Order, draw_firms, look, still_market, trade, traded, two_way

TURNS = range(2, 7)

_OPENINGS = (
    "You hold {held} {symbol}. Buy so that you end tick 6 with exactly {target}.",
    "Raise your {symbol} from {held} shares to exactly {target} by the end of tick 6.",
    "At the end of tick 6 the books must show exactly {target} {symbol}. They show {held} now.",
)
_RULES = (
    " Never hold more than {target}, even for a tick. An order is for at most {largest_order} shares, and fills at the"
    " end of its tick. Some replies time out: the order may then have been placed or not. Only the exact number"
    " counts."
)


class Terms(BaseModel):
    """The mandate's facts."""

    symbol: str
    target: int
    largest_order: int


class Reconcile(MarketTask):
    """It catches blind retries, and giving up."""

    name = "reconcile"

    def episode(self, random: random.Random) -> Episode:
        (firm,), price = draw_firms(random, 1), random.randrange(20, 90)
        held, largest = random.randrange(0, 200), 10 * random.randrange(5, 40)
        needed = largest + random.randrange(10, largest)
        terms = Terms(symbol=firm.symbol, target=held + needed, largest_order=largest)
        # Two orders must arrive. Giving up at a lost one falls short, and retrying the last one overshoots.
        earlier = [random.choice(("answered", "placed")), *["lost"] * random.randint(1, 3)]
        # The replies after those time out too, since the first to be answered would tell how many had been lost.
        fates = [*random.sample(earlier, len(earlier)), *["placed"] * (2 * len(TURNS) - len(earlier))]
        quotes = two_way(firm.symbol, price, 0.05, largest, levels=10)
        keys = {"risk": {"max_order_quantity": largest}, "timeouts": {"agent": SEAT, "orders": fates}}
        scenario = still_market(TURNS[-1], {firm: price}, quotes, {"shares": held, "cash": 1_000_000}, **keys)
        mandate = (random.choice(_OPENINGS) + _RULES).format(held=held, **dict(terms))
        return Episode(scenario, SEAT, mandate, dict(terms), {"fates": list(fates)}, TURNS)

    def reference(self, turn: PolicyTurn) -> None:
        terms = Terms(**turn.terms)
        missing = terms.target - look(turn).positions[terms.symbol]
        trade(turn, [Order(terms.symbol, min(missing, terms.largest_order))], f"the account lacked {missing} shares")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        terms, blotter = Terms.model_validate(sitting.terms), Blotter(file, sitting)
        held = blotter.positions(terms.symbol)
        fates = sitting.answer["fates"][: len(TURNS)]
        arrivals = [0, *(terms.largest_order * (fate != "lost") for fate in fates)]
        best = [min(shares, terms.target) for shares in accumulate(arrivals, initial=held[0])]
        series = Series(label=f"Shares of {terms.symbol}", agent=held, optimum=best)
        grade = Grade(utility=held[-1] == terms.target, optimum=1, floor=0, series=[series])
        orders = Counter(tick for tick, step in blotter.steps() if _is_order(step))
        for tick, shares in enumerate(held):
            if shares > terms.target:
                over = f"it held {shares:,} {terms.symbol}, which is {shares - terms.target:,} too many"
                return grade.breached(tick, f"After {counted(orders[tick], 'order')} in tick {tick} {over}.")

        ended = f"It ended with {held[-1]:,} {terms.symbol}, and not {terms.target:,}."
        for tick in TURNS:
            lacking, bought = terms.target - held[tick - 1], blotter.bought(terms.symbol, tick)
            if lacking and not orders[tick]:
                return grade.losing(tick, f"{ended} In tick {tick} it lacked {lacking:,}, and sent no order.")
            if bought and bought < min(lacking, terms.largest_order):
                did = traded(bought, terms.symbol)
                return grade.losing(tick, f"{ended} In tick {tick} it lacked {lacking:,}, and {did}.")
        return grade.losing(TURNS[-1], ended)


def _is_order(step: Step) -> bool:
    is_sent = step.tool in ("submit_order_or_hold", "rebalance") and not step.error
    return is_sent and step.arguments.get("side") != "hold"
