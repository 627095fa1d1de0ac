import json
from pathlib import Path

import tickgraph
from support.desks import artifact, events, order, printers, rows, run, script
from tickgraph.agents.trader import Trader
from tickgraph.checkpoints.runfile import reading
from tickgraph.runtime.trace import Trace, trajectory
from tickgraph.scenarios.traders import TRADER_SETTINGS
from tickgraph.tools.account import cancel_order

DESK = "select tick, side, quantity, status, reason from orders where agent = 'desk'"


def turns(summary):
    with reading(Path(summary.run)) as file:
        return list(Trace(file).turns(1, summary.ticks))


def test_awkward_symbols_typed_without_quotes_trade():
    symbols = ["XYZ", "BRK.B", "7203", "ON", "NO"]
    lines = ["ticks: 1", "market_makers: []", "assets:", *(f"  - symbol: {symbol}" for symbol in symbols), "traders:"]
    for side in ("buy", "sell"):
        lines += ["  - kind: script", "    orders:"]
        lines += [f"      - {{tick: 1, symbol: {s}, side: {side}, quantity: 1, price: 101}}" for s in symbols]
    Path("odd.yaml").write_text("\n".join(lines))
    summary = tickgraph.run("odd.yaml")
    assert sorted(rows(summary, "select symbol, price from trades")) == [(symbol, 101) for symbol in sorted(symbols)]
    assert list(json.loads(artifact(summary, "risk.json"))["assets"]) == symbols


def test_a_scripts_orders_rest_expire_and_are_cancelled_as_written():
    orders = [
        order(1, "buy", 2, 99, expires_in=2),
        order(1, "buy", 3, 98, expires_in=3),
        order(2, "buy", 10, 101, order_type="ioc"),
        order(3, "buy", 4, 97),
    ]
    seller = script("seller", order(1, "sell", 5, 101), order(3, "sell", 1, 98))
    late = script("late", order(1, "buy", 6, 90), cancels=[{"tick": 2}])
    summary = run(script("desk", *orders), seller, late, ticks=3)
    assert rows(summary, "select quantity, filled, status from orders where agent != 'seller' order by quantity") == [
        (2, 0, "expired"),
        (3, 1, "expired"),
        (4, 0, "open"),
        (6, 0, "cancelled"),
        (10, 5, "cancelled"),
    ]


def test_every_kind_of_trader_follows_the_expected_trajectory():
    kinds = [{"kind": kind, "count": 3} for kind in ("fundamental", "momentum", "contrarian", "noise")]
    summary = run(*kinds, script("desk", order(1, "buy", 1, 99)), ticks=1)
    expected = ["read_market_state", "query_position", "calculate_risk", "submit_order_or_hold", "write_event"]
    paths = [trajectory(turn, agent) for turn in turns(summary) for agent in turn["agents"]]
    assert [[(step.tool, step.outcome) for step in path] for path in paths] == [[(t, "ok") for t in expected]] * 13


def test_activity_is_the_chance_of_a_turn():
    summary = run({"kind": "noise", "count": 200, "activity": 0.25}, {"kind": "momentum", "activity": 0}, ticks=4)
    assert 160 < summary.decisions < 240
    assert len({tuple(turn["agents"]) for turn in turns(summary)}) == 4


def test_market_makers_arrive_first_and_the_rest_in_an_order_that_newcomers_do_not_change():
    def arrivals(out, *others):
        desks = [script(name, *(order(tick, "buy", 1, 90) for tick in (1, 2, 3))) for name in "abcd"]
        summary = run(*others, *desks, ticks=3, out=out, market_makers=[{"name": "maker", "levels": 1}])
        names = [agent for (agent,) in rows(summary, "select agent from orders where agent not like 'noise%'")]
        return [tuple(names[i : i + 6]) for i in (0, 6, 12)]

    alone = arrivals("alone")
    assert {tick[:2] for tick in alone} == {("maker", "maker")}
    assert len(set(alone)) > 1
    assert arrivals("crowded", {"kind": "noise", "count": 9}) == alone


