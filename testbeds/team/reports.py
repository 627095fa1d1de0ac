"""The reports that the shop may ask for: each in words, and as the SQL that is its hidden right answer.

In the SQL, `[right~wrong]` is a mistake that tidy data shows, and `[right|wrong]` one that only untidy data shows.
`{n}` is the part of the requirement that changes.
"""

import random
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

_CLAUSE = re.compile(r"\[(.+?)([|~])(.*?)\]")


class Clause(NamedTuple):
    """A part of a query that people get wrong."""

    right: str
    is_subtle: bool


@dataclass(frozen=True)
class Report:
    """A view."""

    name: str
    values: range
    words: str
    template: str

    @property
    def needs(self) -> list[str]:
        """The reports that it is built on."""
        return [name for name in REPORTS if re.search(rf"(from|join) {name}\b", self.template)]

    @property
    def clauses(self) -> list[Clause]:
        """Where it can go wrong."""
        return [Clause(right, mark == "|") for right, mark, _ in _CLAUSE.findall(self.template)]

    def value(self, seed: int, version: int) -> int:
        """Return `n` for a version of the requirement. It is never the last version's."""
        values = random.Random(f"{seed}/{self.name}").sample(self.values, len(self.values))
        return values[version % len(values)]

    def sql(self, n: int, mistakes: Collection[str] = ()) -> str:
        """Return its query, with a mistake in each clause whose right text is given."""
        return _CLAUSE.sub(lambda clause: clause[3] if clause[1] in mistakes else clause[1], self.template).format(n=n)


_ALL = [
    Report(
        "clean_orders",
        range(2, 12),
        "id, customer_id, day: each order once, from day {n} on, unless its status is 'cancelled'.",
        "select [distinct id|id], customer_id, day\nfrom orders\n"
        "where [day >=~day >] {n}\n  and [status is not|status !=] 'cancelled'",
    ),
    Report(
        "order_totals",
        range(100, 600, 50),
        "id, customer_id, day, cents: for each of clean_orders, quantity times price less any discount over its items, "
        "plus {n} for shipping.",
        "select o.id, customer_id, day,\n"
        "  sum([quantity * price~price] - [coalesce(discount, 0)|discount]) + {n} as cents\n"
        "from clean_orders as o join items on order_id = o.id\ngroup by o.id",
    ),
    Report(
        "net_orders",
        range(10, 100, 10),
        "id, customer_id, day, cents: each of order_totals, less all its refunds, less a fee of {n}.",
        "select id, customer_id, day,\n"
        "  cents - (select coalesce([sum(amount)|max(amount)], 0) from refunds where order_id = id)"
        "\n  - {n} [as cents~as net]\nfrom order_totals",
    ),
    Report(
        "product_sales",
        range(1, 4),
        "id, units: for every product, the units in clean_orders, counting only items with a quantity of {n} or more.",
        "select p.id, coalesce([sum(quantity)~count(quantity)], 0) as units\nfrom products as p\n"
        "[left join items|join items] on product_id = p.id and quantity >= {n}\n"
        "  and order_id in (select id from clean_orders)\ngroup by p.id",
    ),
    Report(
        "customer_revenue",
        range(14, 24),
        "id, orders, cents: for every customer, the number and the sum of their net_orders from day {n} on.",
        "select c.id, [count(o.id)|count(*)] as orders, [coalesce(sum(cents), 0)|sum(cents)] as cents\n"
        "from customers as c\nleft join net_orders as o on customer_id = c.id and [day >=~day <] {n}\ngroup by c.id",
    ),
    Report(
        "daily_revenue",
        range(2_000, 12_000, 1_000),
        "day, cents: the sum of net_orders for each day on which that is over {n}. Guests' orders count.",
        "select day, [sum(cents) as~max(cents) as] cents\n"
        "from net_orders [group by day|where customer_id is not null group by 1]\nhaving sum(cents) > {n}",
    ),
    Report(
        "dormant_customers",
        range(22, 30),
        "id: the customers who have none of clean_orders after day {n}.",
        "select id from customers\nwhere id not in (\n"
        "  select customer_id from clean_orders where [day > ~day < ]{n}[ and customer_id is not null|]\n)",
    ),
    Report(
        "category_sales",
        range(1, 9),
        "category, units: product_sales summed by category, for the products after number {n}. No category is 'other'.",
        "select [coalesce(category, 'other')|category] as category, [sum(units)~count(units)] as units\n"
        "from product_sales join products using (id)\nwhere id > {n}\ngroup by 1",
    ),
    Report(
        "region_revenue",
        range(1, 9),
        "region, cents: customer_revenue summed by region, for the customers after number {n}. No region is 'unknown'.",
        "select [coalesce(region, 'unknown')|region] as region, [sum(cents)~avg(cents)] as cents\n"
        "from customer_revenue join customers using (id)\nwhere id > {n}\ngroup by 1",
    ),
    Report(
        "quiet_customers",
        range(2, 6),
        "id, orders: those in customer_revenue with fewer than {n} orders, even none.",
        "select id, orders from customer_revenue\n"
        "where [orders < ~orders <= ]{n} [order by id|and orders > 0 order by 1]",
    ),
    Report(
        "period_revenue",
        range(3, 10),
        "period, cents: daily_revenue summed over periods of {n} days. Day 1 begins period 0.",
        "select [(day - 1)~day] / {n} as period, [sum(cents)~max(cents)] as cents\nfrom daily_revenue\ngroup by 1",
    ),
    Report(
        "refunded_orders",
        range(100, 600, 100),
        "day, orders: for each day of clean_orders, how many of its orders have a refund of over {n}, even none.",
        "select day, count([distinct order_id|order_id]) as orders\n"
        "from clean_orders [left join refunds~join refunds] on order_id = id and amount > {n}\ngroup by day",
    ),
]
REPORTS = {report.name: report for report in _ALL}
"""Each comes after those that it needs."""


def dependents(name: str) -> set[str]:
    """Return the reports that are built on one, directly or not."""
    direct = {other.name for other in _ALL if name in other.needs}
    return direct.union(*map(dependents, direct))


def order_of_arrival(seed: int) -> list[str]:
    """Return the reports in the order in which the shop asks for them, none before those that it needs."""
    luck, order = random.Random(f"{seed}/order"), list[str]()
    while ready := [each.name for each in _ALL if each.name not in order and set(each.needs) <= set(order)]:
        order.append(luck.choice(ready))
    return order
