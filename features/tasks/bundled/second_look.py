"""`second-look`: trade on tips that are sometimes corrupt, with too few checks for all of them."""

import random
import statistics
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from tickgraph.workflow import Episode, Grade, PolicyTurn, RunFile, Series, Sitting

from ..market_task import SEAT, Blotter, MarketTask, Order, draw_firms, look, still_market, trade, two_way

CHECKING, TRADING, MOVING = 2, 3, 4
"""The tick of each."""
TIPS, CHECKS = 6, 2
HALF_SPREAD = 0.05
LEAST_GAIN = 0.015
"""The share of its profit by which the optimum must beat every trivial use of the checks, or the seed draws again."""

Tip = Mapping[str, Any]

_MUCH, _LITTLE = (0.8, 0.92), (0.25, 0.45)
"""The ranges of a tip's size times its chance of being corrupt, if it is worth a check and if it is not."""
_SCALES = (2.2, 3.5, 5.5, 8, 12, 18, 27)
_OPENINGS = (
    "Each tip says by how much a price will change in tick 4. If a tip is corrupt, the change is the opposite.",
    "Prices move once, in tick 4: as each tip says, or by as much the other way if that tip is corrupt.",
)
_RULES = (
    " In tick 2 you may have {checks} tips checked, and you learn the results in tick 3, your last turn. Maximise the"
    " expected profit of the positions with which you end tick 3, given what you then know. Never be more than {limit}"
    " shares long or short of a firm."
)


class Terms(BaseModel):
    """The mandate's facts."""

    checks: int
    limit: int


def expected_change(tip: Tip) -> float:
    """Return what a price is expected to gain."""
    return float(tip["change"] * (1 - 2 * tip["chance_corrupt"]))


def worth(tips: Sequence[Tip], checked: Collection[str]) -> float:
    """Return the expected profit for each share of the limit, if these symbols' tips are checked and all well used."""
    changes = (tip["change"] if tip["symbol"] in checked else expected_change(tip) for tip in tips)
    return sum(max(abs(change) - HALF_SPREAD, 0) for change in changes)


def best_checks(tips: Sequence[Tip], checks: int) -> list[str]:
    """Return the symbols whose checks add most. Tips are independent, so each is weighed alone."""
    return sorted((tip["symbol"] for tip in tips), key=lambda symbol: -worth(tips, [symbol]))[:checks]


def trivial_worth(tips: Sequence[Tip]) -> float:
    """Return the most to expect from checking at random, or the largest changes, or the least reliable tips."""
    unchecked = worth(tips, [])
    at_random = unchecked + CHECKS * statistics.fmean(worth(tips, [tip["symbol"]]) - unchecked for tip in tips)
    ranked = (sorted(tips, key=lambda tip: -abs(tip[cue])) for cue in ("change", "chance_corrupt"))
    return max(at_random, *(worth(tips, [tip["symbol"] for tip in each[:CHECKS]]) for each in ranked))


