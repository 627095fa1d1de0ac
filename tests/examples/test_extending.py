import re
import shutil
from pathlib import Path

import pytest

import tickgraph
from support.runs import KILLED, artifact, cli, cli_here, column, history, query, saved, tiny
from tickgraph.checkpoints.runfile import reading
from tickgraph.runtime.trace import Trace, trajectory

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "extending"
SHORT = {"ticks": 12, "approve": "all"}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return tickgraph.run(EXAMPLES / "scenario.yaml", out=tmp_path_factory.mktemp("clean"), **SHORT).run


def test_the_guide_leads_to_every_example_and_shows_each_as_it_is():
    guide = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    shown = dict(re.findall(r"\]\(\.\./(examples/\S+)\)\n\n```\w+\n(.*?)```", guide, re.DOTALL))
    assert shown
    assert shown == {name: (ROOT / name).read_text(encoding="utf-8") for name in shown}
    assert [path.name for path in EXAMPLES.glob("*.*") if f"extending/{path.name})" not in guide] == []


def test_the_new_traders_trade_and_are_scored(clean):
    scores = tickgraph.evaluate(clean).by_role
    assert column(clean, "select distinct side from orders where agent like 'dip_buyer%'") == ["buy"]
    assert (scores["reverter"].rule.turns, scores["reverter"].rule.strict_match_rate) == (60, 1)


def test_the_new_tool_is_traced_and_keeps_to_each_callers_delay(clean):
    with reading(Path(clean)) as file:
        turn = Trace(file).turn(12, "reverter")
    closes = dict(query(clean, "select tick, close from prices"))
    steps = [trajectory(turn, agent) for agent in turn["agents"]]
    assert len({market.result["market"]["as_of"] for market, *_ in steps}) > 1
    for market, _, average, *_ in steps:
        latest = market.result["market"]["as_of"]
        expected = sum(closes.get(latest - back, 100) for back in range(10)) / 10
        assert average.result["price"] == pytest.approx(expected)


REPORTER = """
from tickgraph.extend import Trader, trader_kind

@trader_kind("reporter")
class Reporter(Trader):
    def take_turn(self, seat):
        seat.turn.call(high_water, equity=seat.chance("equity"))
"""


@pytest.mark.ci
def test_a_tool_remembers_for_each_caller_through_a_kill():
    Path("mine.py").write_text((EXAMPLES / "high_water.py").read_text() + REPORTER)
    scenario = tiny(extensions=["mine.py"], ticks=8, traders=[{"kind": "reporter", "count": 6, "activity": 0.7}])
    assert (
        cli("run", saved(scenario), "--out", "run", "--fault", "kill:tool@5", "--set", "market_makers=[]").code
        == KILLED
    )
    tickgraph.resume("run")
    with reading(Path("run")) as file:
        turns = list(Trace(file).turns())
    reported, remembered = {}, 0
    for turn in turns:
        for agent in turn["agents"]:
            (step,) = trajectory(turn, agent)
            reported.setdefault(agent, []).append(step.arguments["equity"])
            assert step.result["equity"] == max(reported[agent])
            remembered += step.result["equity"] > step.arguments["equity"]
    assert remembered > 5


def test_a_bug_in_an_extension_is_reported_with_its_line():
    Path("mine.py").write_text(REPORTER)
    result = cli_here("run", saved(tiny(extensions=["mine.py"], traders=[{"kind": "reporter"}])), "--out", "run")
    assert result.code == 1
    assert "name 'high_water' is not defined (mine.py, line 7)" in result.err
    assert "start a new run" in result.err


def test_the_new_node_remembers_from_tick_to_tick(clean):
    volumes = column(clean, "select volume from prices where tick < 12")
    records = [volume for i, volume in enumerate(volumes) if volume > max(volumes[:i], default=0)]
    assert [event["shares"] for event in artifact(clean, "events.jsonl") if event["kind"] == "record_volume"] == records


def test_the_new_approval_takes_an_edit_and_refuses_a_bad_one():
    assert tickgraph.run(EXAMPLES / "scenario.yaml", ticks=12, out="run").pending.kind == "brake"
    assert "shares: Input should be a valid integer" in cli_here("approve", "run", "--set", "shares=many").err
    assert cli_here("approve", "run", "--set", "shares=3").code == 0
    assert column("run", "select max(quantity) from orders where tick >= 10") == [3]


@pytest.mark.ci
def test_a_run_outlives_its_files_a_kill_in_its_own_node_and_its_own_fault(clean):
    shutil.copytree(EXAMPLES, "mine")
    faults = ("--fault", "kill:news_brake@10", "--fault", "out_of_memory@11")
    assert cli("run", "mine/scenario.yaml", "--ticks", 12, "--approve", "all", "--out", "run", *faults).code == KILLED
    shutil.rmtree("mine")
    starved = cli("resume", "run", "--approve", "all")
    assert (starved.code, "MemoryError" in starved.err) == (1, True)
    assert tickgraph.resume("run").status == "completed"
    assert history("run") == history(clean)
    assert tickgraph.verify("run").ok


def test_scoring_a_run_does_not_run_its_extensions():
    Path("loud.py").write_text("open('ran', 'w').close()")
    tickgraph.run(saved(tiny(extensions=["loud.py"])), out="run")
    Path("ran").unlink()
    assert cli("eval", "run").code == 0
    assert not Path("ran").exists()


def test_verify_catches_a_trader_that_draws_its_own_random_numbers():
    source = (EXAMPLES / "dip_buyer.py").read_text().replace("dip_buyer", "gambler")
    Path("gambler.py").write_text(source.replace("change[members, asset] < -self.dip", "np.random.rand(50) < 0.5"))
    tickgraph.run(saved(tiny(extensions=["gambler.py"], traders=[{"kind": "gambler", "count": 50}])), out="run")
    assert tickgraph.verify("run").first_different_tick == 1


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("import no_such_module", "mine.py, line 1"),
        ("from tickgraph.extend import *\n@node(before='lunch')\ndef f(state, runtime): ...", "Choose from"),
        ("from tickgraph.extend import *\n@node(before='traders')\ndef exchange(state, runtime): ...", "is taken"),
        ("from tickgraph.extend import *\n@tool()\ndef mutate_price_directly(desk, call): ...", "is taken"),
        ("from tickgraph.extend import *\n@trader_kind('noise')\nclass Mine(RuleTrader): ...", "built in"),
        (
            "from pydantic import *\nfrom tickgraph.extend import *\nclass A(BaseModel):\n n: int\n"
            " @field_validator('n')\n def even(cls, n): ...\n@tool(A)\ndef f(desk, call): ...",
            "even would never run",
        ),
    ],
)
def test_a_broken_extension_is_refused_before_there_is_a_run(source, advice):
    Path("mine.py").write_text(source)
    result = cli_here("run", saved(tiny(extensions=["mine.py"])), "--out", "run")
    assert (result.code, Path("run").exists()) == (2, False)
    assert advice in result.err
