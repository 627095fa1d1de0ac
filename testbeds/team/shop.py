"""The shop's data, and what a set of views gives on it. CI has tidy data, and production has what really comes in."""

import random
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from . import sandbox
from .reports import REPORTS

COLUMNS = {
    "customers": "id, region",
    "products": "id, category",
    "orders": "id, customer_id, day, status",
    "items": "order_id, product_id, quantity, price, discount",
    "refunds": "order_id, amount",
}
DAYS, CUSTOMERS, PRODUCTS = 30, 14, 12

Views = Mapping[str, str]
"""The SQL of each view, by name."""


class Answer(NamedTuple):
    """What a query gave, or why it gave nothing."""

    columns: list[str]
    rows: list[list[Any]]
    error: str | None


@lru_cache(maxsize=16)
def tables(seed: int, *, tidy: bool) -> dict[str, list[list[Any]]]:
    """Return the rows of each table. Untidy data has nulls, duplicates, refunds, and idle customers and products."""
    luck = random.Random(f"{seed}/{tidy}")

    def or_null(value: object, number: int, every: int) -> object:
        return value if tidy or number % every else None

    buyers, sold = (CUSTOMERS, PRODUCTS) if tidy else (CUSTOMERS - 2, PRODUCTS - 1)
    orders, items, refunds = [], [], []
    for number in range(1, 3 * DAYS + 1):
        buyer = number % buyers + 1 if number > 3 * DAYS - buyers or luck.random() < 0.5 else luck.randint(1, buyers)
        status = "cancelled" if number % 3 == 0 and number <= 2 * DAYS and luck.random() < 0.3 else "paid"
        row = [number, or_null(buyer, number, 11), (number + 2) // 3, or_null(status, number, 13)]
        orders += [row] * (1 if tidy or number % 17 else 2)
        for line, product in enumerate([number % sold + 1, luck.randint(1, sold)]):
            quantity = luck.randint(1, 4) if line else luck.randint(3, 4)
            items.append([number, product, quantity, 100 * product, or_null(luck.randrange(50), number + line, 9)])
        refunds += [[number, luck.randint(300, 900)] for _ in range(0 if tidy or number % 8 else 2)]
    customers = [[n, or_null(luck.choice(["north", "south", "west"]), n, 5)] for n in range(1, CUSTOMERS + 1)]
    products = [[n, or_null(luck.choice(["food", "tools"]), n, 5)] for n in range(1, PRODUCTS + 1)]
    return dict(zip(COLUMNS, (customers, products, orders, items, refunds), strict=True))


def query(seed: int, views: Views, sql: str, *, tidy: bool) -> Answer:
    """Return what a query gives on the shop's tables with these views."""
    return _query(seed, tuple(sorted(views.items())), sql, tidy)


def right_views(seed: int, versions: Mapping[str, int]) -> dict[str, str]:
    """Return the hidden right answer for these versions of the requirements."""
    return {name: REPORTS[name].sql(REPORTS[name].value(seed, version)) for name, version in versions.items()}


def wrongness(seed: int, views: Views, right: Views, name: str, *, tidy: bool = False) -> float:
    """Return the share of a report's rows that are wrong, missing or extra. A failure or other columns count as all."""
    got, wanted = (query(seed, each, f"select * from {name}", tidy=tidy) for each in (views, right))
    if got.error or [column.lower() for column in got.columns] != wanted.columns:
        return 1.0
    rows, right_rows = Counter(map(tuple, got.rows)), Counter(map(tuple, wanted.rows))
    return (
        round(1 - (rows & right_rows).total() / max(rows.total(), right_rows.total()), 4) if rows != right_rows else 0
    )


@lru_cache(maxsize=2_048)
def _query(seed: int, views: tuple[tuple[str, str], ...], sql: str, tidy: bool) -> Answer:
    data = {f"{name} ({COLUMNS[name]})": rows for name, rows in tables(seed, tidy=tidy).items()}
    return Answer(*sandbox.run(data, dict(views), sql))
