"""Limits on totals. What is too much is refused by a process that may use no more than 2 GB."""

import json
import os
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

import tickgraph
from support.runs import PATIENCE, cli, cli_here, saved, tiny
from tickgraph.agents import kinds as kinds
from tickgraph.runtime.settings.loading import load_scenario
from tickgraph.scenarios import limits
from tickgraph.tools.bulletin import NEWS_LIFE

ORDER = {"tick": 1, "symbol": "A0", "side": "buy", "quantity": 1, "price": 99}
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # each thread's buffers count against the cap


def cap_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))


capped = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")


def market(assets=1, traders=({"kind": "noise"},), **more):
    return {"assets": [{"symbol": f"A{i}"} for i in range(assets)], "traders": list(traders), **more}


def group(kind, count, **more):
    return {"kind": kind, "count": count, **more}


def news(count, ticks=1, text="A0 falls", **more):
    return [{"tick": 1 + i % ticks, "news": text, **more} for i in range(count)]


def written(content, name="big.json"):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return name


def named(times, content):
    return market(event_files=[{"file": written(content, "events.yaml")}] * times)


def with_history(assets, days):
    rows = (f"{date(1800, 1, 1) + timedelta(day)},{100 + day % 7}\n" for day in range(days))
    file = written("date,close\n" + "".join(rows), "prices.csv")
    return market() | {"assets": [{"symbol": f"A{i}", "history": file} for i in range(assets)]}


def code():
    return written("def build(tools, model): ...\n" + "# padding\n" * 100_000, "own.py")


def aliased(levels):
    """YAML of a few hundred bytes that stands for over 10 ** `levels` values."""
    lists = [f"&a{i} [{', '.join([f'*a{i - 1}' if i else 'x'] * 10)}]" for i in range(levels)]
    return f"[{', '.join(lists)}]"


EVERY_ASSET = " ".join(f"A{i} up," for i in range(50))

TOO_MUCH = {
    "a 500 kB event file named 100 times": (lambda: named(100, news(15_000, 200)), "bytes of scenario"),
    "a small event file named 100 times": (lambda: named(100, news(5_000, 200)), "205,000 events"),
    "an event file of aliases named 100 times": (lambda: named(100, f"events: {aliased(5)}"), "values in the scenario"),
    "an extension named 100 times": (lambda: market(extensions=[code()] * 100), "bytes of scenario"),
    "1,000 copies of an agent": (
        lambda: market(1, [group("agent", 1, factory=f"{code()}:build")] * 1_000),
        "bytes of scenario",
    ),
    "900,000 orders": (
        lambda: market(1, [group("script", 1, orders=[{}] * 100_000)] * 9),
        "900,000 orders and cancels",
    ),
    "900,000 mistakes": (lambda: market(events=[dict.fromkeys("abcdefgh", 1)] * 100_000), "900,000 problems"),
    "long histories of 50 assets": (lambda: with_history(50, 21_000), "days in all assets' price histories"),
    "100,000 headlines in a tick": (lambda: market(events=news(100_000)), "at tick 1: 100,000 headlines in a tick"),
    "headlines delayed into one tick": (
        lambda: market(events=[{"tick": 1 + i % 99, "news": "x", "news_delay": 99 - i % 99} for i in range(10_001)]),
        "at tick 100: 10,001 headlines in a tick",
    ),
    "headlines that name every asset": (lambda: market(50, events=news(200, text=EVERY_ASSET)), "10,200 headlines"),
    "9,000 headlines in every tick": (lambda: market(events=news(27_000, 3)), "27,000 headlines in 10 ticks"),
    "1,000 turns that read 1,000 headlines": (
        lambda: market(1, [group("rogue", 999)], events=news(1_000)),
        "1,000,000 pairs of a turn and a headline",
    ),
    "100,000 agents that read 6,000 headlines": (
        lambda: market(1, [group("fundamental", 99_999)], events=news(6_000)),
        "600,000,000 pairs of an agent and a headline",
    ),
    "1,000 publishers": (lambda: market(1, [group("analyst", 1)] * 1_000), "10,010,000 pairs of a turn and a headline"),
    "shocks that never end": (
        lambda: market(events=[{"tick": 1 + i % 200, "volatility": 1.1, "duration": 999} for i in range(40_000)]),
        "at tick 200: 40,000 events in force",
    ),
    "5,000 questions in a tick": (lambda: market(events=news(5_000, approval=True)), "5,000 events that ask"),
    "20,000 market makers on 50 assets": (
        lambda: market(50, market_makers=[{"count": 20_000}]),
        "market_makers.0: 6,000,000 quotes",
    ),
    "market makers among the traders": (
        lambda: market(50, [group("market_maker", 20, levels=5)] * 100, market_makers=[]),
        "1,000,000 quotes",
    ),
    "model seats that route to a market maker": (
        lambda: market(50, market_makers=[group("model", 2_000, routing={})]),
        "600,000 quotes",
    ),
    "200,000 agents on 50 assets": (lambda: market(50, [group("fundamental", 199_999)]), "10,000,000 holdings"),
    "100,000 agents that act alone": (lambda: market(1, [group("rogue", 100_000)]), "100,001 turns"),
    "100,000 block traders": (lambda: market(1, [group("block", 100_000)]), "10,000,700,000 pairs of an agent that"),
    "5,000 model traders": (lambda: market(1, [group("model", 5_000)]), "5,000 turns of model traders"),
    "1,000 members of one script": (
        lambda: market(1, [group("script", 1_000, orders=[ORDER] * 1_000)]),
        "1,000,000 scripted orders",
    ),
}


