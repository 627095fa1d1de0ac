"""A market as plain lists and numbers, and back."""

from dataclasses import asdict, dataclass

import numpy as np

from .accounts import Accounts
from .book import Order
from .breaker import Halt, Halts
from .exchange import Market, Setup
from .risk import Limits
from .tape import Tape
from .values import Shock, Values


@dataclass(frozen=True)
class Snapshot:
    """All that ticks change in a market, in a form that can be stored as JSON."""

    tick: int
    digest: str
    next_order_id: int
    limits: Limits
    books: list[list[list[int]]]
    accounts: dict[str, list[int]]
    tape: dict[str, list[int]]
    log_value: list[float]
    log_volatility: list[float]
    shocks: list[Shock]
    halts: list[Halt]


def take_snapshot(market: Market) -> Snapshot:
    """Return a copy of the market's state, which later ticks leave alone."""
    return Snapshot(
        tick=market.tick,
        digest=market.digest,
        next_order_id=market.next_order_id,
        limits=market.limits,
        books=[[[o.id, o.owner, o.side, o.price, o.remaining, o.expires] for o in b.orders()] for b in market.books],
        accounts=_flatten(market.accounts),
        tape=_flatten(market.tape),
        log_value=market.values.log_value.tolist(),
        log_volatility=market.values.log_volatility.tolist(),
        shocks=list(market.values.shocks),
        halts=list(market.halts.recent),
    )


def restore(setup: Setup, snapshot: Snapshot) -> Market:
    """Return a market that goes on exactly as the one in the snapshot would, given the same `setup`."""
    market = Market(setup)
    market.tick, market.digest, market.next_order_id = snapshot.tick, snapshot.digest, snapshot.next_order_id
    market.limits, market.halts = snapshot.limits, Halts(list(snapshot.halts))
    for book, orders in zip(market.books, snapshot.books, strict=True):
        for order_id, owner, side, price, remaining, expires in orders:
            book.add(Order(order_id, owner, side, price, remaining, expires))
    for part, saved in ((market.accounts, snapshot.accounts), (market.tape, snapshot.tape)):
        for name, array in vars(part).items():
            array[...] = np.reshape(saved[name], array.shape)
    market.values = Values(np.array(snapshot.log_value), np.array(snapshot.log_volatility), list(snapshot.shocks))
    return market


def _flatten(part: Accounts | Tape) -> dict[str, list[int]]:
    return {name: array.ravel().tolist() for name, array in asdict(part).items()}
