"""The work is real: each mistake gives wrong rows, and nobody's SQL gets out of its database."""

from collections import defaultdict

import pytest

from tickgraph.testbeds.team import shop
from tickgraph.testbeds.team.reports import REPORTS

SEEDS = range(1, 6)


@pytest.mark.parametrize("report", REPORTS.values(), ids=REPORTS)
def test_every_mistake_is_wrong_in_production_and_only_the_plain_ones_show_on_tidy_data(report):
    for clause in report.clauses:
        tidy, untidy = [], []
        for seed in SEEDS:
            right = shop.right_views(seed, dict.fromkeys(REPORTS, 1))
            sql = report.sql(report.value(seed, 1), [clause.right])
            assert [each for each in report.clauses if each.right not in sql] == [clause]
            tidy.append(shop.wrongness(seed, right | {report.name: sql}, right, report.name, tidy=True) > 0)
            untidy.append(shop.wrongness(seed, right | {report.name: sql}, right, report.name) > 0)
        assert sum(untidy) >= 3, clause
        assert not any(tidy) if clause.is_subtle else sum(tidy) >= 3, clause


def test_the_hidden_answer_agrees_with_the_same_sums_in_python():
    data, n = shop.tables(1, tidy=False), {name: report.value(1, 1) for name, report in REPORTS.items()}
    orders = {tuple(row) for row in data["orders"] if row[2] >= n["clean_orders"] and row[3] != "cancelled"}
    cents = defaultdict(int)
    for number, customer, day, _ in orders:
        goods = sum(units * price - (off or 0) for order, _, units, price, off in data["items"] if order == number)
        refunded = sum(amount for order, amount in data["refunds"] if order == number)
        cents[customer] += (goods + n["order_totals"] - refunded - n["net_orders"]) * (day >= n["customer_revenue"])
    views = shop.right_views(1, dict.fromkeys(REPORTS, 1))
    rows = shop.query(1, views, "select id, cents from customer_revenue", tidy=False).rows
    assert rows == [[customer, cents[customer]] for customer, _ in data["customers"]]


def test_wrongness_is_the_share_of_rows_that_differ():
    right = {"r": "select id from customers where id <= 10"}
    queries = ["select id from customers where id <= 8", "select id as number from customers", "select nothing"]
    assert [shop.wrongness(1, {"r": sql}, right, "r") for sql in queries] == [0.2, 1, 1]


DOUBLING = ", ".join(f"t{i + 1} as (select a.x from t{i} a, t{i} b)" for i in range(30))


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("attach 'stolen.db' as other", "not authorized"),
        ("vacuum into 'stolen.db'", "VACUUM"),
        ("select load_extension('x')", "not authorized"),
        ("select random()", "not authorized"),
        ("select date('now')", "not authorized"),
        ("select * from sqlite_master", "prohibited"),
        ("select * from pragma_database_list", "authoriz|prohibited|vtable"),
        ("pragma hard_heap_limit = 1", "not authorized"),
        ("delete from orders", "not authorized"),
        ("select 1; drop table orders", "one statement"),
        ("-- nothing", "no query"),
        ("select '\x00'", "null character"),
        ("select '\ud800'", "surrogate"),
        ("with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n", "steps"),
        ("with recursive n(i) as (select 1 union all select i + 1 from n) select i from n", "1,000 rows"),
        ("with recursive s(t) as (select 'x' union all select t || t from s) select max(t) from s", "too big"),
        (f"select '{'x' * 3000}' || a.id as t from orders a, orders b, orders c order by t", "memory"),
        (f"with t0 as (select 1 as x), {DOUBLING} select * from t30", "memory|nested too deep"),
    ],
    ids=lambda value: ascii(value)[1:25],
)
def test_sql_that_reaches_out_or_never_ends_is_an_error_and_harms_nothing(sql, cause, tmp_path):
    error = shop.query(1, {}, sql, tidy=True).error
    assert any(word in error for word in cause.split("|")), error
    assert (shop.query(1, {}, f"select count(*) from orders -- {len(sql)}", tidy=True).rows, [*tmp_path.iterdir()]) == (
        [[90]],
        [],
    )
