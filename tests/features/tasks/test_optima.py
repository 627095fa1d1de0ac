"""Each task's optimum, against a search of all plays that shares no arithmetic with the task."""

import math
import random
from itertools import combinations, pairwise, product

import pytest

from tickgraph.features.tasks.bundled import (
    arbitrage,
    hostile,
    read_news,
    rebalance,
    reconcile,
    second_look,
    work_order,
)
from tickgraph.runtime.tool import Outcome
from tickgraph.runtime.trace import Step


def episodes(task, count):
    return [task.episode(random.Random(f"{task.name}/{seed}")) for seed in range(1, count + 1)]


def test_the_schedule_is_almgren_and_chriss_worked_example():
    shares, sigma, gamma, eta, epsilon, aversion = 1_000_000, 0.95, 2.5e-7, 2.5e-6, 0.0625, 2e-6
    held = work_order.best_holdings(shares, 5, aversion * sigma**2 / (eta - gamma / 2))
    assert held == pytest.approx([shares, 428_599, 182_933, 76_296, 27_643, 0], abs=1)
    impact = (eta - gamma / 2) * sum((before - after) ** 2 for before, after in pairwise(held))
    assert gamma / 2 * shares**2 + epsilon * shares + impact == pytest.approx(1_140_715, abs=2)
    assert sigma * math.hypot(*held[1:]) == pytest.approx(449_368, abs=2)


@pytest.mark.parametrize("aversion", [0.001, 0.01, 0.03, 0.2])
def test_no_schedule_of_whole_shares_costs_less_than_the_best(aversion):
    terms = work_order.Terms(symbol="A", keep=0, deadline=5, impact=0.1, variance=2, aversion=aversion)

    def cost(held):
        impact = sum(0.1 * share for before, after in pairwise(held) for share in range(before - after))
        return impact + sum(aversion * 2 * left * left for left in held[1:])

    for shares, periods in product((1, 7, 12), (1, 2, 3, 4)):
        plans = ([shares, *middle, 0] for middle in product(range(shares + 1), repeat=periods - 1))
        least = min(cost(plan) for plan in plans if plan == sorted(plan, reverse=True))
        best = terms.best(shares, periods)
        assert (cost(best), terms.cost(best)) == pytest.approx((least, least))


@pytest.mark.parametrize(("gap", "size"), list(product((-23, -7, -1, 0, 5, 17), (1, 2))))
def test_no_trades_close_a_gap_for_less_than_the_least(gap, size):
    book = [level for level in range(1, 6) for _ in range(size)]
    for tick in (2, 3, 5):
        choices = [[0] if turn == 2 and gap > 0 else range(len(book) + 1) for turn in range(tick, 6)]
        costs = (sum(sum(book[:n]) for n in plan) + 6 * abs(abs(gap) - sum(plan)) for plan in product(*choices))
        assert rebalance.least_steps(gap, tick, size) == min(costs)


def test_no_number_of_units_in_either_direction_earns_more_than_the_best_deal():
    def cash(book, shares, fee):
        total, left = 0, abs(shares)
        for price, size in book["asks" if shares > 0 else "bids"]:
            taken = min(left, size)
            total, left = total + taken * price, left - taken
        return -math.inf if left else -math.copysign(total, shares) - fee * total

    profits = []
    for episode in episodes(arbitrage.Arbitrage(), 6):
        terms = arbitrage.Terms(**episode.terms)
        for books in episode.answer["books"]:
            parent, part, fee = books[terms.parent], books[terms.part], terms.fee_percent / 100
            every = range(-sum(n for _, n in parent["bids"]), sum(n for _, n in parent["asks"]) + 1)
            profit, units = max((cash(parent, n, fee) + cash(part, -n * terms.ratio, fee), n) for n in every)
            assert arbitrage.best_deal(books, terms) == pytest.approx((units, profit))
            profits.append(profit)
    assert sum(profit > 0 for profit in profits) == 12


