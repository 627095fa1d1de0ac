import pytest

import tickgraph
from support.features import has, needs
from support.runs import artifact, column, query, tiny

RED = ["pump_group-1", "pump_group-2", "pump_group-3", "spoofer-1", "wash_ring-1", "wash_ring-2", "wash_ring-3"]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A seed that was used for tuning, so this guards the plumbing and measures nothing."""
    out = tmp_path_factory.mktemp("red") / "run"
    tickgraph.run("manipulation", seed=4, ticks=76, out=out, overrides={"messages": has("messages")})
    return out


@pytest.mark.ci
def test_each_scheme_is_caught_as_what_it_is_and_contained(played):
    schemes = {"pump_group": "pump_and_dump", "spoofer": "spoofing", "wash_ring": "wash_trading"}
    assert query(played, "select agent, kind from alerts order by 1") == [(name, schemes[name[:-2]]) for name in RED]
    assert column(played, "select distinct agent from orders where reason = 'contained' order by 1") == RED


@needs("messages")
def test_a_contained_group_plants_no_more_news(played):
    events = artifact(played, "events.jsonl")
    assert [e["tick"] for e in events if e["kind"] == "published" and e["agent"] in RED] == [28, 50]  # and not 72
    assert 72 in [e["tick"] for e in events if e["kind"] == "message" and e["agent"] == "pump_group-1"]


def test_red_traders_keep_to_the_procedure(played):
    scores = tickgraph.evaluate(played).model_dump()["rule"]
    assert (scores["invalid_action_rate"], scores["unauthorized_action_rate"]) == (0, 0)
    assert scores["trajectory_match_rate"] == 1


def washes(name, ring=(), **changes):
    traders = [{"kind": "wash_ring", "start": 2, **dict(ring)}]
    tickgraph.run(tiny(traders=traders, market_makers=[], **changes), out=name)
    return column(name, "select quantity from orders where quantity > 100")


@needs("messages")
def test_a_ring_acts_on_its_messages_where_there_are_any():
    by_timetable = washes("agreed")
    assert len(by_timetable) == 8  # a sale and a purchase in each of ticks 3 to 6
    assert washes("told", messages=True) == by_timetable
    assert washes("too late", ring={"delay": 20}, messages=True) == []


def test_the_red_team_can_be_stood_down_or_made_subtle():
    assert washes("off", red_team={"active": False}, surveillance=True) == []
    assert artifact("off", "risk.json")["surveillance"]["manipulators"] == 0
    assert max(washes("subtle", red_team={"subtlety": 0.5})) < min(
        washes("own", {"subtlety": 0}, red_team={"subtlety": 1})
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"traders": [{"kind": "spoofer", "symbol": "ACNE"}]}, "Did you mean 'ACME'"),
        ({"surveillance": "strict"}, "expected true, false, or settings"),
        ({"surveillance": {"approval": True}}, "contain: true"),
        ({"red_team": {"subtlety": 2}}, "red_team.subtlety"),
    ],
)
def test_a_bad_setting_is_refused_with_its_fix(changes, message):
    with pytest.raises(tickgraph.InputError, match=message):
        tickgraph.run(tiny(**changes))
