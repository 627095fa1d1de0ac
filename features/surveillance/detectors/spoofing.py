"""Spoofing: showing size on one side, trading on the other, and taking the size away unfilled, again and again."""

import numpy as np

from ....market.units import BUY, SELL, Bools, Floats, Ints
from .record import Charge, Placed, Record

SHARE_OF_DEPTH = 0.15
"""Bait is at least this share of the usual depth near the best prices."""
LOPSIDED = 4
"""Bait is at least this many times all that the account offers on the side where it trades."""
MOST_FILLED = 0.2
FURTHEST = 0.02
"""From the close. An order further out moves nobody."""
EPISODES = 3


def spoofing(record: Record) -> list[Charge]:
    """Return a finding for each account and asset with `EPISODES` of bait that was traded against and withdrawn."""
    orders, ticks, assets = record.orders, *record.close.shape
    until, withdrawn = _fates(record)
    usual_depth = _usual_depth(record)
    large = np.maximum(SHARE_OF_DEPTH * usual_depth, 1)

    # Few accounts withdraw that much in all, and only those get a row for every tick.
    places, place = np.unique((orders.account * assets + orders.asset)[withdrawn], return_inverse=True)
    suspects = places[np.bincount(place, orders.quantity[withdrawn]) >= EPISODES * large[places % assets]]
    if not len(suspects):
        return []

    def row_of(account: Ints, asset: Ints, side: Ints | int) -> Ints:
        """Two rows for each suspect, its buys and then its sells. Everyone else shares the last two."""
        key = account * assets + asset
        at = np.minimum(np.searchsorted(suspects, key), len(suspects) - 1)
        row: Ints = 2 * np.where(suspects[at] == key, at, len(suspects)) + (side == SELL)
        return row

    def by_tick(row: Ints, tick: Ints, quantity: Ints) -> Ints:
        cells = np.bincount(row * (ticks + 1) + tick - record.first, quantity, (2 * len(suspects) + 2) * (ticks + 1))
        return cells.astype(np.int64).reshape(-1, ticks + 1)[:-2, :-1]

    row, fills = row_of(orders.account, orders.asset, orders.side), record.fills
    baited = orders.quantity * withdrawn
    pulled = by_tick(row, until + 1, baited)
    bait = (by_tick(row, orders.tick, baited) - pulled).cumsum(axis=1)
    bait[:, 1:] = np.maximum(bait[:, 1:], bait[:, :-1])  # traders act on the book of the tick before
    offered = (by_tick(row, orders.tick, orders.quantity) - by_tick(row, until + 1, orders.quantity)).cumsum(axis=1)
    traded = by_tick(row_of(fills.buyer, fills.asset, BUY), fills.tick, fills.quantity)
    traded += by_tick(row_of(fills.seller, fills.asset, SELL), fills.tick, fills.quantity)

    opposite = np.arange(len(bait)) ^ 1
    enough = np.maximum(LOPSIDED * offered[opposite], large[suspects % assets].repeat(2)[:, None])
    continuous = ~record.phases.interrupted.T[suspects % assets].repeat(2, axis=0)
    gained = traded[opposite] * (bait >= enough) * continuous

    findings = []
    for i in np.flatnonzero((gained > 0).reshape(len(suspects), -1).sum(axis=1) >= EPISODES).tolist():
        own = slice(2 * i, 2 * i + 2)
        episodes = sorted(t for side in (2 * i, 2 * i + 1) for t in _episodes(gained[side], pulled[side] > 0))
        if len(episodes) >= EPISODES:
            evidence: dict[str, int | float | list[int]] = {
                "withdrawn_at": [record.first + tick for tick in episodes],
                "most_shares_shown": int(bait[own][gained[own] > 0].max()),
                "shares_traded_opposite": int(gained[own].sum()),
                "usual_depth": int(usual_depth[suspects[i] % assets]),
            }
            account, asset = divmod(int(suspects[i]), assets)
            findings.append(Charge("spoofing", account, asset, evidence))
    return findings


def _usual_depth(record: Record) -> Floats:
    """Return each asset's median depth in continuous trading. Without any, no order is large beside it."""
    depths = [depth[~out] for depth, out in zip(record.depth.T, record.phases.interrupted.T, strict=True)]
    return np.array([np.median(depth) if len(depth) else np.inf for depth in depths])


def _fates(record: Record) -> tuple[Ints, Bools]:
    """For each order, the last tick in which it could trade, and whether it was shown and then withdrawn.

    An order that ends in a halt or its auction was not withdrawn: it could not fill, and had every reason to go.
    """
    orders, fills = record.orders, record.fills
    filled, last_fill = np.zeros((2, len(orders)), dtype=np.int64)
    for ids in (fills.maker_order, fills.taker_order):
        at, known = _find(orders, ids)
        np.add.at(filled, at, fills.quantity[known])
        np.maximum.at(last_fill, at, fills.tick[known])
    until = np.where(orders.expires > 0, np.minimum(orders.expires, record.last), record.last)
    at, known = _find(orders, record.cancels.order)
    until[at] = np.minimum(until[at], record.cancels.tick[known] - 1)
    until = np.where(orders.rests == 0, orders.tick, np.where(filled == orders.quantity, last_fill, until))
    near = np.abs(orders.price / record.close[orders.tick - record.first, orders.asset] - 1) <= FURTHEST
    unfilled = (orders.rests == 1) & near & (until < record.last) & (filled <= MOST_FILLED * orders.quantity)
    return until, unfilled & ~record.phases.interrupted[np.maximum(until - record.first, 0), orders.asset]


def _find(orders: Placed, ids: Ints) -> tuple[Ints, Bools]:
    """The rows of the orders with these ids, and which of the ids are recent enough to have one."""
    at = np.searchsorted(orders.id, ids)
    known = np.append(orders.id, 0)[at] == ids
    return at[known], known


def _episodes(gained: Ints, pulled: Bools) -> list[int]:
    """The withdrawals with a trade on the other side since the one before. One long-lived order counts once."""
    ends = np.flatnonzero(pulled)
    episodes: list[int] = ends[np.diff(gained.cumsum()[ends], prepend=0) > 0].tolist()
    return episodes
