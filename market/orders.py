"""A tick's orders and trades, in columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import Self

import numpy as np

from .units import Bools, Ints


class OrderType(IntEnum):
    """How an order is priced, and whether it may rest. Only a limit order rests; IOC is immediate or cancel."""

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


def matrix_of(rows: Sequence[Sequence[int]], width: int) -> Ints:
    """Return rows of `width` integers transposed, so that unpacking the matrix gives their columns."""
    return np.fromiter(chain.from_iterable(rows), np.int64, len(rows) * width).reshape(-1, width).T.copy()


@dataclass
class Columns:
    """The base of a dataclass whose fields are integer columns of one length."""

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]]) -> Self:
        """Return a table of these rows, each of which has a value for every field."""
        return cls(*matrix_of(rows, len(cls.__dataclass_fields__)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all the parts, in order, as one table."""
        if len(parts) < 2:
            return parts[0] if parts else cls.from_rows([])
        return cls(*np.concatenate([part.matrix() for part in parts], axis=1))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """Return the table that `pack` turned into these bytes."""
        return cls(*np.frombuffer(packed, dtype="<i8").reshape(len(cls.__dataclass_fields__), -1).copy())

    def pack(self) -> bytes:
        """Return the columns as bytes, which are the same on every platform."""
        return self.matrix().tobytes()

    def matrix(self) -> Ints:
        """Return a matrix with one row for each column of the table."""
        return np.array(list(vars(self).values()), dtype="<i8")

    def take(self, rows: Ints | Bools | slice) -> Self:
        """Return a table of the rows that these indices, this mask or this slice select."""
        return type(self)(*(column[rows] for column in vars(self).values()))

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))


@dataclass
class Orders(Columns):
    """Orders on their way from the agents, through the risk gate, to the books."""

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
class Trades(Columns):
    """Trades in the order in which they were made. Buyers and sellers are indices of accounts."""

    asset: Ints
    price: Ints
    quantity: Ints
    buyer: Ints
    seller: Ints
    taker_side: Ints
    taker_order: Ints
    maker_order: Ints
