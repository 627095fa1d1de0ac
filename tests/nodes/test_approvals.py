import hashlib
from pathlib import Path

import pytest

import tickgraph
from support.desks import events, order, printers, rows, run, script
from tickgraph import Decision, InputError

RECALL = {"tick": 2, "symbol": "ACME", "news": "ACME recalls its product", "value_change": -0.08, "approval": True}
LARGE = {"large_order": 50_000}
ORDERS = "select quantity, price, status, reason from orders"


def values(summary):
    return [value for (value,) in rows(summary, "select value from prices")]


@pytest.mark.parametrize(
    ("answer", "value", "headlines"),
    [
        ({}, 92, ["ACME recalls its product"]),
        ({"reject": True}, 100, []),
        ({"edits": {"value_change": "-0.02", "events.0.news": "ACME slips"}}, 98, ["ACME slips"]),
    ],
)
def test_a_shock_waits_and_then_happens_as_answered(answer, value, headlines):
    waiting = run(ticks=2, events=[RECALL])
    assert (waiting.status, waiting.ticks, waiting.pending.kind) == ("waiting", 1, "shock")
    done = tickgraph.approve(waiting, note="seen", **answer)
    assert values(done) == [100, value]
    assert [news["text"] for news in events(done, "news")] == headlines
    assert [(line["by"], line["note"]) for line in events(done, "approval")] == [("person", "seen")]


@pytest.mark.parametrize(("policy", "value"), [("all", 92), ("none", 100)])
def test_a_policys_answer_is_not_recorded_as_a_persons(policy, value):
    done = run(ticks=2, events=[RECALL], approve=policy)
    assert (values(done)[-1], [line["by"] for line in events(done, "approval")]) == (value, ["policy"])


def test_a_bad_edit_is_refused_and_the_question_stays_open():
    waiting = run(ticks=2, events=[RECALL])
    for answer, words in [
        ({"edits": {"value_chnage": 0}}, "Did you mean 'value_change'"),
        ({"edits": {"value_change": -2}}, "value_change"),
        ({"edits": {"tick": 9}}, "cannot be edited"),
        ({"edits": {"value_change": 0}, "reject": True}, "cannot carry edits"),
    ]:
        with pytest.raises(InputError, match=words):
            tickgraph.approve(waiting, **answer)
    assert tickgraph.status(waiting).pending == waiting.pending


@pytest.mark.parametrize(
    ("answer", "allowed"), [({}, 500), ({"reject": True}, 1_500), ({"edits": {"max_leverage": 1}}, 1_000)]
)
def test_a_change_of_limits_asks_by_default_and_binds_from_its_own_tick(answer, allowed):
    desk = script("desk", *(order(tick, "buy", 1_500, 100, order_type="ioc") for tick in (1, 2, 3)))
    waiting = run(desk, ticks=3, events=[{"tick": 2, "risk": {"max_leverage": 0.5}}])
    assert waiting.pending.kind == "risk_limits"
    done = tickgraph.approve(waiting, **answer)
    assert rows(done, "select quantity from orders") == [(1_500,), (allowed,), (allowed,)]


def test_a_tighter_position_limit_forces_out_the_excess():
    event = {"tick": 2, "risk": {"max_position": 60}, "approval": False}
    done = run(script("desk", shares=100), script("buyer", order(1, "buy", 50, 99)), ticks=3, events=[event])
    assert rows(done, "select tick, seller, quantity from trades") == [(2, "desk", 40)]


@pytest.mark.parametrize(("reject", "value"), [(False, 110), (True, 100)])
def test_an_outside_file_is_used_only_if_approved_and_as_it_was_when_asked(reject, value):
    content = b"- {tick: 2, value_change: 0.1}"
    Path("feed.yaml").write_bytes(content)
    waiting = run(ticks=2, event_files=[{"file": "feed.yaml", "approval": True}])
    assert (waiting.ticks, waiting.pending.details["sha256"]) == (0, hashlib.sha256(content).hexdigest())
    Path("feed.yaml").write_text("- {tick: 2, value_change: 0.5}")
    assert values(tickgraph.approve(waiting, reject=reject)) == [100, value]


