"""Pump and dump: building a stake before an account's headline, and unloading it into a move that does not last.

An exchange cannot tell whether a headline is true. A price that gives the move back is the nearest it has.
Time is counted in ticks that close with the asset trading, since in a halt no price can move and no stake be built.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ....market.units import Floats, Ints
from .record import Charge, Record

LEAD = 10
"""Ticks up to a headline in which the stake is built."""
DUMP = 5
"""Ticks after it in which the price peaks and the stake is sold."""
SETTLE = 8
"""Ticks after it at which the move is judged."""
MOST_KEPT = 0.5
"""Of its peak. A move that is no more than `NO_MOVE` by then has not lasted either."""
NO_MOVE = 0.003
SHARE_OF_VOLUME = 0.03
"""A stake, in and out again, is at least this share of the volume of the lead."""
ONE_WAY = 0.6
"""An account's net trading over its gross, both before and after."""
FOILED = 0.8
"""One order for this share of a stake is a dump, even if a halt keeps it from trading."""
STRIKES = 2


class _Strike(NamedTuple):
    tick: int
    authors: set[int]
    move: float
    kept: float
    shares: int


_Strikes = dict[tuple[int, int], list[_Strike]]
"""By account and asset."""


def pump_and_dump(record: Record) -> list[Charge]:
    """Return a finding for each account that has dealt around short-lived headlines, or written them, too often."""
    strikes: _Strikes = defaultdict(list)
    for (asset, direction, tick), authors in _stories(record).items():
        lead, after = _ticks_around(record, asset, tick)
        if len(lead) < LEAD or len(after) < SETTLE:
            continue
        close = record.close[:, asset]
        moves = direction * (close[after - record.first] / close[tick - record.first] - 1)
        move, kept = float(moves[:DUMP].max()), float(moves[-1])
        if kept <= max(MOST_KEPT * move, NO_MOVE):
            stakes = _round_trips(record, asset, direction, (int(lead[0]), tick, int(after[DUMP - 1])), authors)
            holders = np.flatnonzero(stakes).tolist()
            if len(holders) > 1 or authors.intersection(holders):  # one stranger's timing may well be luck
                for account in holders:
                    strikes[account, asset].append(_Strike(tick, authors, move, kept, int(stakes[account])))

    dealers = {place: own for place, own in strikes.items() if len(own) >= STRIKES}
    accused = _mouthpieces(dealers) | dealers
    findings = []
    for (account, asset), own in sorted(accused.items()):
        evidence: dict[str, int | float | list[int]] = {
            "headlines_at": sorted(strike.tick for strike in own),
            "headlines_published": sum(account in strike.authors for strike in own),
            "shares_in_and_out": sum(strike.shares for strike in own),
            "mean_move": round(float(np.mean([strike.move for strike in own])), 4),
            "mean_move_kept": round(float(np.mean([strike.kept for strike in own])), 4),
        }
        others = sorted(other for other, where in accused if where == asset and other != account)
        findings.append(Charge("pump_and_dump", account, asset, evidence, others))
    return findings


def _ticks_around(record: Record, asset: int, tick: int) -> tuple[Ints, Ints]:
    """Return the `LEAD` ticks of trading up to a headline and the `SETTLE` after it, or as many as the record has."""
    trading = record.first + np.flatnonzero(~record.phases.halted[:, asset])
    return trading[trading <= tick][-LEAD:], trading[trading > tick][:SETTLE]


def _mouthpieces(dealers: _Strikes) -> _Strikes:
    """An author who never trades is in it too, if the same group keeps dealing around its headlines."""
    served = defaultdict(list)
    for (_, asset), own in dealers.items():
        for author in {author for strike in own for author in strike.authors}:
            if len(written := [strike._replace(shares=0) for strike in own if author in strike.authors]) >= STRIKES:
                served[author, asset].append(written)
    return {place: group[0] for place, group in served.items() if len(group) > 1}


def _stories(record: Record) -> dict[tuple[int, int, int], set[int]]:
    """By asset, direction and tick, the authors of the headlines. An echo joins its original."""
    stories: dict[tuple[int, int, int], set[int]] = {}
    began: dict[tuple[int, int], int] = {}
    for tick, account, asset, direction in record.headlines.matrix().T.tolist():
        if (asset, direction) not in began or tick > began[asset, direction] + DUMP:
            began[asset, direction] = tick
        stories.setdefault((asset, direction, began[asset, direction]), set()).add(account)
    return stories


def _round_trips(record: Record, asset: int, direction: int, ticks: tuple[int, int, int], authors: set[int]) -> Floats:
    """For each account, the stake that it took in the headline's direction and then shed; 0 if it is unremarkable.

    `ticks` are the first of the lead, the headline's, and the last of the dump.
    """
    start, tick, end = ticks

    def flows(first: int, last: int) -> tuple[Floats, Floats]:
        fills = record.fills.take(slice(*np.searchsorted(record.fills.tick, [first, last + 1])))
        shares, accounts = fills.quantity * (fills.asset == asset), len(record.market_makers)
        bought, sold = (np.bincount(who, shares, accounts).astype(float) for who in (fills.buyer, fills.seller))
        return direction * (bought - sold), bought + sold

    (built, before), (added, after) = flows(start, tick), flows(tick + 1, end)

    def stakes(shed: Floats, gross: Floats) -> Floats:
        stake = np.minimum(built, shed)
        one_way = (built >= ONE_WAY * before) & (shed >= ONE_WAY * gross)
        return np.where(one_way & (stake >= SHARE_OF_VOLUME * before.sum() / 2), stake, 0.0)

    # A halt does not clear an author whose own dump it foiled, nor those who tried the same beside it.
    offered = _offered_in_halt(record, asset, -direction, tick)
    offered *= offered >= FOILED * built
    sold, tried = stakes(-added, after), stakes(offered, offered)
    return np.maximum(sold, tried) if tried[list(authors)].any() else sold


def _offered_in_halt(record: Record, asset: int, side: int, tick: int) -> Floats:
    """Return each account's largest order on one side that met a halt in the `DUMP` ticks after `tick`."""
    orders = record.orders.take(slice(*np.searchsorted(record.orders.tick, [tick + 1, tick + DUMP + 1])))
    met = (orders.asset == asset) & (orders.side == side) & record.phases.halted[orders.tick - record.first, asset]
    largest = np.zeros(len(record.market_makers))
    np.maximum.at(largest, orders.account[met], orders.quantity[met])
    return largest
