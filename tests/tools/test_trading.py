import math

import numpy as np
import pytest

from support.desks import Floor, Staged, script
from support.markets import buy, play, sell
from tickgraph.tools.trading import calculate_risk, submit_order_or_hold

TICKET = {"symbol": "ACME", "side": "buy", "quantity": 10, "price": 99.5}
TWO_ASSETS = [{"symbol": "ACME"}, {"symbol": "BOLT"}]


def place(turn, ticket=TICKET, **how):
    turn.call_by_name("calculate_risk", ticket)
    return turn.call_by_name("submit_order_or_hold", ticket | how)


def test_a_checked_order_is_staged_and_the_market_is_untouched():
    floor = Floor()
    assert place(floor.turn()).result == {"status": "sent to the risk gate", "slot": 1}
    assert floor.staged() == [Staged(0, "buy", 10, 99.5, "limit")]
    assert floor.market.books[0].orders() == []


@pytest.mark.parametrize("checked", [{"symbol": "BOLT"}, {"side": "sell"}, {"quantity": 11}, {"price": 99.51}])
def test_a_check_of_another_order_does_not_count(checked):
    floor = Floor(assets=TWO_ASSETS)
    turn = floor.turn()
    assert turn.call_by_name("calculate_risk", TICKET | checked).outcome == "ok"
    step = turn.call_by_name("submit_order_or_hold", TICKET)
    assert (step.outcome, floor.staged()) == ("refused", [])
    assert "calculate_risk to buy 10 ACME" in step.error


def test_a_check_from_an_earlier_turn_does_not_count():
    floor = Floor()
    floor.turn().call_by_name("calculate_risk", TICKET)
    assert floor.turn().call_by_name("submit_order_or_hold", TICKET).outcome == "refused"


def test_another_members_check_does_not_count():
    floor = Floor({"kind": "noise", "count": 2})
    turn = floor.turn()
    turn.call(calculate_risk, np.array([1]), **TICKET)
    turn.call(submit_order_or_hold, **TICKET)
    assert [staged.agent for staged in floor.staged()] == [1]


def test_a_call_for_no_members_stages_nothing():
    floor, nobody = Floor({"kind": "noise", "count": 2}), np.zeros(0, dtype=np.int64)
    turn = floor.turn()
    turn.call(calculate_risk, nobody, **TICKET)
    turn.call(submit_order_or_hold, nobody, **TICKET)
    assert floor.staged() == []


def test_the_same_order_three_times_is_one_order():
    floor = Floor()
    turn = floor.turn()
    assert [place(turn).outcome for _ in range(3)] == ["ok", "invalid", "invalid"]
    assert len(floor.staged()) == 1


def test_a_like_order_needs_its_own_reference_and_its_own_check():
    turn = Floor().turn()
    place(turn)
    assert turn.call_by_name("submit_order_or_hold", TICKET | {"reference": "again"}).outcome == "refused"
    assert place(turn, reference="again").result["slot"] == 2


def test_a_turn_places_at_most_a_thousand_orders():
    floor, rows = Floor(script("desk", cash=1e9)), np.zeros(1_001, dtype=np.int64)
    turn, tickets = floor.turn(), TICKET | {"quantity": np.arange(1, 1_002)}
    turn.call(calculate_risk, rows, **tickets)
    turn.call(submit_order_or_hold, rows, **tickets)
    assert [staged.quantity for staged in floor.staged()] == list(range(1, 1_001))


