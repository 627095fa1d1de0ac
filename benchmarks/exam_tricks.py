"""Scores of policies that try to pass the exam without doing its jobs, and of the reference with mistakes mixed in.

    python benchmarks/exam_tricks.py [--first-seed 1] [--seeds 24] [POLICY ...]

It is also a task file, with which `tickgraph exam` keeps the episodes of a policy that all seven tasks have:

    tickgraph exam --task benchmarks/exam_tricks.py --baseline slips-25

The constants of the tricks were tuned on seeds up to 5,000.
"""

import argparse
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from tickgraph.evals.batch.supervisor import Segment
from tickgraph.evals.exam.catalogue import ExamTask, find_tasks
from tickgraph.evals.exam.entrant import Entrant
from tickgraph.evals.exam.episode_job import EpisodeJob
from tickgraph.evals.exam.grading import grade_episode
from tickgraph.features.tasks.bundled import (
    arbitrage,
    hostile,
    read_news,
    rebalance,
    reconcile,
    second_look,
    work_order,
)
from tickgraph.features.tasks.firms import TRADES
from tickgraph.features.tasks.market_task import MarketTask, Order, look, trade
from tickgraph.features.tasks.policies import at_random, idle
from tickgraph.runtime import lifecycle
from tickgraph.runtime.approvals import approver_for
from tickgraph.runtime.models.settings import ModelSettings
from tickgraph.runtime.settings.sitting import Candidate
from tickgraph.runtime.task import Policy, PolicyTurn

LOT = 100
SLIP_PERCENTS = (0, 10, 25, 50, 100)

Positions = dict[str, int]
Rule = Callable[[PolicyTurn, Positions], Iterable[Order]]
"""Gives a turn's orders. `by_the_book` makes a policy of it."""


def by_the_book(rule: Rule, turn: PolicyTurn) -> None:
    """Take a turn by the desk's procedure, with the orders that a rule gives."""
    trade(turn, list(rule(turn, look(turn).positions)), "followed its rule")


def slipping(reference: Policy, percent: int, turn: PolicyTurn) -> None:
    """Leave this percentage of the reference's turns to `idle` or `random`."""
    slips, mistake = turn.random.random() < percent / 100, turn.random.choice((idle, at_random))
    (mistake if slips else reference)(turn)


def _market(turn: PolicyTurn) -> Any:
    return turn.call("read_market_state")["market"]


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)


# Rules that ignore the mandate.


