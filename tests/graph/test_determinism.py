from pathlib import Path

import pytest

import tickgraph
from support.runs import cli, column, history, saved, shock, tiny


@pytest.mark.ci
def test_the_same_seed_gives_the_same_run_in_any_process():
    scenario = saved(tiny(assets=[{"symbol": "ACME"}, {"symbol": "BOLT"}], events=[shock(2, approval=False)]))
    tickgraph.run(scenario, out="first")
    tickgraph.run(scenario, out="again")
    tickgraph.run(scenario, out="other-seed", seed=8)
    for hash_seed in ("1", "2"):
        assert cli("run", scenario, "--out", hash_seed, env={"PYTHONHASHSEED": hash_seed}).code == 0

    assert history("first") == history("again") == history("1") == history("2")
    assert history("first")["digests"][-1] != history("other-seed")["digests"][-1]


@pytest.mark.parametrize("meddle", [lambda path: saved(tiny(seed=99, ticks=3), path.name), Path.unlink])
def test_a_run_keeps_the_scenario_it_started_with(meddle):
    scenario = tiny(events=[shock(3)])
    assert tickgraph.run(saved(scenario), out="paused").status == "waiting"
    meddle(Path("scenario.yaml"))
    moved = Path("paused").rename("moved")

    assert tickgraph.resume(moved, approve="all").digest == tickgraph.run(scenario, approve="all").digest


def test_the_news_of_tick_10_reaches_no_earlier_observation():
    for name, news, change in (("bad", "ACME recalls its main product", -0.08), ("good", "ACME beats forecasts", 0.08)):
        tickgraph.run(tiny(ticks=16, events=[shock(10, news=news, value_change=change, approval=False)]), out=name)

    before, after = (f"select record from trace where tick {when} order by tick, actor" for when in ("< 10", ">= 10"))
    assert len(column("bad", before)) == 9 * 3
    assert column("bad", before) == column("good", before)
    assert column("bad", after) != column("good", after)