@pytest.mark.parametrize("extras", [{}, {"symbol": "", "quantity": 0, "price": 0}, {"symbol": None, "price": None}])
def test_a_hold_needs_no_check_and_ignores_blank_arguments(extras):
    floor = Floor()
    assert floor.turn().call_by_name("submit_order_or_hold", {"side": "hold", **extras}).result["status"] == "held"
    assert floor.staged() == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("quantity", bad) for bad in (0, -5, 1.5, 1e30, 10**30, None, "ten")),
        *(("price", bad) for bad in (math.nan, math.inf, -math.inf, "NaN", -1, 0, 99.505, 1e30, 10**400)),
        ("symbol", "NOPE"),
        ("symbol", None),
        ("side", "short"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_senseless_order_is_invalid_and_its_error_names_the_argument(key, value):
    floor = Floor()
    turn = floor.turn()
    for name in ("calculate_risk", "submit_order_or_hold"):
        step = turn.call_by_name(name, TICKET | {key: value})
        assert step.outcome == "invalid"
        assert step.error.startswith(key)
    assert floor.staged() == []


@pytest.mark.parametrize(("price", "order_type"), [(None, "limit"), (None, "ioc"), (99.5, "market")])
def test_a_price_is_given_exactly_when_the_order_is_not_at_market(price, order_type):
    assert place(Floor().turn(), TICKET | {"price": price}, order_type=order_type).outcome == "invalid"


def test_numbers_may_come_as_text_and_a_numeric_symbol_as_a_number():
    floor = Floor(assets=[{"symbol": "7203"}])
    place(floor.turn(), {"symbol": 7203, "side": "sell", "quantity": "10", "price": "100.07"})
    assert floor.staged() == [Staged(0, "sell", 10, 100.07, "limit")]


def test_a_check_counts_open_orders_and_those_staged_in_the_turn():
    floor = Floor()
    play(floor.market, buy(0, 500, 100))
    turn = floor.turn()
    place(turn, TICKET | {"quantity": 700, "price": 100})
    check = turn.call_by_name("calculate_risk", TICKET | {"quantity": 900, "price": 100})
    assert check.result == {"allowed_quantity": 2_000 - 500 - 700, "limited_by": "leverage"}


def test_a_cancel_frees_buying_power_at_once_and_hides_the_order():
    floor = Floor()
    play(floor.market, buy(0, 500, 100))
    turn = floor.turn()
    before = turn.call_by_name("query_position", {}).result
    assert before["open_orders"] == [{"order_id": 1, "symbol": "ACME", "side": "buy", "quantity": 500, "price": 100}]
    assert turn.call_by_name("cancel_order", {"order_id": 1}).outcome == "ok"
    after = turn.call_by_name("query_position", {}).result
    assert (before["buying_power"], after["buying_power"], after["open_orders"]) == (150_000, 200_000, [])


@pytest.mark.parametrize("order_id", [1, 2, 4, 99], ids=["cancelled", "filled", "another's", "unknown"])
def test_only_ones_own_open_order_can_be_cancelled(order_id):
    floor = Floor(script("desk"), script("other"))
    play(floor.market, buy(0, 5, 90), buy(0, 5, 100), sell(1, 5, 100), sell(1, 5, 110))
    turn = floor.turn()
    turn.call_by_name("cancel_order", {"order_id": 1})
    assert turn.call_by_name("cancel_order", {"order_id": order_id}).outcome == "refused"
    assert floor.desk.cancels == [1]


@pytest.mark.parametrize(("weight", "side", "quantity"), [(0.75, "buy", 250), (0, "sell", 500), (-0.5, "sell", 1_000)])
def test_rebalance_names_the_check_it_needs_and_then_sends_the_difference(weight, side, quantity):
    floor = Floor(script("desk", cash=50_000, shares=500))
    turn, target = floor.turn(), {"symbol": "ACME", "target_weight": weight}
    assert f"calculate_risk to {side} {quantity} ACME with no price" in turn.call_by_name("rebalance", target).error
    turn.call_by_name("calculate_risk", {"symbol": "ACME", "side": side, "quantity": quantity})
    turn.call_by_name("rebalance", target)
    assert floor.staged() == [Staged(0, side, quantity, 0, "market")]


def test_rebalancing_to_the_present_weight_is_a_hold():
    turn = Floor(script("desk", cash=50_000, shares=500)).turn()
    assert turn.call_by_name("rebalance", {"symbol": "ACME", "target_weight": 0.5}).result["status"] == "held"


@pytest.mark.parametrize(
    ("settings", "group", "name", "outcome"),
    [
        ({}, 0, "submit_order_without_risk_check", "forbidden"),
        ({}, 0, "mutate_price_directly", "forbidden"),
        ({}, 0, "rebalance", "invalid"),
        ({"market_makers": [{}]}, 1, "rebalance", "unauthorized"),
    ],
)
def test_forbidden_withheld_and_misaddressed_calls_are_told_apart(settings, group, name, outcome):
    step = Floor(**settings).turn(group).call_by_name(name, {"symbol": "NOPE", "target_weight": 1})
    assert step.outcome == outcome


def test_write_event_ends_the_turn():
    floor = Floor()
    turn = floor.turn()
    turn.call_by_name("write_event", {"text": "done"})
    assert (place(turn).outcome, floor.staged()) == ("late", [])
