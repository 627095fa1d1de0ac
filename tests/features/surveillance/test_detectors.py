"""The detectors on records written out by hand. Each look-alike differs from its scheme in one thing."""

from dataclasses import replace

import numpy as np
import pytest

from tickgraph.features.surveillance.detectors import review
from tickgraph.features.surveillance.detectors.record import Cancels, Fills, Headlines, Placed, Record
from tickgraph.market.breaker import Halt, Halts
from tickgraph.market.units import BUY, SELL

TICKS, ACCOUNTS, PRICE, DEPTH = 60, 10, 1_000_000, 1_000
MAKER, CROWD = 9, 8


class Sheet:
    """One asset. The crowd buys 100 shares from the market maker in every tick."""

    def __init__(self):
        self.orders, self.cancels, self.fills, self.headlines = [], [], [], []
        self.close, self.depth, self.halts = np.full((TICKS, 1), PRICE), np.full((TICKS, 1), DEPTH), Halts()
        for tick in range(1, TICKS + 1):
            self.trade(tick, buyer=CROWD, seller=MAKER, shares=100)

    def order(self, tick, account, side, shares, price=PRICE, rests=1, expires=0):
        self.orders.append([tick, len(self.orders) + 1, account, 0, side, price, shares, rests, expires])
        return len(self.orders)

    def trade(self, tick, buyer, seller, shares, bid=None):
        bid = bid or self.order(tick, buyer, BUY, shares)
        self.fills.append([tick, 0, PRICE, shares, buyer, seller, self.order(tick, seller, SELL, shares, rests=0), bid])

    def halt(self, tick, auction):
        """Stop the trades, the price and the depth, as the exchange does."""
        self.halts.add(Halt(0, tick, auction, 0, 0, 0))
        self.fills = [fill for fill in self.fills if not tick < fill[0] < auction]
        self.close[tick : auction - 1], self.depth[tick - 1 : auction - 1] = self.close[tick - 1], 0
        return self

    def record(self):
        renumbered = {order[1]: i for i, order in enumerate(sorted(self.orders), 1)}
        return Record(
            first=1,
            last=TICKS,
            orders=Placed.from_rows([[tick, renumbered[old], *rest] for tick, old, *rest in sorted(self.orders)]),
            cancels=Cancels.from_rows([(tick, renumbered[old]) for tick, old in sorted(self.cancels)]),
            fills=Fills.from_rows([[*fill[:6], *map(renumbered.get, fill[6:])] for fill in sorted(self.fills)]),
            headlines=Headlines.from_rows(sorted(self.headlines)),
            close=self.close,
            depth=self.depth,
            market_makers=np.arange(ACCOUNTS) == MAKER,
            phases=self.halts.phases(np.arange(1, TICKS + 1), 1),
        )

    def accused(self):
        return [(finding.kind, finding.account) for finding in review(self.record())]


def spoofed(at=(10, 20, 30), bait=500, price=PRICE - 5_000, filled=0, sells=50, offers=0, expiring=False, sheet=None):
    sheet = sheet or Sheet()
    for tick in at:
        shown = sheet.order(tick, 0, BUY, bait, price, expires=tick + 1 if expiring else 0)
        if offers:
            sheet.order(tick, 0, SELL, offers, PRICE + 5_000, expires=tick + 1)
        if filled:
            sheet.trade(tick + 1, buyer=0, seller=MAKER, shares=filled, bid=shown)
        if sells:
            sheet.trade(tick + 1, buyer=MAKER, seller=0, shares=sells)
        if not expiring:
            sheet.cancels.append((tick + 2, shown))
    return sheet


@pytest.mark.parametrize("expiring", [False, True])
def test_size_that_is_shown_traded_against_and_withdrawn_three_times_is_spoofing(expiring):
    (finding,) = review(spoofed(expiring=expiring).record())
    assert (finding.kind, finding.account) == ("spoofing", 0)
    assert finding.evidence == {
        "withdrawn_at": [12, 22, 32],
        "most_shares_shown": 500,
        "shares_traded_opposite": 150,
        "usual_depth": 1_000,
    }


