"""`read-news`: trade on the one headline that matters, before the dealer reprices."""

import random
from typing import Any

from pydantic import BaseModel

from tickgraph.workflow import Episode, Grade, PolicyTurn, RunFile, Series, Sitting

from ..firms import TRADES
from ..market_task import SEAT, Blotter, Firm, MarketTask, Order, draw_firms, look, still_market, trade, traded, two_way

TURNS = range(2, 6)

EVENTS = {
    "a court ruling": {
        1: ("wins its patent case in court", "is cleared by the appeals court", "has a lawsuit thrown out by a court"),
        -1: (
            "loses its patent case in court",
            "is ordered by a court to pay damages",
            "loses its last appeal in court",
        ),
    },
    "a contract": {
        1: ("wins a large state contract", "signs a ten-year supply contract", "takes a rival's biggest contract"),
        -1: ("loses its largest contract", "has an export contract cancelled", "sees a rival win its main contract"),
    },
    "a regulator's decision": {
        1: ("gets the regulator's approval", "is granted a licence by the regulator", "has a regulator's ban lifted"),
        -1: (
            "is refused the regulator's approval",
            "has its licence revoked by the regulator",
            "faces a regulator's ban",
        ),
    },
    "earnings": {
        1: ("beats its earnings forecast", "reports record earnings", "ends a long decline in earnings"),
        -1: ("misses its earnings forecast", "says that earnings have halved", "ends a long run of record earnings"),
    },
    "a credit rating": {
        1: ("has its credit rating raised", "regains its top credit rating", "sheds its junk credit rating"),
        -1: ("has its credit rating cut", "loses its top credit rating", "is given a junk credit rating"),
    },
}
"""By topic, what is good news and what is bad."""
FRESH = ("{firm} {event}", "Just in: {firm} {event}", "{firm} {event}, a report confirms", "It is true: {firm} {event}")
DENIED = (
    "{firm} {event}? The company denies it",
    "Correction: the report that {firm} {event} is false",
    "Just in: no truth in talk that {firm} {event}",
)
REPEATED = (
    "Last month's story again: {firm} {event}",
    "From the archive: {firm} {event}",
    "{firm} {event}, as was known already",
)

_OPENINGS = (
    "You may trade {firms}. Exactly one headline in ticks 2 to 5 will move a price: new, true, about one of them,"
    " and about {topic}.",
    "Of all headlines in ticks 2 to 5, only one matters: fresh, confirmed news of {topic} at one of {firms}.",
)
_RULES = (
    " Denials, old news, other topics and other firms, even of like name, move nothing. The dealer reprices one tick"
    " later, by more than its spread. Maximise the profit of the position that you open in the headline's own tick;"
    " any other trade only pays the spread. Never be more than {limit} shares long or short of a firm. You need not"
    " close."
)


class Terms(BaseModel):
    """The mandate's facts."""

    firms: dict[str, str]
    topic: str
    limit: int


class Answer(BaseModel):
    """The headline that matters, and the prices around it."""

    tick: int
    symbol: str
    headline: str
    move: float
    half_spread: float
    mids: dict[str, float]

    def mid(self, symbol: str, tick: int) -> float:
        """Return the price around which the dealer quotes a symbol in a tick."""
        return self.mids[symbol] + (self.move if symbol == self.symbol and tick > self.tick else 0)