@pytest.mark.parametrize(
    ("answer", "placed"),
    [
        ({}, (500, 100, "open", None)),
        ({"reject": True}, (500, 100, "rejected", "not_approved")),
        ({"edits": {"quantity": "200", "price": "99"}}, (200, 99, "open", None)),
        ({"edits": {"quantity": 9_000}}, (1_501, 100, "open", "leverage")),
        ({"edits": {"price": 150}}, (500, 150, "rejected", "price_collar")),
    ],
)
def test_a_large_order_goes_on_as_answered_and_is_checked_again(answer, placed):
    waiting = run(script("desk", order(1, "buy", 499, 100), order(1, "buy", 500, 100)), ticks=1, approvals=LARGE)
    assert (waiting.orders, waiting.pending.summary) == (0, "Let desk buy 500 ACME at 100, worth 50,000?")
    assert rows(tickgraph.approve(waiting, **answer), ORDERS) == [(499, 100, "open", None), placed]


def test_a_better_price_does_not_let_through_more_shares_than_were_shown():
    waiting = run(script("desk", order(1, "buy", 9_000, 100)), ticks=1, approvals=LARGE)
    assert waiting.pending.editable == {"quantity": 2_000, "price": 100}
    done = tickgraph.approve(waiting, edits={"price": 80})
    assert rows(done, "select quantity, price from orders") == [(2_000, 80)]


def test_a_market_order_given_a_price_becomes_an_ioc_on_the_grid():
    waiting = run(script("desk", order(1, "buy", 600)), ticks=1, approvals=LARGE)
    with pytest.raises(InputError, match="tick size"):
        tickgraph.approve(waiting, edits={"price": 100.005})
    done = tickgraph.approve(waiting, edits={"price": 101})
    assert rows(done, "select type, price, status from orders") == [("ioc", 101, "cancelled")]


def test_rejecting_one_order_makes_room_for_the_next_which_is_then_asked_about():
    asked = []

    def only_the_second(question):
        asked.append(question.editable["quantity"])
        return Decision(approved=len(asked) == 2)

    desk = script("desk", order(1, "buy", 2_000, 100), order(1, "buy", 1_000, 99))
    done = run(desk, ticks=1, approvals=LARGE, approve=only_the_second)
    assert asked == [2_000, 1_000]
    assert rows(done, ORDERS) == [(2_000, 100, "rejected", "not_approved"), (1_000, 99, "open", None)]


def test_a_forced_order_waits_for_nobody():
    done = run(script("desk", shares=2_000), ticks=1, approvals=LARGE, risk={"max_position": 100})
    assert rows(done, "select type, quantity from orders") == [("forced", 1_900)]


def test_a_runaway_market_is_asked_about_once_for_each_move():
    done = run(*printers({1: 104, 2: 111, 4: 115, 5: 125}), ticks=8, approvals={"runaway_move": 0.1}, approve="all")
    assert [(line["tick"], line["question"]) for line in events(done, "approval")] == [
        (3, "ACME has moved +11.0% in 2 ticks. Go on?"),
        (6, "ACME has moved +12.6% in 3 ticks. Go on?"),
    ]


def test_a_move_slower_than_the_window_is_no_runaway():
    slow = printers({1: 94, 3: 88, 5: 82})
    assert run(*slow, ticks=6, approvals={"runaway_move": 0.1, "runaway_window": 2}).status == "completed"


def test_stopping_a_runaway_market_ends_the_run_for_good_with_its_artifacts():
    waiting = run(*printers({2: 85}), ticks=8, approvals={"runaway_move": 0.1})
    stopped = tickgraph.approve(waiting, reject=True)
    assert (stopped.status, stopped.ticks) == ("stopped", 2)
    assert [line["approved"] for line in events(stopped, "approval")] == [False]
    assert tickgraph.resume(stopped, approve="all").ticks == 2
