import csv
import gzip
import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

import tickgraph
from support.models import LOOK, WHOLE_TURN, desk, each_turn, play, shown, steps
from support.runs import KILLED, cli, cli_here, column, kill, query, saved, tiny
from support.runs import history as played
from support.viewing import serving
from tickgraph import InputError
from tickgraph.runtime.models.scripted import Reply

CLOSES = [100.0, 102.5, 99.0, 101.0, 104.25, 103.0, 98.5, 100.75]
DATES = [str(date(2024, 1, 1) + timedelta(days=n)) for n in range(len(CLOSES))]
TURNS = "select record from trace where tick = ? order by actor"


def price_file(closes=CLOSES, name="acme.csv"):
    Path(name).write_text("Date,Close\n" + "".join(f"{d},{c}\n" for d, c in zip(DATES, closes, strict=True)))
    return name


def following(history, asset=None, **changes):
    return tiny(**{"ticks": None, "assets": [{"symbol": "ACME", "history": history, **(asset or {})}], **changes})


def values(run="run", symbol="ACME"):
    return column(run, "select value from prices where symbol = ?", symbol)


def test_each_tick_is_a_day_of_the_file_beside_the_scenario():
    Path("study").mkdir()
    price_file(name="study/acme.csv")
    assert cli_here("run", saved(following("acme.csv"), "study/s.yaml"), "--out", "run").code == 0
    rows = list(csv.DictReader(Path("run/prices.csv").read_text().splitlines()))
    assert [(row["date"], float(row["value"])) for row in rows] == list(zip(DATES, CLOSES, strict=True))


def test_the_viewer_shows_the_dates():
    tickgraph.run(following(price_file(), ticks=3), out="runs/run")
    with serving(Path("runs").absolute()) as viewer:
        viewer.client.get(viewer.url)
        assert "Tick 2 2024-01-02" in viewer.text("/runs/run/ticks/2")
        assert "2024-01-03" in viewer.client.get("/runs/run", follow_redirects=True).text


@pytest.mark.ci
def test_the_run_keeps_its_own_copy_through_a_kill_a_replay_and_a_fork():
    whole = tickgraph.run(following(price_file()), out="whole")
    assert cli("run", saved(following("acme.csv", faults=[kill("commit", 4)])), "--out", "run").code == KILLED
    Path("acme.csv").unlink()
    assert tickgraph.resume("run").digest == whole.digest
    assert cli_here("verify", "run").code == 0
    assert tickgraph.fork("whole", at=3, out="fork").digest == whole.digest


def test_a_fork_may_play_on_to_the_last_day_but_not_change_the_history():
    tickgraph.run(following(price_file(), ticks=4), out="run")
    for change in ("history=acme.csv", "history.start=2024-01-02", "history.closes.1=5", "history=null"):
        refused = cli_here("fork", "run", "--at", 3, "--set", f"assets.0.{change}")
        assert (refused.code, "rewrite the past" in refused.err) == (2, True)
    assert "has 8 days" in cli_here("fork", "run", "--at", 3, "--set", "ticks=9").err
    assert cli_here("fork", "run", "--at", 3, "--set", "ticks=8", "--out", "fork").code == 0
    assert values("fork") == CLOSES


def test_prices_after_a_day_reach_no_observation_or_prompt_until_it_has_passed():
    script = each_turn(Reply([*LOOK.calls, ("read_news", {})]), WHOLE_TURN)
    others = [{"kind": kind, "count": 2} for kind in ("fundamental", "momentum", "contrarian", "noise")]
    seen = {}
    for run, closes in (("a", CLOSES), ("b", CLOSES[:4] + [close / 30 for close in CLOSES[4:]])):
        history = {"file": price_file(closes), "real_moves": "all"}
        scenario = desk(ticks=None, assets=[{"symbol": "ACME", "history": history}])
        scenario["traders"] = [*others, {"kind": "model", "name": "llm", "research_error": 0.001}]
        scenario["events"] = [{"tick": 2, "news": "ACME wins a large order"}]
        _, requests = play(script, scenario, out=run)
        seen[run] = [
            (
                [(r["tools"], shown(r)) for r in requests if f"It is tick {tick}." in shown(r)],
                [json.loads(gzip.decompress(turn))["calls"] for turn in column(run, TURNS, tick)],
            )
            for tick in range(1, 7)
        ]
    assert all(len(prompts) == 2 and len(turns) >= 6 for prompts, turns in seen["a"])
    # Day 5 is the first that differs, and its close is not known until tick 6.
    assert seen["a"][:5] == seen["b"][:5]
    assert all(a != b for a, b in zip(seen["a"][5], seen["b"][5], strict=True))
    assert played("a")["digests"][:5] == played("b")["digests"][:5]