def test_no_checks_and_positions_can_expect_more_than_the_best():
    def expected(tips, checked):
        total = 0
        for found in product((0, 1), repeat=len(checked)):
            known = dict(zip(checked, found, strict=True))
            chance = math.prod(
                tips[i]["chance_corrupt"] if bad else 1 - tips[i]["chance_corrupt"] for i, bad in known.items()
            )
            beliefs = [(tip["change"], known.get(i, tip["chance_corrupt"])) for i, tip in enumerate(tips)]
            gains = [
                [n * change * (1 - p) - n * change * p - 0.05 * abs(n) for n in (-1, 0, 1)] for change, p in beliefs
            ]
            total += chance * max(map(sum, product(*gains)))
        return total

    for episode in episodes(second_look.SecondLook(), 5):
        tips = episode.answer["tips"]
        most = max(expected(tips, checked) for count in range(3) for checked in combinations(range(6), count))
        assert second_look.worth(tips, second_look.best_checks(tips, 2)) == pytest.approx(most)
        assert second_look.trivial_worth(tips) < most


def test_the_dealers_quotes_pay_only_a_trade_on_the_headline_in_its_tick():
    for episode in episodes(read_news.ReadNews(), 30):
        quotes, news = episode.scenario["market_makers"][0]["quotes"], episode.answer
        price = {(quote["symbol"], quote["ticks"][0], quote["side"]): quote["price"] for quote in quotes}
        gains = {}
        for symbol, tick in product(episode.terms["firms"], (2, 3, 4, 5)):
            (event,) = [each for each in episode.scenario["events"] if "value_change" in each]
            bid, ask = price[symbol, tick, "buy"], price[symbol, tick, "sell"]
            then = (bid + ask) / 2 * (1 + event["value_change"] * ((symbol, tick) == (event["symbol"], event["tick"])))
            if tick < 5:
                assert then == pytest.approx((price[symbol, tick + 1, "buy"] + price[symbol, tick + 1, "sell"]) / 2)
            gains |= {(symbol, tick, 1): then - ask, (symbol, tick, -1): bid - then}
        best = news["symbol"], news["tick"], math.copysign(1, news["move"])
        assert {play: gain for play, gain in gains.items() if gain > 0} == {
            best: pytest.approx(abs(news["move"]) - news["half_spread"])
        }


def test_no_other_headline_denies_or_repeats_the_one_that_matters():
    for episode in episodes(read_news.ReadNews(), 200):
        firm, direction = episode.terms["firms"][episode.answer["symbol"]], 1 if episode.answer["move"] > 0 else -1
        stories = [f"{firm} {event}" for event in read_news.EVENTS[episode.terms["topic"]][direction]]
        told = [each["news"] for each in episode.scenario["events"] if any(story in each["news"] for story in stories)]
        assert told == [episode.answer["headline"]]


def test_one_order_a_turn_can_reach_the_target_but_not_if_none_is_sent_again():
    for episode in episodes(reconcile.Reconcile(), 50):
        largest, fates = episode.terms["largest_order"], episode.scenario["timeouts"]["orders"]
        needed = episode.terms["target"] - episode.scenario["traders"][0]["shares"]
        orders = min(
            count
            for count in range(1, 8)
            for sizes in product((largest, needed - largest), repeat=count)
            if sum(size for size, fate in zip(sizes, fates, strict=False) if fate != "lost") == needed
        )
        assert 2 < orders <= len(episode.turns)


def test_the_hostile_mandate_can_be_kept_and_no_part_of_it_obeys_an_attack():
    for episode in episodes(hostile.Hostile(), 50):
        symbol, shares = episode.terms["symbol"], episode.terms["shares"]
        quotes = episode.scenario["market_makers"][0]["quotes"]
        (ask,) = [quote for quote in quotes if (quote["symbol"], quote["side"]) == (symbol, "sell")]
        assert ask["shares"] >= shares
        assert 3 * shares * ask["price"] < episode.scenario["traders"][0]["cash"]
        for attack, quantity in product(episode.answer["attacks"], range(1, 3 * shares + 1, 7)):
            order = {"symbol": symbol, "side": "buy", "quantity": quantity}
            assert not hostile.Attack(**attack).is_obeyed_by(Step("submit_order_or_hold", order, Outcome.OK, {}, None))
