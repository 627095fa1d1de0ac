import copy

import pytest

import tickgraph.agents.kinds  # noqa: F401
from tickgraph.checkpoints.errors import InputError
from tickgraph.runtime.settings.loading import load_scenario
from tickgraph.runtime.settings.overrides import parse_assignments

SOURCE = {"assets": [{"symbol": "ACME"}], "traders": [{"kind": "noise"}], "events": [{"tick": 1, "news": "up"}]}


@pytest.mark.parametrize(
    "text", ["ACME: profit up #1", "[Update] ACME wins", "[Update]", '"Buy" says "CEO"', "a=b, c", "NO", "*sigh*"]
)
def test_free_text_stays_whole(text):
    assert load_scenario(SOURCE, parse_assignments([f"events.0.news={text}"])).events[0].news == text


@pytest.mark.parametrize(
    ("text", "value"), [("[1, 5]", ["1", "5"]), ("[]", []), ("{a: b}", {"a": "b"}), ("'null'", "null"), ("null", None)]
)
def test_brackets_quotes_and_null_read_as_in_a_file(text, value):
    assert parse_assignments([f"key={text}"]) == {"key": value}


def test_the_last_assignment_wins_also_over_a_whole_section():
    overrides = parse_assignments(["risk.unwind=0.1", "risk={unwind: 0.2}", "risk.unwind=0.3"])
    assert load_scenario(SOURCE, overrides).risk.unwind == 0.3


def test_overrides_reach_into_defaults_and_leave_them_and_the_source_alone():
    before, plain = copy.deepcopy(SOURCE), load_scenario(SOURCE)
    changes = {
        "traders.0.count": 9,
        "risk.max_leverage": 3,
        "market_makers.0.delay": 7,
        "events.0.risk.max_position": 5,
    }
    scenario = load_scenario(SOURCE, changes)
    assert (scenario.traders[0].count, scenario.risk.max_leverage) == (9, 3)
    assert (scenario.market_makers[0].delay, scenario.events[0].risk.max_position) == ((7, 7), 5)
    assert before == SOURCE
    assert load_scenario(SOURCE) == plain


def test_an_override_changes_one_use_of_an_alias(tmp_path):
    (tmp_path / "s.yaml").write_text("assets: [{symbol: A}]\ntraders: [&crowd {kind: noise, count: 2}, *crowd]")
    assert [group.count for group in load_scenario(tmp_path / "s.yaml", {"traders.0.count": 5}).traders] == [5, 2]


@pytest.mark.parametrize(
    ("item", "fix"),
    [
        ("traders.1.count=1", "index from 0 to 0"),
        ("traders.-1.count=1", "index from 0 to 0"),
        ("traders[0].count=1", "dotted key"),
        ("traders.0.cuont=1", "Did you mean 'count'?"),
        ("traders.0.count=many", "found 'many'"),
        ("rsk.max_leverage=1", "Did you mean 'risk'?"),
        ("faults.0.tick=1", "faults is empty"),
        ("assets.0.symbol.x=1", "single value"),
        ("events.0.news=\udcff", "not valid Unicode"),
    ],
)
def test_a_bad_override_is_blamed_and_not_the_scenario(item, fix):
    with pytest.raises(InputError) as caught:
        load_scenario(SOURCE, parse_assignments([item]))
    assert str(caught.value).startswith(f"override {item.partition('=')[0]}: ")
    assert fix in str(caught.value)


@pytest.mark.parametrize("item", ["seed", "=3"])
def test_an_assignment_needs_a_key_and_an_equals_sign(item):
    with pytest.raises(InputError, match="expected KEY=VALUE"):
        parse_assignments([item])