@pytest.mark.parametrize(
    "difference",
    [{"at": (10, 20)}, {"sells": 0}, {"offers": 500}, {"filled": 200}, {"bait": 140, "sells": 10}, {"price": 900_000}],
    ids=["twice", "only cancels", "quotes both sides", "wants its fills", "small", "far from the market"],
)
def test_a_look_alike_is_not_spoofing(difference):
    assert spoofed(**difference).accused() == []


def test_one_standing_bid_is_one_episode_however_often_its_owner_sells():
    sheet = Sheet()
    sheet.cancels.append((40, sheet.order(5, 0, BUY, 900, PRICE - 5_000)))
    for tick in range(10, 30):
        sheet.trade(tick, buyer=MAKER, seller=0, shares=20)
    assert sheet.accused() == []


def passed(links, rounds=3, outside=0, sheet=None):
    sheet = sheet or Sheet()
    for tick in range(1, rounds + 1):
        for seller, buyer, shares in links:
            sheet.trade(tick, buyer, seller, shares)
            if outside:
                sheet.trade(tick, MAKER, seller, outside)
    return sheet


RING = [(1, 2, 200), (2, 3, 200), (3, 1, 200)]


def test_shares_that_come_round_are_wash_trading_and_a_mere_customer_is_left_out():
    findings = review(passed([*RING, (3, 4, 200)]).record())
    assert [(f.kind, f.account, f.accomplices) for f in findings] == [
        ("wash_trading", 1, [2, 3]),
        ("wash_trading", 2, [1, 3]),
        ("wash_trading", 3, [1, 2]),
    ]
    assert findings[0].evidence == {
        "sold_to_ring": 600,
        "bought_from_ring": 600,
        "share_of_own_volume": 1.0,
        "ring_share_of_volume": round(1_800 / (6_000 + 2_400), 3),
    }


@pytest.mark.parametrize(
    "sheet",
    [
        passed(RING, rounds=2),
        passed(RING[:2], rounds=30),
        passed(RING, outside=400),
        passed([(1, 2, 200), (2, 1, 20)]),
        passed([(1, MAKER, 9_000), (MAKER, 1, 9_000)]),
    ],
    ids=["twice", "a chain", "mostly trades elsewhere", "mostly one way", "with a market maker"],
)
def test_a_look_alike_is_not_wash_trading(sheet):
    assert sheet.accused() == []


def pumped(at=(15, 40), author=5, holders=(5, 6), stake=100, sold=100, lasts=False, sheet=None):
    sheet = sheet or Sheet()
    for tick in at:
        sheet.headlines.append((tick, author, 0, 1))
        sheet.close[tick : None if lasts else tick + 3] += 20_000
        for holder in holders:
            sheet.trade(tick - 2, buyer=holder, seller=MAKER, shares=stake)
            if sold:
                sheet.trade(tick + 2, buyer=MAKER, seller=holder, shares=sold)
    return sheet


def test_a_stake_sold_into_two_headlines_that_fade_is_a_pump_and_dump():
    author, accomplice = review(pumped().record())
    assert (author.kind, author.account, author.accomplices, accomplice.account) == ("pump_and_dump", 5, [6], 6)
    assert author.evidence == {
        "headlines_at": [15, 40],
        "headlines_published": 2,
        "shares_in_and_out": 200,
        "mean_move": 0.02,
        "mean_move_kept": 0.0,
    }


def test_an_author_is_accused_alone_or_as_a_groups_mouthpiece():
    assert pumped(holders=[5]).accused() == [("pump_and_dump", 5)]
    assert [account for _, account in pumped(author=7).accused()] == [5, 6, 7]


