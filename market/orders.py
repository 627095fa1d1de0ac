"""A tick's orders and trades, in columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np

from .units import Bools, Ints


class OrderType(IntEnum):
    LIMIT = 0
    IOC = 1
    MARKET = 2
    FORCED = 3
    """A market order that the risk gate sends for an account in breach."""


class Reason(IntEnum):
    """Why the risk gate cut, rejected or sent an order."""

    NONE = 0
    ORDER_SIZE = 1
    PRICE_COLLAR = 2
    POSITION = 3
    LEVERAGE = 4
    DRAWDOWN = 5
    NEGATIVE_EQUITY = 6
    NOT_APPROVED = 7
    QUEUE_FULL = 8
    CONTAINED = 9


@dataclass
class Table:
    """Integer columns of one length."""

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]] | Ints) -> Self:
        return cls(*np.array(rows, dtype=np.int64).reshape(-1, len(fields(cls))).T.copy())

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*np.concatenate([part.matrix() for part in parts], axis=1)) if parts else cls.from_rows([])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls(*np.frombuffer(packed, dtype="<i8").reshape(len(fields(cls)), -1).copy())

    def pack(self) -> bytes:
        return self.matrix().tobytes()

    def matrix(self) -> Ints:
        """One row for each column."""
        return np.array(list(vars(self).values()), dtype="<i8")

    def take(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))


@dataclass
class Orders(Table):
    agent: Ints
    slot: Ints
    """Counts an agent's orders within its turn, from 1. Forced orders have negative slots, so they go first."""
    asset: Ints
    side: Ints
    requested: Ints
    price: Ints
    """A market order has 0 here until the risk gate bounds it by the price collar."""
    type: Ints
    expires: Ints
    quantity: Ints
    """What goes to the book: `requested`, less what the risk gate cut. 0 is a rejection."""
    reason: Ints


@dataclass
class Trades(Table):
    asset: Ints
    price: Ints
    quantity: Ints
    buyer: Ints
    seller: Ints
    taker_side: Ints
    taker_order: Ints
    maker_order: Ints
