import pytest

from support.desks import Floor, Staged

STEADY = {"delay": 0, "order_size": 0.02}
ANALYST = {
    "kind": "fundamental",
    **STEADY,
    "research_delay": 0,
    "research_error": 0.0001,
    "threshold": 0.01,
    "urgency": 0.5,
    "inventory_aversion": 0,
}
TREND = {**STEADY, "lookback": 5, "threshold": 0.01, "max_weight": 0.4}
MAKER = {"kind": "market_maker", "delay": 0, "half_spread": 0.001, "quote_size": 0.002, "research_weight": 0}


def sides(orders):
    return [order.side for order in orders]


def best_quotes(floor):
    orders = floor.decide()
    return max(o.price for o in orders if o.side == "buy"), min(o.price for o in orders if o.side == "sell")


@pytest.mark.parametrize(("value", "side", "price", "quantity"), [(102, "buy", 101, 40), (90, "sell", 95, 63)])
def test_a_fundamental_trader_goes_part_way_to_its_estimate_and_bolder_up_to_a_cap(value, side, price, quantity):
    (order,) = Floor(ANALYST).show(100, value).decide()
    assert (order.side, order.quantity) == (side, quantity)
    assert order.price == pytest.approx(price, abs=0.03)


@pytest.mark.parametrize(
    ("value", "flags", "wanted"), [(100.8, [], []), (101.3, [], ["buy"]), (101.3, ["volatile"], [])]
)
def test_a_fundamental_trader_needs_a_wider_margin_when_volatile(value, flags, wanted):
    assert sides(Floor(ANALYST).show(100, value).announce(flags=flags).decide()) == wanted


def test_a_fundamental_trader_acts_on_news_until_its_research_covers_it():
    floor = Floor(ANALYST).announce("ACME fails", -0.05)
    assert sides(floor.decide()) == ["sell"]
    assert floor.show(95).decide() == []


def test_a_fundamental_trader_sheds_a_large_position_at_a_fair_price():
    assert sides(Floor(ANALYST | {"inventory_aversion": 0.05, "shares": 1_000}).show(100).decide()) == ["sell"]


def test_a_trader_holds_when_its_own_check_allows_nothing():
    floor = Floor(ANALYST | {"shares": 10}, risk={"max_position": 10}).show(100, 110)
    assert floor.decide() == []
    assert floor.desk.notes == ["held: the risk check allows nothing"]


@pytest.mark.parametrize(
    ("kind", "price", "flags", "orders"),
    [
        ("momentum", 102, [], [Staged(0, "buy", 20, 102.15, "ioc")]),
        ("momentum", 98, [], [Staged(0, "sell", 20, 97.86, "ioc")]),
        ("momentum", 102, ["illiquid"], [Staged(0, "buy", 10, 102.15, "ioc")]),
        ("momentum", 100.5, [], []),
        ("contrarian", 102, [], [Staged(0, "sell", 20, 102.06, "limit")]),
        ("contrarian", 98, [], [Staged(0, "buy", 20, 97.95, "limit")]),
        ("contrarian", 102, ["volatile"], [Staged(0, "sell", 20, 102.41, "limit")]),
        ("contrarian", 102, ["correlated"], []),
    ],
)
def test_momentum_takes_a_move_and_a_contrarian_rests_against_it(kind, price, flags, orders):
    assert Floor({"kind": kind, **TREND}).show(price).announce(flags=flags).decide() == orders


def test_a_trend_trader_stops_at_its_largest_position_and_leaves_when_the_trend_fades():
    floor = Floor({"kind": "momentum", **TREND, "shares": 1_000}).show(102)
    assert floor.decide() == []
    assert sides(floor.show(102, ticks=5).decide()) == ["sell"]