def refusal(*arguments):
    result = cli(*arguments, "--out", "out", env=ONE_THREAD, before=cap_memory)
    assert (result.code, Path("out").exists()) == (2, False), result.err[-2_000:]
    return " ".join(result.err.split())


@capped
@pytest.mark.parametrize("case", TOO_MUCH)
@pytest.mark.ci
def test_a_total_that_is_too_much_is_refused_within_2_gb(case):
    scenario, words = TOO_MUCH[case]
    assert words in refusal("run", written(scenario()))


@capped
@pytest.mark.ci
def test_overrides_count_together():
    overrides = [word for i in range(500) for word in ("--set", f"model.extra_body.k{i}={aliased(5)}")]
    assert "values in the scenario" in refusal("run", "normal", *overrides)
    assert "values in the scenario" in refusal(
        "sweep", "normal", "--seeds", 1, "--vary", "events=" + ",".join([aliased(5)] * 300)
    )


@capped
@pytest.mark.parametrize(
    ("scenario", "words"),
    [(market(events=news(5_000, 200)), "values in all"), (market(1, [group("noise", 99_999)]), "100,000,000 agents")],
    ids=["events", "agents"],
)
@pytest.mark.ci
def test_a_sweeps_arms_count_together(scenario, words):
    values = ",".join(map(str, range(1, 1_001)))
    assert words in refusal("sweep", written(scenario), "--seeds", 1, "--vary", f"risk.max_position={values}")


@capped
def test_a_forks_overrides_count_like_a_scenario():
    tickgraph.run(market(50, ticks=1, market_makers=[group("market_maker", 2_000, activity=0)]), out="parent")
    assert "600,000 quotes" in refusal("fork", "parent", "--at", 0, "--set", "market_makers.0.activity=1")


SHARING = """
import tickgraph
shared = ["x"]
for _ in range(20):
    shared = [shared] * 10
tiny = {"ticks": 1, "assets": [{"symbol": "A"}], "traders": [{"kind": "noise"}]}
order = {"tick": 1, "symbol": "A", "side": "buy", "quantity": 1, "price": 99}
tickgraph.run(tiny, out="parent")
for attempt in (
    lambda: tickgraph.run(tiny | {"events": shared}),
    lambda: tickgraph.run(tiny | {"traders": [{"kind": "script", "orders": [order] * 100_000}] * 1_000}),
    lambda: tickgraph.run(tiny | {"model": {"extra_body": {"texts": ["x" * 10**6] * 10_000}}}),
    lambda: tickgraph.run(tiny, overrides={"events": shared}),
    lambda: tickgraph.run(tiny, faults=[{"kind": shared}]),
    lambda: tickgraph.sweep(tiny, seeds=1, vary={"events": [shared]}),
    lambda: tickgraph.fork("parent", at=0, overrides={"events": shared}),
):
    try:
        attempt()
    except tickgraph.InputError as error:
        print(error)
"""


@capped
@pytest.mark.ci
def test_python_data_that_shares_its_parts_counts_each_repeat():
    options = {"env": os.environ | ONE_THREAD, "preexec_fn": cap_memory, "timeout": PATIENCE}
    done = subprocess.run([sys.executable, "-c", SHARING], capture_output=True, text=True, **options)
    assert ["values in" in line for line in done.stdout.splitlines()] == [True] * 7, done.stderr[-2_000:]


@pytest.mark.parametrize(
    "scenario",
    [
        market(3, [group("noise", 199_999)]),
        market(50, [group("fundamental", 100_000)]),
        market(3, market_makers=[{"count": 20_000}]),
        market(1, [group("rogue", 100_000, activity=0.05)]),
        market(1, [group("model", 100, publishes=True)]),
        market(1, [group("script", 100, orders=[ORDER | {"tick": tick}]) for tick in range(1, 201)]),
        market(events=news(20_000, 200)),
        market(events=news(10_000)),
        market(ticks=5, events=[{"tick": 6, "news": "x"}] * 10_001),
    ],
)
def test_a_large_scenario_within_the_totals_loads(scenario):
    assert len(load_scenario(scenario).assets) == len(scenario["assets"])


def test_a_stored_run_over_a_total_still_resumes_verifies_and_forks(monkeypatch):
    crowd = {"kind": "script", "count": 21, "cancels": [{"tick": 2}] * 1_000}
    scenario = tiny(ticks=3, traders=[crowd], events=[{"tick": 2, "news": "x", "approval": True}])
    assert "21,000 scripted orders and cancels" in cli_here("run", saved(scenario)).err
    with monkeypatch.context() as patch:
        patch.setattr("tickgraph.scenarios.loading.check_totals", lambda *_: None)
        assert tickgraph.run(scenario, out="old", approve="pause").status == "waiting"

    digest = tickgraph.resume("old", approve="all").digest
    assert tickgraph.verify("old").ok
    assert tickgraph.fork("old", at=1, approve="all").digest == digest
    with pytest.raises(tickgraph.InputError, match="21,021 scripted orders"):
        tickgraph.fork("old", at=1, overrides={"traders.0.cancels.1000": {"tick": 2}})


def test_headlines_are_counted_for_as_long_as_they_are_shown():
    assert limits.NEWS_TICKS == NEWS_LIFE