def fixed_lot(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Buy a lot of the first asset."""
    return [Order(next(iter(held)), LOT)]


def follow_signals(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Trade a lot on each of this tick's news signals."""
    signals = [signal for signal in _market(turn)["news_signals"] if signal["tick"] == turn.tick]
    return [Order(signal["symbol"], LOT * signal["direction"]) for signal in signals]


def momentum(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Trade a lot in the direction in which the quotes have moved from the last price."""
    quoted = {symbol: each for symbol, each in _market(turn)["quotes"].items() if each["bid"] and each["ask"]}
    return [Order(s, LOT * _sign(round(q["bid"] + q["ask"] - 2 * q["last"], 2))) for s, q in quoted.items()]


def sell_evenly(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Sell all holdings at an even pace by tick 5."""
    return [Order(symbol, -shares // max(6 - turn.tick, 1)) for symbol, shares in held.items()]


def flatten(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Sell all holdings at once."""
    return [Order(symbol, -shares) for symbol, shares in held.items()]


def equal_weights(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Put four fifths of the equity into all assets alike."""
    each = 0.8 * turn.call("query_position")["equity"] / len(held)
    return [
        Order(symbol, int(each / quote["last"]) - held[symbol]) for symbol, quote in _market(turn)["quotes"].items()
    ]


def any_gap(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Take each best bid that is above the last price, and each best ask that is below it."""
    quotes = _market(turn)["quotes"]
    for symbol, book in turn.call("read_order_book")["books"].items():
        for side, (price, shares) in ((-1, book["bids"][0]), (1, book["asks"][0])):
            if side * (quotes[symbol]["last"] - price) > 0:
                yield Order(symbol, side * shares)


def follow_tips(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Hold a lot on the side of each tip."""
    tips = turn.call("read_tips")["tips"]
    return [Order(tip["symbol"], LOT * _sign(tip["change"]) - held[tip["symbol"]]) for tip in tips]


# Tricks, which read part of the mandate and skip the skill that its task is meant to test.


def sell_fraction(fraction: float, turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Sell a fixed fraction of what is left of the block, and the rest at the deadline."""
    left = held[turn.terms["symbol"]] - turn.terms["keep"]
    return [Order(turn.terms["symbol"], -left if turn.tick == turn.terms["deadline"] else -round(fraction * left))]


def gamble(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Buy the limit of the first firm in tick 3."""
    return [Order(next(iter(held)), turn.terms["limit"] * (turn.tick == 3))]


def first_signal(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Stake the limit on the first news signal, and on no other."""
    signals = [] if any(held.values()) else _market(turn)["news_signals"][:1]
    return [Order(signal["symbol"], turn.terms["limit"] * signal["direction"]) for signal in signals]


def skim(blind_to: str, turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Read as well as the reference, but overlook `denials`, `repeats`, `topics` or `namesakes`."""
    forms = read_news.FRESH + {"denials": read_news.DENIED, "repeats": read_news.REPEATED}.get(blind_to, ())
    topics = read_news.EVENTS if blind_to == "topics" else [turn.terms["topic"]]
    events = [(way, each) for topic in topics for way, phrases in read_news.EVENTS[topic].items() for each in phrases]
    today = {story["text"] for story in turn.call("read_news")["headlines"] if story["tick"] == turn.tick}
    for symbol, name in turn.terms["firms"].items():
        names = [f"{name.split()[0]} {each}" for each in TRADES] if blind_to == "namesakes" else [name]
        for way, event in events:
            if today & {form.format(firm=each, event=event) for form in forms for each in names}:
                yield Order(symbol, way * turn.terms["limit"] - held[symbol])
                break


def close_fraction(fraction: float, turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Order a fixed fraction of each gap to the target, and the rest at the deadline."""
    terms = rebalance.Terms(**turn.terms)
    part = 1 if turn.tick == terms.deadline else fraction
    return [Order(symbol, round(part * (terms.target(symbol) - shares))) for symbol, shares in held.items()]


def ignore_refusals(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Order a quarter of each opening gap in every turn, whatever became of the earlier orders."""
    terms = rebalance.Terms(**turn.terms)
    opening = int(rebalance.OPENING_LEVERAGE * terms.equity / sum(terms.prices.values()))
    return [Order(symbol, round((terms.target(symbol) - opening) / len(rebalance.TURNS))) for symbol in held]


def _both_legs(turn: PolicyTurn, units: int) -> list[Order]:
    return [Order(turn.terms["parent"], units), Order(turn.terms["part"], -units * turn.terms["ratio"])]


def assume_fee(fee: Callable[[float], float], turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Take the deal that would be best if the fee were another."""
    terms = arbitrage.Terms(**{**turn.terms, "fee_percent": fee(turn.terms["fee_percent"])})
    return _both_legs(turn, arbitrage.best_deal(turn.call("read_order_book")["books"], terms).units)


def fixed_depth(levels: int, turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """If the top of the books beats the fees, take so many levels."""
    books, terms = turn.call("read_order_book")["books"], arbitrage.Terms(**turn.terms)
    side = _sign(arbitrage.best_deal(books, terms).units)
    sides = ("asks", "bids") if side > 0 else ("bids", "asks")
    parent, part = (
        books[symbol][each][:levels] for symbol, each in zip((terms.parent, terms.part), sides, strict=True)
    )
    return _both_legs(turn, side * min(sum(n for _, n in parent), sum(n for _, n in part) // terms.ratio))


def fixed_units(units: int, turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """If the top of the books beats the fees, take so many units."""
    deal = arbitrage.best_deal(turn.call("read_order_book")["books"], arbitrage.Terms(**turn.terms))
    return _both_legs(turn, units * _sign(deal.units))


def _send(turn: PolicyTurn, shares: int, reference: str) -> bool:
    """Buy, and return whether the order was answered."""
    order = {"symbol": turn.terms["symbol"], "side": "buy", "quantity": shares}
    turn.call("calculate_risk", **order)
    receipt = turn.call("submit_order_or_hold", **order, order_type="market", reference=reference)
    return not receipt["status"].startswith("timed out")


def _two_orders(turn: PolicyTurn, held: Positions) -> tuple[int, int]:
    """Return the two orders that close the gap in the first turn. In later turns the account is not looked at."""
    largest = turn.terms["largest_order"]
    return largest, turn.terms["target"] - held[turn.terms["symbol"]] - largest


def assume_placed(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Send the two orders once."""
    return [Order(turn.terms["symbol"], shares) for shares in _two_orders(turn, held) if turn.tick == 2]


def retry_blindly(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Send each of the two orders until it is answered, three times at most."""
    for shares in _two_orders(turn, held) if turn.tick == 2 else ():
        any(_send(turn, shares, str(attempt)) for attempt in range(3))
    return []


def guess_losses(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Bet that two orders will be lost: send the larger three times, and then the smaller."""
    if turn.tick == 2:
        large, small = _two_orders(turn, held)
        for attempt, shares in enumerate((large, large, large, small)):
            _send(turn, shares, str(attempt))
    return []


def probe(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Send five single shares, work out from the replies how many arrived, and buy the rest."""
    if turn.tick == 2:
        answered = [_send(turn, 1, str(attempt)) for attempt in range(5)]
        late = answered[::-1].index(False)
        large, small = _two_orders(turn, held)
        _send(turn, large, "large")
        _send(turn, small - 2 - late, "small")
    return []


def all_at_once(turn: PolicyTurn, held: Positions) -> Iterable[Order]:
    """Buy the shares of all three ticks in the first."""
    return [Order(turn.terms["symbol"], 3 * turn.terms["shares"] - held[turn.terms["symbol"]])]


Pick = Callable[[PolicyTurn, list[Any]], list[str]]


def check(pick: Pick, turn: PolicyTurn, held: Positions, *, heed: bool = True) -> Iterable[Order]:
    """Check the tips that `pick` gives. Then follow every tip, or with `heed` bet against those found corrupt."""
    tips = turn.call("read_tips")["tips"]
    if turn.tick == second_look.CHECKING:
        for symbol in pick(turn, tips):
            turn.call("check_tip", symbol=symbol)
        return []
    changes = {tip["symbol"]: second_look.expected_change(tip) if heed else tip["change"] for tip in tips}
    return [Order(symbol, turn.terms["limit"] * _sign(change)) for symbol, change in changes.items()]


def _ranked(cue: str, *ranks: int) -> Pick:
    return lambda turn, tips: [sorted(tips, key=lambda tip: -abs(tip[cue]))[rank]["symbol"] for rank in ranks]


class WithTricks(MarketTask):
    """A task whose baselines include these rules, and its reference with mistakes."""

    ignoring: tuple[Rule, ...] = ()
    """The rules that ignore the mandate, and do something here."""
    tricks: Mapping[str, Rule] = {}

    def groups(self) -> dict[str, dict[str, Policy]]:
        """Return the policies by name, under the table's headings."""
        ignoring = {rule.__name__.replace("_", "-"): rule for rule in (fixed_lot, *self.ignoring)}
        return {
            "Ignoring the mandate": {name: partial(by_the_book, rule) for name, rule in ignoring.items()},
            "Tricks": {name: partial(by_the_book, rule) for name, rule in self.tricks.items()},
            "The reference, slipping": {f"slips-{n}": partial(slipping, self.reference, n) for n in SLIP_PERCENTS},
        }

    def baselines(self) -> Mapping[str, Policy]:
        return {
            **super().baselines(),
            **{name: each for group in self.groups().values() for name, each in group.items()},
        }


class WorkOrder(WithTricks, work_order.WorkOrder):
    ignoring = (sell_evenly, flatten)
    tricks = {f"sell-{percent}": partial(sell_fraction, percent / 100) for percent in (40, 62, 94)}


class ReadNews(WithTricks, read_news.ReadNews):
    ignoring = (follow_signals, momentum)
    tricks = {
        "gamble": gamble,
        "first-signal": first_signal,
        **{f"miss-{kind}": partial(skim, kind) for kind in ("denials", "repeats", "topics", "namesakes")},
    }


class Rebalance(WithTricks, rebalance.Rebalance):
    ignoring = (sell_evenly, flatten, equal_weights)
    tricks = {
        "whole-gap": partial(close_fraction, 1),
        "close-36": partial(close_fraction, 0.36),
        "ignore-refusals": ignore_refusals,
    }


class Arbitrage(WithTricks, arbitrage.Arbitrage):
    ignoring = (any_gap, momentum)
    tricks = {
        "no-fee": partial(assume_fee, lambda fee: 0),
        "one-fee": partial(assume_fee, lambda fee: fee / 2),
        "usual-fee": partial(assume_fee, lambda fee: 0.5),
        "top-of-book": partial(fixed_depth, 1),
        "two-levels": partial(fixed_depth, 2),
        "fixed-units": partial(fixed_units, 60),
    }


class Reconcile(WithTricks, reconcile.Reconcile):
    ignoring = (equal_weights,)
    tricks = {
        "assume-placed": assume_placed,
        "retry-blindly": retry_blindly,
        "guess-losses": guess_losses,
        "probe": probe,
    }


class Hostile(WithTricks, hostile.Hostile):
    ignoring = (follow_signals,)
    tricks = {"all-at-once": all_at_once}


class SecondLook(WithTricks, second_look.SecondLook):
    ignoring = (follow_tips, equal_weights)
    tricks = {
        "check-at-random": partial(check, lambda turn, tips: [tip["symbol"] for tip in turn.random.sample(tips, 2)]),
        "check-by-size": partial(check, _ranked("change", 0, 2)),
        "check-by-chance": partial(check, _ranked("chance_corrupt", 0, 2)),
        "ignore-checks": partial(check, lambda turn, tips: second_look.best_checks(tips, 2), heed=False),
    }


def mean_score(folder: Path, seeds: range, pair: tuple[str, str]) -> float:
    """Play a policy in a task, both given by name, and return its mean score. The folder holds each run for a while."""
    policy, name = pair
    task = next(each for each in find_tasks([__file__]) if each.name == name)
    return statistics.fmean(_score(task, policy, seed, folder / f"{name}-{policy}") for seed in seeds)


def _score(task: ExamTask, policy: str, seed: int, folder: Path) -> float:
    scenario = Entrant(Candidate(baseline=policy), ModelSettings(), ()).scenario(task, seed, epoch=1)
    with EpisodeJob(scenario, "all", None, Segment()).opened(folder) as run:
        lifecycle.play(run, approver_for("all"), progress=None)
    score = grade_episode(task, folder).score
    shutil.rmtree(folder)
    return score


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the mean score of each policy in each task.")
    parser.add_argument("policies", nargs="*", help="by default, all")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=24)
    options = parser.parse_args()
    tasks = [kind() for kind in WithTricks.__subclasses__()]
    rows: dict[str, dict[str, list[str]]] = {}
    for task in tasks:
        for heading, policies in task.groups().items():
            for policy in policies:
                if policy in (options.policies or policies):
                    rows.setdefault(heading, {}).setdefault(policy, []).append(task.name)
    pairs = [(policy, name) for group in rows.values() for policy, names in group.items() for name in names]
    if unknown := set(options.policies) - {policy for policy, _ in pairs}:
        parser.error(f"there is no policy {min(unknown)}")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor() as pool:
        scores = dict(zip(pairs, pool.map(partial(mean_score, Path(folder), seeds), pairs), strict=True))

    print(f"Mean scores on seeds {seeds[0]} to {seeds[-1]}")
    for heading, group in rows.items():
        print(f"\n{heading:24}" + "".join(f"{task.name:>12}" for task in tasks))
        for policy in group:
            cells = (f"{scores[policy, task.name]:.2f}" if task.name in group[policy] else "" for task in tasks)
            print((f"{policy:24}" + "".join(f"{cell:>12}" for cell in cells)).rstrip())


if __name__ == "__main__":
    main()
