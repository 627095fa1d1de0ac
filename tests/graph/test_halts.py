"""A cascade of margin calls, small enough to work out by hand, with a halt that spans a snapshot.

Each holder has 100 shares bought at 100. A call comes at leverage 12.5, which is a price of its loan over 0.92:
97.83 for `first` and 95.65 for `second`. So a print at 97 calls `first`, whose sale at 95 calls `second`.
"""

import pytest

import tickgraph
from support.desks import Floor, events, order, rows, scenario, script
from support.runs import KILLED, cli, column, history, kill, query, saved
from tickgraph.checkpoints.errors import InputError
from tickgraph.graph.ledger import SNAPSHOT_EVERY
from tickgraph.market.breaker import Halt
from tickgraph.runtime.settings.loading import load_scenario
from tickgraph.tools.observing import read_market_state

HALT = SNAPSHOT_EVERY - 1
AUCTION = HALT + 3
LOANS = {"first": 0.9, "second": 0.88, "prudent": 0.5}
CASCADE = scenario(
    *({"kind": "leveraged", "name": name, "shares": 100, "borrowed": loan} for name, loan in LOANS.items()),
    script("buyer", order(1, "buy", 1, 97), order(1, "buy", 25, 95), order(1, "buy", 500, 93)),
    script("seller", order(HALT - 2, "sell", 1), order(HALT + 1, "sell", 10, 92)),
    ticks=AUCTION + 1,
    risk={"max_leverage": 10, "max_drawdown": 1},
    breakers={"halt_ticks": 3},
)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return tickgraph.run(CASCADE, out=tmp_path_factory.mktemp("halts") / "clean")


def sales(summary, until=AUCTION):
    return sorted(rows(summary, f"select tick, seller, quantity, price from trades where tick <= {until}"))


def test_one_margin_call_sets_off_the_next_until_the_breaker_stops_them(clean):
    assert sales(clean) == [
        (HALT - 2, "seller", 1, 97),
        (HALT - 1, "first", 25, 95),
        (AUCTION, "first", 19, 93),
        (AUCTION, "second", 25, 93),
        (AUCTION, "seller", 10, 93),
    ]
    assert [(line["tick"], line["agent"]) for line in events(clean, "override")] == [
        (HALT - 1, "first"),
        (HALT, "second"),
    ]
    # The band lies 5% either side of (18 * 100 + 97 + 95) / 20.
    stopped = {"symbol": "ACME", "price": 93, "low": 94.62, "high": 104.58, "auction_tick": AUCTION}
    assert events(clean, "halt") == [{"tick": HALT, "kind": "halt", **stopped}]
    found = {"symbol": "ACME", "price": 93, "volume": 54, "imbalance": 446}
    assert events(clean, "reopen") == [{"tick": AUCTION, "kind": "reopen", **found}]


def test_the_accounts_add_up_to_what_they_opened_with_at_every_close(clean):
    books = rows(clean, "select sum(equity + fees) / 1e4, close / 1e4 from marks join bars using (tick) group by tick")
    cash = 2 * 100_000 - 9_000 - 8_800 - 5_000
    assert [equity - 300 * close for equity, close in books] == [cash] * (AUCTION + 2)


@pytest.mark.ci
def test_kills_as_it_halts_after_a_snapshot_of_the_crossed_book_and_in_the_auction_change_nothing(clean):
    faults = [kill("exchange", HALT), kill("close_tick", SNAPSHOT_EVERY), kill("commit", AUCTION)]
    assert cli("run", saved({**CASCADE, "faults": faults}), "--out", "faulted").code == KILLED
    assert [cli("resume", "faulted").code for _ in faults[1:]] == [KILLED, KILLED]
    assert column("faulted", "select tick from snapshots") == [SNAPSHOT_EVERY]
    assert query("faulted", "select bids, asks from books where tick = ?", SNAPSHOT_EVERY) == [
        ("[[930000,500]]", "[[920000,10]]")
    ]

    assert tickgraph.resume("faulted").digest == clean.digest
    assert history("faulted") == history(clean.run)
    assert query("faulted", "select * from events") == query(clean.run, "select * from events")
    assert tickgraph.verify("faulted").problems == []


def test_a_fork_without_breakers_trades_through_unless_the_halt_has_begun(clean):
    before = tickgraph.fork(clean.run, at=HALT - 1, overrides={"breakers": False}, out="before")
    assert sales(before, HALT)[2:] == [(HALT, "first", 19, 93), (HALT, "second", 25, 93)]
    during = tickgraph.fork(clean.run, at=HALT, overrides={"breakers": False}, out="during")
    assert sales(during) == sales(clean)
    assert tickgraph.verify("before").problems == []


def test_a_fork_cannot_change_a_loan(clean):
    with pytest.raises(InputError, match="the accounts were opened with the market"):
        tickgraph.fork(clean.run, at=5, overrides={"traders.0.borrowed": 0})


def quote(floor):
    (view,) = floor.turn().call(read_market_state).columns()["market"].values
    return {key: value for key, value in view["quotes"]["ACME"].items() if key in ("halted", "auction_tick")}


def test_agents_hear_of_a_halt_as_late_as_of_prices_and_only_where_there_are_breakers():
    floor = Floor({"kind": "noise", "delay": 1}, breakers=True)
    floor.market.halts.add(Halt(asset=0, tick=2, auction_tick=4, price=0, low=0, high=0))
    trading, halted = {"halted": False}, {"halted": True, "auction_tick": 4}
    assert [quote(floor.show(100)) for _ in range(5)] == [trading, trading, halted, halted, trading]
    assert quote(Floor({"kind": "noise"})) == {}


@pytest.mark.parametrize(
    ("written", "overrides", "band"),
    [
        (False, {}, None),
        (False, {"breakers": "true"}, 0.05),
        (True, {"breakers": "false"}, None),
        (True, {"breakers.band": "0.1"}, 0.1),
        (False, {"breakers.band": "0.1"}, 0.1),
    ],
)
def test_breakers_are_a_switch_or_settings(written, overrides, band):
    breakers = load_scenario(saved(scenario(breakers=written)), overrides).breakers
    assert (breakers and breakers.band) == band


def test_a_number_is_not_taken_for_the_band():
    with pytest.raises(InputError, match=r"expected true, false, or settings such as \{band: 0.05\}"):
        load_scenario(scenario(breakers=0.1))
