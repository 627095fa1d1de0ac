import hashlib
import os
from pathlib import Path

import pytest

import tickgraph.agents.kinds  # noqa: F401
from support.features import playable_scenarios
from tickgraph.checkpoints.errors import InputError
from tickgraph.graph.workflow import MarketWorkflow
from tickgraph.runtime.installed import bundled_text
from tickgraph.runtime.settings.loading import load_scenario

BASE = "assets: [{symbol: ACME}]\ntraders:\n  - kind: noise\n"


def load(text):
    Path("s.yaml").write_text(text, encoding="utf-8")
    return load_scenario("s.yaml")


def refused(text):
    with pytest.raises(InputError) as caught:
        load(text)
    return str(caught.value)


@pytest.mark.parametrize("symbol", ["XYZ", "BRK.B", "7203", "0700", "1E5", "ON", "NO", "NULL"])
def test_an_unquoted_symbol_is_that_exact_symbol(symbol):
    scenario = load((BASE + "events: [{tick: 1, symbol: ACME, news: up}]").replace("ACME", symbol))
    assert scenario.symbols == [symbol]
    assert scenario.events[0].symbol == symbol


@pytest.mark.parametrize("written", ["1e5", "1.0E+5", "100_000", "100000.0", "0100000", '"100000"'])
def test_a_number_may_be_spelt_in_several_ways(written):
    scenario = load(f"{BASE}    cash: {written}\nticks: {written}")
    assert (scenario.ticks, scenario.traders[0].cash) == (100_000, 100_000)


@pytest.mark.parametrize(
    ("word", "value"), [("yes", True), ("On", True), ("NO", False), ("off", False), ("NULL", None)]
)
def test_a_switch_takes_the_usual_words(word, value):
    assert load(f"{BASE}events: [{{tick: 1, news: up, approval: {word}}}]").events[0].approval is value


def test_empty_sections_mean_their_defaults():
    assert load(BASE + "events:\nrisk:\nfaults: ~\ndescription:\n") == load(BASE)


def test_a_name_with_a_separate_accent_is_the_same_name():
    assert load(BASE + "    name: Zoe\u0308").traders[0].name == "Zo\xeb"


@pytest.mark.parametrize(
    ("line", "key", "fix"),
    [
        ("    cash: 1,000", "traders.0.cash", "Write 1000"),
        ("    cash: 100,50", "traders.0.cash", "Write 100.5."),
        ("    cash: $100", "traders.0.cash", "Write 100."),
        ("    cash: .inf", "traders.0.cash", "expected a number"),
        ("    activity: 8%", "traders.0.activity", "0.08"),
        ("    count: 1e-1", "traders.0.count", "whole number"),
        ("    count: yes", "traders.0.count", "found 'yes'"),
        ("    count: -1", "traders.0.count", "found -1; expected at least 0"),
        ("    orders: []", "traders.0.orders", "belongs to script"),
        ("  - {kind: script, order: []}", "traders.1.order", "Did you mean 'orders'?"),
        ("  - kind: nois", "traders.1.kind", "Did you mean 'noise'?"),
        ("market_makers: [{cuont: 1}]", "market_makers.0.cuont", "Did you mean 'count'?"),
        ("market_makers:", "market_makers", "write [] for none"),
        ("market: {taker_fee_bps: 0.1%}", "market.taker_fee_bps", "basis points: 10."),
        ("seed:", "seed", "found no value"),
        ("events: [{news: up}]", "events.0.tick", "missing"),
        ("events: [{tick: 1, news: up, symbol: ACNE}]", "events.0.symbol", "Did you mean 'ACME'?"),
        ('"\\e[2J": 1', "\\x1b[2J", "unknown key"),
        ("event_files: [{file: gone.yaml}]", "event_files.0.file", "gone.yaml: cannot be read"),
        ("event_files: [{file: e.yaml, sha256: a}]", "event_files.0.sha256", "Remove it"),
        ("event_files: [{file: e.yaml, events: []}]", "event_files.0.events", "Remove it"),
    ],
)
def test_a_problem_names_file_line_key_and_fix(line, key, fix):
    message = refused(BASE + line)
    assert f"s.yaml, line 4: {key}: " in message
    assert fix in message


def test_an_event_after_the_last_tick_is_allowed():
    assert load(BASE + "ticks: 5\nevents: [{tick: 50, news: late}]").events[0].tick == 50


@pytest.mark.parametrize(
    "events", ["- {tick: 4, news: up}", "events:\n- {tick: 4, news: up}", '[{"tick":4,"news":"up"}]']
)
def test_an_event_file_is_found_beside_the_scenario_and_copied_into_it(events):
    Path("desk").mkdir()
    Path("desk/e.yaml").write_text(events)
    Path("desk/monday.yaml").write_text(BASE + "event_files: [{file: e.yaml}]")
    scenario = load_scenario(Path("desk/monday.yaml"))
    Path("desk/e.yaml").unlink()
    assert scenario.name == "monday"
    assert [(event.tick, event.news) for event in scenario.event_files[0].events] == [(4, "up")]
    assert scenario.event_files[0].sha256 == hashlib.sha256(events.encode()).hexdigest()
    assert type(scenario).model_validate_json(scenario.model_dump_json()) == scenario


@pytest.mark.parametrize(
    ("events", "start"),
    [
        ("- tick: 1\n  news: up\n  symbol: ACNE", "e.yaml, line 3: events.0.symbol: "),
        ("events:\n- tick: soon\n  news: up", "e.yaml, line 2: events.0.tick: "),
        ("events: []\nseed: 3", "e.yaml, line 2: seed: unknown key"),
    ],
)
def test_a_problem_in_an_event_file_names_that_file(events, start):
    Path("e.yaml").write_text(events)
    assert refused(BASE + "event_files: [{file: e.yaml}]").startswith(start)


def test_a_list_is_no_scenario():
    assert "found a list" in refused("- tick: 1")


def test_a_folder_is_refused():
    with pytest.raises(InputError, match="this is a folder"):
        load_scenario(".")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting_for_a_writer():
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="pipe or device"):
        load_scenario("pipe")


@pytest.mark.parametrize("path", ["", "gone/s.yaml", "a/\0", "a" * 5000], ids=["empty", "gone", "nul", "long"])
def test_an_impossible_path_is_refused(path):
    with pytest.raises(InputError):
        load_scenario(path)


@pytest.fixture
def bundled_calm(tmp_path, monkeypatch):
    (tmp_path / "bundled").mkdir()
    (tmp_path / "bundled/calm.yaml").write_text(BASE + "seed: 1")
    monkeypatch.setattr(MarketWorkflow, "scenario_files", lambda self: [tmp_path / "bundled/calm.yaml"])


@pytest.mark.usefixtures("bundled_calm")
def test_a_file_wins_over_a_bundled_name_and_a_folder_does_not():
    Path("calm").mkdir()
    assert load_scenario("calm").seed == 1
    Path("calm").rmdir()
    Path("calm").write_text(BASE + "seed: 2")
    assert load_scenario("calm").seed == 2


@pytest.mark.usefixtures("bundled_calm")
@pytest.mark.parametrize("find", [load_scenario, bundled_text])
def test_an_unknown_name_suggests_the_nearest_bundled_one(find):
    with pytest.raises(InputError, match="Did you mean 'calm'"):
        find("clam")


def test_every_bundled_scenario_loads_and_survives_being_stored():
    for name in playable_scenarios():
        scenario = load_scenario(name)
        assert type(scenario).model_validate_json(scenario.model_dump_json()) == scenario