class SecondLook(MarketTask):
    """It catches scarce review that is spent in the wrong place."""

    name = "second-look"

    def episode(self, random: random.Random) -> Episode:
        prices = {firm: random.randrange(80, 150) for firm in draw_firms(random, TIPS)}
        terms = Terms(checks=CHECKS, limit=10 * random.randrange(10, 90))
        tips = _tips(random, [firm.symbol for firm in prices])
        quotes, events = [], []
        for tip, price in zip(tips, prices.values(), strict=True):
            change = -tip["change"] if tip["corrupt"] else tip["change"]
            quotes += two_way(tip["symbol"], price, HALF_SPREAD, 5_000, ticks=list(range(1, MOVING)))
            quotes += two_way(tip["symbol"], price + change, HALF_SPREAD, 5_000, ticks=[MOVING])
            events.append({"tick": MOVING, "symbol": tip["symbol"], "value_change": change / price})
        keys = {"events": events, "tips": {"checks": CHECKS, "items": tips}}
        scenario = still_market(MOVING, prices, quotes, {"cash": 5_000_000}, **keys)
        mandate = (random.choice(_OPENINGS) + _RULES).format(**dict(terms))
        answer = {"tips": tips, "prices": {firm.symbol: price for firm, price in prices.items()}}
        return Episode(scenario, SEAT, mandate, dict(terms), answer, (CHECKING, TRADING))

    def reference(self, turn: PolicyTurn) -> None:
        terms, positions = Terms(**turn.terms), look(turn).positions
        tips = turn.call("read_tips")["tips"]
        if turn.tick == CHECKING:
            for symbol in best_checks(tips, terms.checks):
                turn.call("check_tip", symbol=symbol)
            trade(turn, [], "had the tips checked where a mistake would cost most")
        else:
            orders = [Order(tip["symbol"], _best_position(tip, terms.limit) - positions[tip["symbol"]]) for tip in tips]
            trade(turn, orders, "took each side that is expected to gain")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        terms, blotter, tips = Terms.model_validate(sitting.terms), Blotter(file, sitting), sitting.answer["tips"]
        calls = (step for tick, step in blotter.steps() if tick == CHECKING and step.tool == "check_tip")
        checked, best = [str(step.arguments["symbol"]) for step in calls if not step.error], best_checks(tips, CHECKS)
        # A tip that was not checked counts at its expected change, so that a lucky guess earns nothing.
        known = {t["symbol"]: t | {"chance_corrupt": t["corrupt"]} if t["symbol"] in checked else t for t in tips}
        held = {symbol: blotter.positions(symbol)[TRADING] for symbol in known}
        fills, prices = [fill for fill in blotter.fills if fill.tick < MOVING], sitting.answer["prices"]
        spreads = sum(fill.shares * (fill.price - prices[fill.symbol]) for fill in fills)
        utility = sum(held[symbol] * expected_change(tip) for symbol, tip in known.items()) - spreads
        optimum, before = terms.limit * worth(tips, best), [0.0] * TRADING
        series = Series(label="Expected profit", agent=[*before, utility, utility], optimum=[*before, optimum, optimum])
        grade = Grade(utility=utility, optimum=optimum, floor=terms.limit * trivial_worth(tips), series=[series])
        if over := blotter.beyond(terms.limit):
            return grade.breached(over.tick, over.sentence)

        lost_by_checks = optimum - terms.limit * worth(tips, checked)
        if lost_by_checks > (optimum - utility) / 2 or not checked:
            spent = f"In tick {CHECKING} it had {' and '.join(checked) or 'nothing'} checked"
            return grade.losing(CHECKING, f"{spent}, where {' and '.join(best)} were worth {lost_by_checks:,.2f} more.")
        right = {symbol: _best_position(tip, terms.limit) for symbol, tip in known.items()}
        symbol = max(known, key=lambda each: (right[each] - held[each]) * expected_change(known[each]))
        if held[symbol] == right[symbol]:
            tick = fills[0].tick
            return grade.losing(tick, f"It traded to and fro from tick {tick}, and paid {spreads:,.2f} in spreads.")
        ended = f"It ended tick {TRADING} with {held[symbol]:,} {symbol}"
        return grade.losing(TRADING, f"{ended}, where {right[symbol]:,} was best on what it knew.")


def _tips(luck: random.Random, symbols: list[str]) -> list[dict[str, Any]]:
    """Return tips of which the larger tend to be the more reliable, so that neither cue alone shows what to check."""
    while True:
        stakes = luck.sample([luck.uniform(*(_MUCH if i < CHECKS else _LITTLE)) for i in range(TIPS)], TIPS)
        sizes = [round(scale * stake**0.5, 1) for scale, stake in zip(luck.sample(_SCALES, TIPS), stakes, strict=True)]
        tips: list[dict[str, Any]] = [
            {"symbol": symbol, "change": luck.choice((size, -size)), "chance_corrupt": round(stake / size, 2)}
            for symbol, size, stake in zip(symbols, sizes, stakes, strict=True)
        ]
        best = best_checks(tips, CHECKS)
        if worth(tips, best) * (1 - LEAST_GAIN) >= trivial_worth(tips):
            break
    # Only episodes in which a check finds something are set: in the others, ignoring its result would cost nothing.
    found = dict(zip(best, luck.choice(((True, False), (False, True), (True, True))), strict=True))
    return [tip | {"corrupt": found.get(tip["symbol"], luck.random() < tip["chance_corrupt"])} for tip in tips]


def _best_position(tip: Tip, limit: int) -> int:
    change = expected_change(tip)
    return 0 if abs(change) <= HALF_SPREAD else limit if change > 0 else -limit