def test_noise_traders_take_both_sides_and_rest_behind_the_mid_as_often_as_they_are_patient():
    orders = Floor({"kind": "noise", "count": 2_000, "delay": 0, "patience": 0.7, "offset": 0.002}).show(100).decide()
    behind = sorted((100 - o.price) * (1 if o.side == "buy" else -1) for o in orders if o.type == "limit")
    assert sides(orders).count("buy") == pytest.approx(1_000, abs=70)
    assert len(behind) == pytest.approx(1_400, abs=70)
    assert (behind[0], behind[len(behind) // 2], behind[-1]) == pytest.approx((0.1, 0.2, 10), rel=0.15)
    assert {(o.side, o.price) for o in orders if o.type == "ioc"} == {("buy", 100.15), ("sell", 99.86)}


def test_noise_traders_lean_towards_a_flat_position():
    orders = Floor({"kind": "noise", "count": 1_000, "cash": 70_000, "shares": 300}).decide()
    assert sides(orders).count("sell") == pytest.approx(800, abs=40)


def test_members_differ_within_the_range_and_keep_their_traits():
    floor = Floor({"kind": "momentum", **TREND, "count": 200, "order_size": [0.051, 0.102]}).show(102)
    sizes = [order.quantity for order in floor.decide()]
    assert (min(sizes), max(sizes)) == pytest.approx((50, 100), abs=1)
    assert [order.quantity for order in floor.show(102).decide()] == sizes


@pytest.mark.parametrize("kind", ["fundamental", "momentum", "contrarian", "noise", "market_maker"])
def test_an_agents_orders_depend_on_the_seed_and_not_on_who_else_exists_or_acts(kind):
    def third(*traders, group=0, seats=None, seed=0):
        floor = Floor(*traders, seed=seed).show(103, 106, ticks=4).show(106, 109, ticks=2)
        return [order for order in floor.decide(group, seats) if order.agent == 2]

    few, many = {"kind": kind, "count": 3}, {"kind": kind, "count": 40}
    assert third(few) == third({"kind": kind, "name": "others", "count": 5}, many, group=1, seats=[2, 7])
    assert third(few) != third(few, seed=1)


def test_a_market_maker_quotes_a_ladder_that_grows_outwards():
    assert [(order.side, order.quantity, order.price) for order in Floor(MAKER).decide()] == [
        ("buy", 100, 99.9),
        ("sell", 100, 100.1),
        ("buy", 201, 99.7),
        ("sell", 199, 100.3),
        ("buy", 404, 99.1),
        ("sell", 396, 100.9),
    ]


@pytest.mark.parametrize(("position", "quotes"), [(25_000, (99.4, 99.6)), (-25_000, (100.39, 100.61))])
def test_a_market_maker_skews_against_its_inventory(position, quotes):
    floor = Floor(MAKER | {"skew": 0.01})
    floor.market.accounts.position[0] = position
    floor.market.accounts.cash[0] -= position * floor.market.marks[0]
    assert best_quotes(floor) == quotes


@pytest.mark.parametrize(
    ("flags", "half"),
    [(["volatile"], 0.25), (["illiquid"], 0.2), (["correlated"], 0.13), (["volatile", "illiquid"], 0.5)],
)
def test_a_market_maker_widens_with_the_regime(flags, half):
    assert best_quotes(Floor(MAKER).announce(flags=flags)) == pytest.approx((100 - half, 100 + half))


def test_a_market_maker_quotes_the_old_price_until_the_news_reaches_it():
    floor = Floor(MAKER | {"delay": 2}).announce("ACME fails", -0.04)
    assert best_quotes(floor.show(96)) == (99.9, 100.1)
    assert best_quotes(floor.show(96)) == (97.9, 98.1)


def test_a_market_maker_in_a_penny_stock_never_crosses_itself():
    assert best_quotes(Floor(MAKER, assets=[{"symbol": "ACME", "price": 0.05}])) == (0.04, 0.06)


def test_a_liquidity_shock_shrinks_quotes_and_makes_noise_traders_impatient():
    assert Floor(MAKER).decide(liquidity=0.1)[0].quantity == 10
    assert {order.type for order in Floor({"kind": "noise", "count": 50}).decide(liquidity=0)} == {"ioc"}
