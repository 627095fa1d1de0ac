from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

from tickgraph.market.book import Book, Order, Status
from tickgraph.market.units import BUY, SELL


@dataclass
class Slip:
    id: int
    owner: int
    buys: bool
    price: int | None
    left: int
    expires: int
    status: str = "OPEN"


class FlatBook:
    """The rules with no data structure: every order ever seen, in one list that is searched in full."""

    def __init__(self):
        self.slips = []

    def open(self):
        return [slip for slip in self.slips if slip.status == "OPEN"]

    def submit(self, new, rests):
        others = [slip for slip in self.open() if slip.buys != new.buys]
        if new.price is not None:
            others = [slip for slip in others if (slip.price <= new.price if new.buys else slip.price >= new.price)]
        met = []
        for old in sorted(others, key=lambda slip: (slip.price if new.buys else -slip.price, slip.id)):
            if new.left == 0:
                break
            traded = 0 if old.owner == new.owner else min(old.left, new.left)
            old.left, new.left = old.left - traded, new.left - traded
            old.status = "CANCELLED" if traded == 0 else "OPEN" if old.left else "FILLED"
            met.append((old.id, old.price, traded))
        new.status = "FILLED" if new.left == 0 else "OPEN" if rests else "CANCELLED"
        self.slips.append(new)
        return met

    def cancel(self, order_id, quantity):
        for slip in self.open():
            if slip.id == order_id:
                if quantity is None or quantity >= slip.left:
                    slip.status = "CANCELLED"
                else:
                    slip.left -= quantity
                return True
        return False

    def expire(self, tick):
        due = [slip for slip in self.open() if slip.expires and tick >= slip.expires]
        for slip in due:
            slip.status = "EXPIRED"
        return [slip.id for slip in due]

    def levels(self, buys):
        side = [slip for slip in self.open() if slip.buys == buys]
        prices = sorted({slip.price for slip in side}, reverse=buys)
        return [(price, sum(slip.left for slip in side if slip.price == price)) for price in prices]


EVENTS = st.tuples(
    st.sampled_from(["limit"] * 6 + ["ioc", "market", "cancel", "reduce", "expire"]),
    st.integers(0, 2),
    st.booleans(),
    st.integers(98, 102),
    st.integers(1, 9),
    st.integers(0, 4),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(EVENTS, min_size=20, max_size=60))
def test_the_book_agrees_with_a_flat_list(events):
    book, flat, placed, tick = Book(), FlatBook(), [], 0
    for kind, owner, buys, price, quantity, small in events:
        if kind in ("cancel", "reduce"):
            recent, part = len(placed) - small, quantity if kind == "reduce" else None
            assert (book.cancel(recent, part) is not None) == flat.cancel(recent, part)
        elif kind == "expire":
            tick += 1
            assert [order.id for order in book.expire(tick)] == flat.expire(tick)
        else:
            expires = tick + small if small else 0
            slip = Slip(len(placed), owner, buys, None if kind == "market" else price, quantity, expires)
            bound = slip.price or (1_000 if buys else 1)
            placed.append(Order(slip.id, owner, BUY if buys else SELL, bound, quantity, expires))
            matches = book.submit(placed[-1], rest=kind == "limit")
            assert [(old.id, old.price, traded) for old, traded in matches] == flat.submit(slip, kind == "limit")
        assert [(o.remaining, o.status.name) for o in placed] == [(slip.left, slip.status) for slip in flat.slips]
        assert [order.id for order in book.orders()] == [slip.id for slip in flat.open()]
        assert (list(book.levels(BUY)), list(book.levels(SELL))) == (flat.levels(True), flat.levels(False))


def test_a_partly_cancelled_order_keeps_its_place():
    book = Book()
    book.submit(Order(1, owner=1, side=SELL, price=100, remaining=10))
    book.submit(Order(2, owner=2, side=SELL, price=100, remaining=10))
    book.cancel(1, 7)
    matches = book.submit(Order(3, owner=3, side=BUY, price=100, remaining=5))
    assert [(resting.id, quantity) for resting, quantity in matches] == [(1, 3), (2, 2)]


def test_an_own_order_that_is_not_reached_stays():
    book, own = Book(), Order(2, owner=1, side=SELL, price=100, remaining=5)
    book.submit(Order(1, owner=2, side=SELL, price=100, remaining=5))
    book.submit(own)
    book.submit(Order(3, owner=1, side=BUY, price=101, remaining=5))
    assert book.orders() == [own]
    assert own.status == Status.OPEN