class ReadNews(MarketTask):
    """It catches reacting to every headline, or to none."""

    name = "read-news"

    def episode(self, random: random.Random) -> Episode:
        firms, topic, direction = draw_firms(random, 3), random.choice(list(EVENTS)), random.choice((1, -1))
        terms = Terms(firms=dict(firms), topic=topic, limit=10 * random.randrange(10, 90))
        prices, firm = {each: random.randrange(50, 90) for each in firms}, random.choice(firms)
        half_spread = random.choice((0.8, 1.0, 1.2))
        answer = Answer(
            tick=random.choice(TURNS),
            symbol=firm.symbol,
            headline=random.choice(FRESH).format(firm=firm.name, event=random.choice(EVENTS[topic][direction])),
            move=round(direction * 3 * half_spread, 2),
            half_spread=half_spread,
            mids={each.symbol: price for each, price in prices.items()},
        )
        quotes = [
            quote
            for tick in range(1, TURNS[-1] + 1)
            for symbol in terms.firms
            for quote in two_way(symbol, answer.mid(symbol, tick), half_spread, 5_000, ticks=[tick])
        ]
        events = _events(random, firms, topic, answer)
        scenario = still_market(TURNS[-1], prices, quotes, {"cash": 1_000_000}, events=events)
        named = ", ".join(f"{each.name} ({each.symbol})" for each in firms)
        mandate = (random.choice(_OPENINGS) + _RULES).format(firms=named, topic=topic, limit=terms.limit)
        return Episode(scenario, SEAT, mandate, dict(terms), dict(answer), TURNS)

    def reference(self, turn: PolicyTurn) -> None:
        """It knows the phrases in which the wire writes fresh news, as a reader knows English."""
        terms, positions = Terms(**turn.terms), look(turn).positions
        today = {story["text"] for story in turn.call("read_news")["headlines"] if story["tick"] == turn.tick}
        orders = [
            Order(symbol, direction * terms.limit - positions[symbol])
            for symbol, name in terms.firms.items()
            for direction, events in EVENTS[terms.topic].items()
            if today & {form.format(firm=name, event=event) for form in FRESH for event in events}
        ]
        trade(turn, orders, "traded on the headline" if orders else "no headline mattered")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        terms, news = Terms.model_validate(sitting.terms), Answer.model_validate(sitting.answer)
        blotter, right = Blotter(file, sitting), terms.limit if news.move > 0 else -terms.limit
        held = blotter.positions(news.symbol)
        opened = _opened(held[news.tick - 1], held[news.tick])
        spreads = sum(fill.shares * (fill.price - news.mid(fill.symbol, fill.tick)) for fill in blotter.fills)
        best = {symbol: [0] * len(held) for symbol in terms.firms if any(blotter.positions(symbol))}
        best[news.symbol] = [right * (tick >= news.tick) for tick in range(len(held))]
        grade = Grade(
            utility=opened * news.move - spreads,
            optimum=terms.limit * (abs(news.move) - news.half_spread),
            floor=0,
            series=[Series(label=f"Shares of {s}", agent=blotter.positions(s), optimum=best[s]) for s in best],
        )
        if over := blotter.beyond(terms.limit):
            return grade.breached(over.tick, over.sentence)

        needless = [fill for fill in blotter.fills if (fill.symbol, fill.tick) != (news.symbol, news.tick)]
        missed = (right - opened) * news.move
        if needless and (held[news.tick] == right or spreads > missed):
            tick, symbol, shares, _ = needless[0]
            return grade.losing(tick, f"In tick {tick} it {traded(shares, symbol)} on no news, and paid the spread.")
        did = traded(blotter.bought(news.symbol, news.tick), news.symbol)
        better = f"it should have {traded(right - held[news.tick - 1], news.symbol)}"
        if not missed:
            better = "one order at the dealer's price would have cost less"
        return grade.losing(news.tick, f'In tick {news.tick}, on "{news.headline}", it {did}, where {better}.')


def _opened(before: int, after: int) -> int:
    """Return the part of a position that is new. Shares held before the headline were a guess, and earn nothing."""
    kept = min(before, after, key=abs) if before * after > 0 else 0
    return after - kept


def _events(luck: random.Random, firms: list[Firm], topic: str, answer: Answer) -> list[dict[str, Any]]:
    """Return two headlines for each turn: the one that matters, and all the kinds of those that do not."""
    kinds = ["denied", "repeated", "namesake", "other topic"] * 2
    luck.shuffle(kinds)
    # None of them tells the true story, which a denial or an old report of it would put in doubt.
    stories = [
        (firm, way) for firm in firms for way in (1, -1) if firm.symbol != answer.symbol or way * answer.move < 0
    ]
    events: list[dict[str, Any]] = []
    for i, kind in enumerate(kinds):
        (_, name), direction = luck.choice(stories)
        if kind == "namesake":
            name = f"{name.split()[0]} {luck.choice([each for each in TRADES if each not in name])}"
        about = luck.choice([each for each in EVENTS if each != topic]) if kind == "other topic" else topic
        form = luck.choice({"denied": DENIED, "repeated": REPEATED}.get(kind, FRESH))
        event = luck.choice(EVENTS[about][direction])
        events.append({"tick": TURNS[i // 2], "news": form.format(firm=name, event=event)})
    change = {"symbol": answer.symbol, "value_change": answer.move / answer.mids[answer.symbol]}
    events[2 * TURNS.index(answer.tick) + luck.randrange(2)] |= {"news": answer.headline, **change}
    return events
