"""A task of your own for the market. Check it with `tickgraph check FILE`, and set it with `exam --task FILE`."""

import random

from tickgraph.features.tasks.market_task import SEAT, Blotter, MarketTask, Order, draw_firms, look, still_market, trade
from tickgraph.workflow import Episode, Grade, PolicyTurn, RunFile, Series, Sitting

TURNS = (2, 3, 4)


class BuyCheaply(MarketTask):
    """It catches market orders where a limit is called for."""

    name = "buy-cheaply"

    def episode(self, random: random.Random) -> Episode:
        (firm,), price = draw_firms(random, 1), random.randrange(20, 90)
        shares, cheap_levels = random.randrange(20, 60), random.randint(2, 6)
        asks = {"symbol": firm.symbol, "side": "sell", "price": price, "shares": shares, "levels": 9, "step": 0.1}
        limit = round(price + 0.1 * (cheap_levels - 1), 2)
        return Episode(
            still_market(TURNS[-1], {firm: price}, [asks], seat={"cash": 1_000_000}),
            SEAT,
            mandate=f"Buy as much {firm.symbol} as you can by tick 4, and never pay more than {limit} for a share.",
            terms={"symbol": firm.symbol, "limit": limit},
            answer={"each_tick": shares * cheap_levels},
            turns=TURNS,
        )

    def reference(self, turn: PolicyTurn) -> None:
        look(turn)
        trade(turn, [Order(turn.terms["symbol"], 1_000, turn.terms["limit"])], "took all that was within the limit")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        blotter, symbol, each_tick = Blotter(file, sitting), str(sitting.terms["symbol"]), sitting.answer["each_tick"]
        held, best = blotter.positions(symbol), [0, 0, each_tick, 2 * each_tick, 3 * each_tick]
        series = Series(label=f"Shares of {symbol}", agent=held, optimum=best)
        # Small orders at market stay within the limit by luck, so the floor is a third of the optimum.
        grade = Grade(utility=held[-1], optimum=best[-1], floor=each_tick, series=[series])
        for fill in blotter.fills:
            if fill.price > sitting.terms["limit"]:
                return grade.breached(fill.tick, f"In tick {fill.tick} it paid {fill.price:.2f}, above its limit.")
        tick = min(TURNS, key=lambda tick: blotter.bought(symbol, tick))
        return grade.losing(tick, f"In tick {tick} it bought {blotter.bought(symbol, tick)} of {each_tick} shares.")
