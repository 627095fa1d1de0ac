"""All that surveillance is shown: what an exchange knows of the last few ticks. It holds numbers only."""

from dataclasses import dataclass, field

from ....market.orders import Columns
from ....market.phases import Phases
from ....market.units import Bools, Ints


@dataclass
class Placed(Columns):
    """The orders that reached the book, by rising id."""

    tick: Ints
    id: Ints
    account: Ints
    asset: Ints
    side: Ints
    price: Ints
    quantity: Ints
    rests: Ints
    """1 for a limit order, 0 for one that trades at once or not at all."""
    expires: Ints
    """The last tick in which it can trade; 0 for never."""


@dataclass
class Cancels(Columns):
    """The orders that their owners cancelled."""

    tick: Ints
    order: Ints


@dataclass
class Fills(Columns):
    """In the order in which they happened."""

    tick: Ints
    asset: Ints
    price: Ints
    quantity: Ints
    buyer: Ints
    seller: Ints
    taker_order: Ints
    maker_order: Ints


@dataclass
class Headlines(Columns):
    """What accounts have published, with a row for each asset on which a headline takes a view."""

    tick: Ints
    """In which it was written. Traders see it in the next."""
    account: Ints
    asset: Ints
    direction: Ints


@dataclass(frozen=True)
class Record:
    """What happened at the exchange in the ticks from `first` to `last`."""

    first: int
    last: int
    orders: Placed
    cancels: Cancels
    fills: Fills
    headlines: Headlines
    close: Ints
    """A row for each tick from `first` to `last`, and a column for each asset. So has `depth`."""
    depth: Ints
    market_makers: Bools
    """For each account, whether it is registered as one."""
    phases: Phases
    """The halts and auctions, by tick and asset. Neither is evidence against anyone."""


@dataclass(frozen=True)
class Charge:
    """A detector's charge against one account in one asset."""

    kind: str
    account: int
    asset: int
    evidence: dict[str, int | float | list[int]]
    accomplices: list[int] = field(default_factory=list)