def test_an_observation_says_when_it_became_known():
    history = {"dates": DATES, "closes": CLOSES, "start": "2024-01-03"}
    scenario = desk({"delay": 1, "research_delay": 1, "research_error": 0.001}, ticks=4)
    scenario |= {"assets": [{"symbol": "ACME", "history": history}], "events": [{"tick": 2, "news": "ACME is sued"}]}
    play(each_turn(Reply([*LOOK.calls, ("read_news", {})]), WHOLE_TURN), scenario)
    first, (state, news) = steps(1)[0].result, (step.result for step in steps(4)[:2])
    assert first["market"]["quotes"]["ACME"]["last"] == 102.5
    assert (first["date"], first["market"]["as_of_date"]) == ("2024-01-03", "2024-01-02")
    assert (state["date"], state["estimate_as_of_date"]) == ("2024-01-06", "2024-01-03")
    assert state["market"]["quotes"]["ACME"]["real_close"] == {"price": 101.0, "date": "2024-01-04"}
    assert news["headlines"] == [{"tick": 2, "date": "2024-01-04", "text": "ACME is sued"}]


def test_assets_share_the_days_on_which_any_trades_while_all_have_prices():
    other = {"dates": ["2023-12-29", "2024-01-03", "2024-01-05"], "closes": [20, 21, 19]}
    assets = [{"symbol": "ACME", "history": price_file()}, {"symbol": "B", "history": other}, {"symbol": "C"}]
    tickgraph.run(tiny(ticks=None, assets=assets), out="run")
    assert (values(), values(symbol="B")) == (CLOSES[:5], [20, 20, 21, 21, 19])
    tickgraph.run(tiny(ticks=5, assets=assets[2:]), out="alone")
    assert values(symbol="C") == values("alone", "C")


def test_a_price_scales_the_series_and_a_shock_comes_on_top():
    events = [{"tick": 3, "value_change": -0.5}]
    tickgraph.run(following(price_file(), {"price": 50}, ticks=4, events=events), out="run")
    assert values() == [50, 51.25, 24.75, 25.25]


def test_a_listed_split_is_no_move(caplog):
    price_file([200.0, 205.0, *CLOSES[2:]])
    tickgraph.run(following({"file": "acme.csv", "splits": [{"date": "2024-01-03", "ratio": 2}]}), out="run")
    assert (values(), caplog.text) == (CLOSES, "")


def test_a_fork_cannot_play_on_into_a_split_that_the_run_stopped_short_of():
    tickgraph.run(following(price_file(CLOSES[:5] + [close / 5 for close in CLOSES[5:]]), ticks=3), out="run")
    assert "has 5 days" in cli_here("fork", "run", "--at", 3, "--set", "ticks=6").err


def test_the_samples_split_is_no_crash():
    tickgraph.run(following({"file": "sample", "symbol": "AAPL", "start": "2005-02-25"}, ticks=2), out="run")
    before, after = values()
    assert after / before == pytest.approx(2 * 44.86 / 88.99, abs=0.001)


@pytest.mark.parametrize("kinds", [("fundamental", "momentum", "contrarian", "noise"), ("fundamental",)])
def test_the_market_trades_its_way_through_a_fall_far_beyond_the_collar(kinds):
    history = {"file": "sample", "symbol": "AAPL", "start": "2000-09-25"}  # it halves on the fifth day
    tickgraph.run(following(history, ticks=24, traders=[{"kind": kind, "count": 10} for kind in kinds]), out="run")
    close, value, volume = np.array(query("run", "select close, value, volume from prices")).T
    assert value[4] < 0.5 * value[3]
    assert (volume[5:10] + volume[6:11]).all()
    assert close[-3:] == pytest.approx(value[-4:-1], rel=0.06)


@pytest.mark.parametrize(("answer", "ending"), [("all", ("completed", 8)), ("none", ("stopped", 0))])
def test_a_file_that_needs_approval_is_asked_about_before_the_first_tick(answer, ending):
    waiting = tickgraph.run(following({"file": price_file(), "approval": True}), out="run")
    assert (waiting.ticks, waiting.pending.kind, waiting.pending.details["file"]) == (0, "data_file", "acme.csv")
    summary = tickgraph.resume("run", approve=answer)
    assert (summary.status, summary.ticks) == ending


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        (following("acme.csv", ticks=9), r"ticks: .* has 8 days, from 2024-01-01 to 2024-01-08"),
        (following("absent.csv"), r"assets\.0\.history: absent\.csv: cannot be read"),
        (following("sample"), r"no prices of 'ACME'.*`symbol`.*AAPL"),
        (following("zero.csv"), r"zero or less: 0 on 2024-01-01 \(line 2\)"),
        (following({"file": "acme.csv", "start": "2025-01-01"}), "after its prices end on 2024-01-08"),
        (following({"file": "acme.csv", "start": "1/2/2024"}), "a date such as"),
        (following({"file": "acme.csv", "colum": 2}), "Did you mean 'column'"),
        (following({"dates": DATES[::-1], "closes": CLOSES}), "oldest first"),
        (following({"dates": DATES[:1], "closes": [1e-5]}), "Add `price: 100`"),
        (following("acme.csv", {"tick_size": 0}), "tick_size"),
        (following(["acme.csv"]), r"assets\.0\.history"),
    ],
)
def test_a_history_that_cannot_be_played_is_refused_with_the_fix(scenario, cause):
    price_file()
    price_file([0, *CLOSES[1:]], "zero.csv")
    with pytest.raises(InputError, match=cause):
        tickgraph.run(scenario, out="run")
    assert not Path("run").exists()