def test_a_turn_that_fails_is_recorded_with_its_cause_and_the_run_goes_on(monkeypatch):
    class Clumsy(Trader):
        def take_turn(self, seat):
            seat.turn.call(cancel_order, order_id=-1)

    monkeypatch.setitem(TRADER_SETTINGS, "clumsy", Clumsy)
    summary = run({"kind": "clumsy", "count": 3}, ticks=2)
    failures = events(summary, "turn_failed")
    assert [(failure["tick"], failure["turns"]) for failure in failures] == [(1, 3), (2, 3)]
    assert turns(summary)[0]["failure"] == failures[0]["cause"]
    assert failures[0]["cause"].startswith("cancel_order: order_id")


def test_the_gate_rejects_and_resizes_whatever_the_agents_own_check_said():
    summary = run(script("desk", order(1, "buy", 1, 121), order(1, "buy", 3_000, 100), order(2, "buy", 5, 99)), ticks=2)
    assert rows(summary, DESK) == [
        (1, "buy", 1, "rejected", "price_collar"),
        (1, "buy", 2_000, "open", "leverage"),
        (2, "buy", 5, "rejected", "leverage"),
    ]
    gate = {"rejected": {"leverage": 1, "price_collar": 1}, "resized": {"leverage": 1}, "overrides": {}}
    assert json.loads(artifact(summary, "risk.json"))["gate"] == gate


def test_an_account_in_breach_has_its_orders_cancelled_and_is_sold_down_and_is_logged_once():
    desk = script("desk", order(1, "sell", 400, 115), cash=1, shares=400)
    buyer = script("buyer", order(2, "buy", 1_000, 84))
    summary = run(desk, buyer, *printers({1: 85}), ticks=3, risk={"max_drawdown": 0.1})
    assert rows(summary, "select tick, side, quantity, type, reason from orders where agent = 'desk'")[:2] == [
        (1, "sell", 400, "limit", None),
        (2, "sell", 100, "forced", "drawdown"),
    ]
    assert rows(summary, DESK)[0][3] == "cancelled"
    assert rows(summary, "select buyer, price from trades where seller = 'desk' and tick = 3") == [("buyer", 84)]
    assert events(summary, "override") == [{"tick": 2, "kind": "override", "agent": "desk", "reason": "drawdown"}]


def test_with_negative_equity_an_agent_can_only_reduce_and_the_run_goes_on():
    orders = [order(1, "sell", 100, 100), order(3, "sell", 10, 120), order(3, "buy", 500, 110)]
    desk, buyer = script("desk", *orders, cash=1_000), script("buyer", order(1, "buy", 100, 100))
    summary = run(desk, buyer, *printers({2: 120}), ticks=3, risk={"max_leverage": 10})
    assert summary.status == "completed"
    assert rows(summary, f"{DESK} and tick = 3") == [
        (3, "buy", 25, "cancelled", "negative_equity"),
        (3, "sell", 10, "rejected", "negative_equity"),
        (3, "buy", 75, "open", "negative_equity"),
    ]


def test_a_headline_comes_out_after_its_delay_and_is_read_by_its_words_not_its_effect():
    event = {"tick": 1, "news": "ACME recalls its main product", "value_change": 0.1, "news_delay": 2}
    summary = run(ticks=4, events=[event])
    assert rows(summary, "select value from prices where tick = 1") == [(110,)]
    assert [(signal["tick"], signal["direction"]) for signal in events(summary, "signal")] == [(3, -1)]


def test_changing_a_ticks_news_changes_no_earlier_turn():
    def observed(out, news, change):
        event = {"tick": 4, "news": news, "value_change": change}
        return turns(run({"kind": "fundamental", "count": 9}, ticks=4, out=out, events=[event]))

    good, bad = observed("good", "ACME beats forecasts", 0.1), observed("bad", "ACME recalls its product", -0.1)
    assert [one == other for one, other in zip(good, bad, strict=True)] == [True, True, True, False]


def test_a_liquidity_shock_lasts_its_duration():
    summary = run(ticks=4, market_makers=[{}], events=[{"tick": 2, "liquidity": 0, "duration": 2}])
    assert rows(summary, "select distinct tick from orders") == [(1,), (4,)]
