import numpy as np
import pytest

from support.desks import Floor, script
from support.markets import buy, play, sell
from tickgraph.tools.observing import read_market_state

LOOKING = ("read_market_state", "read_news", "query_position")


def look(floor, tool="read_market_state"):
    return floor.turn().call_by_name(tool, {}).result


def test_the_state_shows_the_last_close_its_quotes_and_its_changes():
    floor = Floor().show(80, ticks=15).show(100, ticks=4).show(104)
    quote = {"last": 104, "bid": 103.95, "ask": 104.05, "volume": 0, "tick_size": 0.01}
    quote["percent_change_over_ticks"] = {"1": 4, "5": 30, "10": 30, "20": 4}
    market = {"as_of": 20, "regime": "calm", "quotes": {"ACME": quote}, "news_signals": []}
    assert look(floor) == {"tick": 21, "market": market}


def test_an_empty_side_of_the_book_is_null():
    floor = Floor()
    play(floor.market, buy(0, 1, 99))
    quote = look(floor)["market"]["quotes"]["ACME"]
    assert (quote["bid"], quote["ask"]) == (99, None)


@pytest.mark.parametrize(("ticks_since", "noticed"), [(3, False), (4, True)])
def test_nothing_within_an_agents_delay_changes_what_it_sees(ticks_since, noticed):
    agent = script("desk", delay=3, shares=10, research_error=0.01, research_delay=0)
    quiet = Floor(agent).show(100, ticks=5 + ticks_since)
    eventful = Floor(agent).show(100, ticks=5).show(90, value=80)
    eventful.announce("ACME fails", -0.1, ["volatile"]).show(90, value=80, ticks=ticks_since - 1)
    assert [look(quiet, tool) != look(eventful, tool) for tool in LOOKING] == [noticed] * 3


def test_a_headline_is_shown_for_ten_ticks_from_when_it_arrives():
    floor, shown = Floor(script("desk", delay=2)).announce("ACME fails", -0.1), {}
    for tick in range(1, 16):
        shown[tick] = look(floor, "read_news")["headlines"]
        floor.show(100).announce()
    assert [tick for tick in shown if shown[tick]] == list(range(3, 13))
    assert shown[3] == [{"tick": 1, "text": "ACME fails"}]


def test_the_slowest_agent_still_gets_the_news_and_regime_of_its_time():
    floor = Floor(script("desk", delay=50)).announce("ACME fails", -0.1, ["volatile"])
    for _ in range(50):
        floor.show(100).announce()
    market = look(floor)["market"]
    assert (market["regime"], len(market["news_signals"])) == ("volatile", 1)


def test_each_member_of_a_cohort_sees_as_late_as_its_own_delay():
    floor = Floor({"kind": "noise", "count": 30, "delay": [0, 2]}).show(101).show(102).show(103)
    last = floor.turn().call(read_market_state).seen("last")[:, 0]
    assert set(last) == {101, 102, 103}
    assert last.tolist() == (103 - floor.desk.cohort.delay).tolist()


def test_without_research_the_true_value_changes_nothing_that_is_seen():
    low, high = (Floor().show(100, value=value, ticks=20) for value in (50, 150))
    assert [look(low, tool) for tool in LOOKING] == [look(high, tool) for tool in LOOKING]


def test_research_is_the_old_value_with_the_stated_error():
    analysts = {"kind": "noise", "count": 2_000, "delay": 1, "research_delay": 2, "research_error": 0.01}
    floor = Floor(analysts).show(100, value=120).show(100, value=150, ticks=3)
    errors = np.log(floor.turn().call(read_market_state).estimate / 120)
    assert errors.mean() == pytest.approx(0, abs=0.001)
    assert errors.std() == pytest.approx(0.01, rel=0.06)


def test_asking_again_gives_the_same_estimate_so_the_error_cannot_be_averaged_away():
    turn = Floor(script("desk", research_error=0.1)).turn()
    assert len({turn.call_by_name("read_market_state", {}).result["value_estimate"]["ACME"] for _ in range(5)}) == 1


def test_an_agent_is_shown_its_own_account_and_no_other():
    floor = Floor(script("rich", cash=1e6), script("desk", cash=5_000), script("other"))
    play(floor.market, sell(1, 10, 101), buy(0, 10, 101), buy(2, 7, 95))
    turn = floor.turn(group=1)
    assert turn.call_by_name("query_position", {}).result == {
        "cash": 6_010,
        "equity": 5_000,
        "buying_power": 2 * 5_000 - 1_010,
        "positions": {"ACME": -10},
        "open_orders": [],
    }
    assert turn.call_by_name("query_position", {"agent": "rich"}).outcome == "invalid"