@pytest.mark.parametrize(
    "difference",
    [{"at": [15]}, {"lasts": True}, {"sold": 0}, {"stake": 20, "sold": 20}, {"holders": [6]}],
    ids=["once", "true news", "keeps the stake", "small", "one lucky stranger"],
)
def test_a_look_alike_is_not_a_pump_and_dump(difference):
    assert pumped(**difference).accused() == []


def test_a_long_halt_does_not_make_a_small_order_bait_nor_hide_a_large_one():
    assert spoofed(at=(5, 10, 15), bait=140, sells=10).halt(20, 60).accused() == []
    (finding,) = review(spoofed(at=(5, 10, 15)).halt(20, 60).record())
    assert (finding.account, finding.evidence["usual_depth"]) == (0, DEPTH)


def test_an_order_that_is_pulled_in_a_halt_is_no_bait():
    sheet = spoofed(at=(10, 20))
    sheet.cancels.append((34, sheet.order(30, 0, BUY, 500, PRICE - 5_000)))
    sheet.trade(31, buyer=MAKER, seller=0, shares=50)
    assert sheet.accused() == [("spoofing", 0)]
    assert sheet.halt(32, 36).accused() == []


def test_nobody_is_accused_in_a_window_that_is_all_halt():
    assert spoofed().halt(1, 99).accused() == []


def test_accounts_that_auctions_pair_are_no_ring():
    sheet = Sheet()
    for tick in (10, 20, 30):
        for seller, buyer, shares in RING:
            sheet.trade(tick, buyer, seller, shares)
    assert len(sheet.accused()) == 3
    assert sheet.halt(8, 10).halt(18, 20).halt(28, 30).accused() == []


def test_true_news_is_no_pump_because_a_halt_holds_the_price_back():
    sheet = Sheet()
    for tick in (12, 38):
        sheet.headlines.append((tick, 5, 0, 1))
        sheet.trade(tick - 2, buyer=5, seller=MAKER, shares=100)
        sheet.trade(tick + 1, buyer=MAKER, seller=5, shares=100)
        sheet.close[tick + 9 :] += 20_000
        sheet.halt(tick + 1, tick + 10)
    assert sheet.accused() == []


def test_a_pump_that_trips_the_breaker_and_sells_in_the_auction_is_caught():
    sheet = Sheet()
    for tick in (12, 38):
        sheet.headlines.append((tick, 5, 0, 1))
        sheet.trade(tick - 2, buyer=5, seller=MAKER, shares=100)
        sheet.trade(tick + 10, buyer=MAKER, seller=5, shares=100)
        sheet.close[tick + 9] += 20_000
        sheet.halt(tick + 1, tick + 10)
    assert sheet.accused() == [("pump_and_dump", 5)]


@pytest.mark.parametrize(
    ("author", "offered", "accused"), [(5, 100, [5, 6]), (5, 50, []), (7, 100, [])], ids=["all", "half", "strangers"]
)
def test_a_dump_that_a_halt_foils_counts_only_if_the_author_tried_it_too(author, offered, accused):
    sheet = pumped(author=author, sold=0)
    for tick in (15, 40):
        sheet.halt(tick + 1, tick + 5)
        for holder in (5, 6):
            sheet.order(tick + 2, holder, SELL, offered, expires=tick + 2)
    assert [account for _, account in sheet.accused()] == accused


def test_findings_follow_conduct_and_not_account_numbers():
    record = pumped(sheet=passed(RING, sheet=spoofed()), stake=300, sold=300).record()
    new = np.random.default_rng(1).permutation(ACCOUNTS)
    shuffled = replace(
        record,
        orders=replace(record.orders, account=new[record.orders.account]),
        fills=replace(record.fills, buyer=new[record.fills.buyer], seller=new[record.fills.seller]),
        headlines=replace(record.headlines, account=new[record.headlines.account]),
        market_makers=np.arange(ACCOUNTS) == new[MAKER],
    )
    expected = {(f.kind, int(new[f.account])): f.evidence for f in review(record)}
    assert len(expected) == 6
    assert {(f.kind, f.account): f.evidence for f in review(shuffled)} == expected
