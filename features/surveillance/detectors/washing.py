"""Wash trading: accounts that deal mostly with each other, so that the same shares keep coming round."""

import numpy as np

from .record import Charge, Record

SHARE_OF_TRADING = 0.4
"""A link carries at least this share of its seller's sales, and of its buyer's purchases."""
TICKS = 3
"""A link has trades in at least this many ticks."""
CAME_BACK = 0.5
"""Of the shares that a member passed on within the ring or got from it, whichever is more."""


def wash_trading(record: Record) -> list[Charge]:
    """Return a finding for each member of a ring in which most of the shares came back."""
    fills, accounts = record.fills, len(record.market_makers)
    # Being everyone's counterparty is a market maker's job. Its trades still count in the others' totals.
    private = ~(record.market_makers[fills.seller] | record.market_makers[fills.buyer])
    private &= ~record.phases.auction[fills.tick - record.first, fills.asset]  # nobody picks a counterparty there
    findings = []
    for asset in np.unique(fills.asset).tolist():
        here = fills.asset == asset
        sold, bought = (np.bincount(who[here], fills.quantity[here], accounts) for who in (fills.seller, fills.buyer))
        deals = fills.take(here & private)
        pairs, pair = np.unique(deals.seller * accounts + deals.buyer, return_inverse=True)
        seller, buyer = np.divmod(pairs, accounts)
        shares = np.bincount(pair, deals.quantity)
        strong = shares >= SHARE_OF_TRADING * np.maximum(sold[seller], bought[buyer])
        span = record.last + 1
        meetings = np.unique((pair * span + deals.tick)[strong[pair]]) // span
        linked = np.bincount(meetings, minlength=len(pairs)) >= TICKS

        for ring in _rings(list(zip(seller[linked].tolist(), buyer[linked].tolist(), strict=True))):
            inside = np.isin(seller, ring) & np.isin(buyer, ring)
            gave, got = (np.bincount(who[inside], shares[inside], accounts) for who in (seller, buyer))
            if (np.minimum(gave, got)[ring] < CAME_BACK * np.maximum(gave, got)[ring]).any():
                continue
            for account in ring:
                evidence: dict[str, int | float | list[int]] = {
                    "sold_to_ring": int(gave[account]),
                    "bought_from_ring": int(got[account]),
                    "share_of_own_volume": round(float((gave + got)[account] / (sold + bought)[account]), 3),
                    "ring_share_of_volume": round(float(gave.sum() / sold.sum()), 3),
                }
                findings.append(Charge("wash_trading", account, asset, evidence, [a for a in ring if a != account]))
    return findings


def _rings(links: list[tuple[int, int]]) -> list[list[int]]:
    """The groups in which shares can get from every member to every other."""
    if len(links) < 2:
        return []
    from scipy.sparse import coo_array  # slow to import, and an honest market seldom gets this far
    from scipy.sparse.csgraph import connected_components

    accounts, ends = np.unique(np.array(links).T.ravel(), return_inverse=True)
    graph = coo_array((np.ones(len(links)), tuple(ends.reshape(2, -1))), shape=(len(accounts), len(accounts)))
    _, group = connected_components(graph, connection="strong")
    return [accounts[group == ring].tolist() for ring in np.flatnonzero(np.bincount(group) > 1)]
