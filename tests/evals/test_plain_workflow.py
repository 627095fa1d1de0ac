"""The laboratory has no analysis of its own, so these are the results that any workflow gets."""

import shutil
from pathlib import Path

import pytest
import zstandard

import tickgraph
from support.runs import cli_here, column, tamper, tiny
from tickgraph.evals.cluster.parcels import pack, unpack
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

pytestmark = pytest.mark.usefixtures("one_worker_for_all")

TICKS = 6


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return tickgraph.run("lab", ticks=TICKS, approve="all", out=tmp_path_factory.mktemp("lab") / "run")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("swept") / "sweep"
    return tickgraph.sweep("lab", seeds=3, ticks=TICKS, vary={"reckless": [False, True]}, out=out, workers=1)


def test_the_summary_shows_its_measures_and_no_command_speaks_of_a_market(lab):
    said = {command: cli_here(command, lab.run) for command in ("status", "list", "eval", "verify")}
    assert [result.code for result in said.values()] == [0] * 4
    assert lab.measures
    assert all(f"\n{name} " in said["status"].out for name in lab.measures)
    assert said["list"].out.splitlines()[1].split()[:3] == ["run", "lab", "completed"]
    for word in ("orders", "trade", "cash", "narrative.md", "risk.json"):
        assert not any(word in result.out for result in said.values()), word


def test_its_questions_are_answered_at_the_prompt():
    result = cli_here("run", "lab", "--ticks", TICKS, "--approve", "ask", "--out", "run", typing="r\n\n" * 50)
    assert (result.code, "needs an approval (heat)" in result.err) == (0, True)
    assert set(column("run", "select json_extract(decision, '$.approved') from approvals")) == {0}


def test_compare_names_a_flipped_answer_and_gives_the_difference_in_each_measure(lab):
    fork = tickgraph.fork(lab, at=0, flip="next", approve="all", out="fork")
    found = tickgraph.compare(lab, fork)
    (asked,) = column(lab.run, "select min(tick) from approvals")
    decision = found.first_different_decision
    assert (decision.tick, decision.kind, decision.a, decision.b) == (asked, "approval", "approved", "rejected")
    assert list(found.effects) == ["measures", "scores", "cost"]
    differences = {name: each.difference for name, each in found.effects["measures"].items()}
    assert differences == pytest.approx({name: fork.measures[name] - value for name, value in lab.measures.items()})
    assert "No difference in the ledger" in cli_here("compare", lab.run, lab.run).out


def test_compare_names_the_setting_and_the_turn_that_differ(lab):
    other = tickgraph.run("lab", ticks=TICKS, approve="all", overrides={"reckless": True})
    found = tickgraph.compare(lab, other)
    assert [(each.key, each.a, each.b) for each in found.setup] == [("reckless", False, True)]
    assert found.first_different_decision.kind == "turn"
    assert found.effects["scores"]["rule.clean_turn_rate"].difference < 0


def test_runs_of_two_workflows_are_not_compared(lab):
    result = cli_here("compare", lab.run, tickgraph.run(tiny(ticks=1)).run)
    assert (result.code, "Only runs of the same workflow" in result.err) == (2, True)


def test_a_sweep_compares_measures_scores_and_model_costs_and_ranks_nothing(lab, swept):
    careful, reckless = swept.arms
    differences = {each.measure: each.difference for each in reckless.differences}
    assert differences.keys() >= {*lab.measures, "model_usd"}
    assert differences["clean_turn_rate.rule"] < 0
    assert (swept.status, swept.ranked, swept.best) == ("completed", "", None)
    assert swept.tables()[0].headers[:3] == ["arm", "finished", next(iter(lab.measures))]
    compared = tickgraph.compare(*(Path(swept.sweep, arm.name) for arm in (careful, reckless)))
    assert {each.measure: each.difference for each in compared.differences} == differences


def test_a_sweeps_budget_stops_its_models_and_a_larger_one_resumes_without_paying_twice():
    with ScriptedServer(lambda request: Reply([("write_note", {"text": "no idea"})])) as server:
        settings = {"seeds": 2, "ticks": 2, "model": "scripted", "base_url": server.url, "workers": 1}
        settings["overrides"] = {"scientists": ["ada"]}
        stopped = tickgraph.sweep("lab", budget={"calls": 3}, **settings)
        assert (stopped.status, len(server.requests)) == ("stopped", 3)
        done = tickgraph.sweep("lab", budget={"calls": 100}, **settings)
    assert (done.status, [run.measures["model_calls"] for run in done.runs], len(server.requests)) == (
        "completed",
        [2, 2],
        4,
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--rank", "x"], "no returns to rank by"), (["--vary", "workflow=lab,market"], "one workflow")],
)
def test_a_sweep_that_makes_no_sense_for_it_is_refused(arguments, message):
    result = cli_here("sweep", "lab", "--seeds", 2, *arguments)
    assert (result.code, message in result.err, Path("runs").exists()) == (2, True, False)


@pytest.mark.ci
def test_its_bench_plays_its_bundled_scenario_and_recovers_from_kills_and_crashes():
    card = tickgraph.bench(quick=True, workflow="lab", workers=1)
    assert (card.status, card.problems, card.completion.valid) == ("passed", {}, 2)
    assert {kind: each.valid > 0 for kind, each in card.recovery.by_kind.items()} == {"kill": True, "crash": True}


def test_a_run_whose_workflow_is_missing_or_that_is_unreadable_is_still_listed(lab):
    shutil.copytree(lab.run, "runs/foreign")
    tamper("runs/foreign", "update run set value = json_set(value, '$.workflow', 'kiln') where key = 'scenario'")
    Path("runs/torn").mkdir()
    Path("runs/torn/run.db").write_bytes(b"not a database" * 100)
    for result in (cli_here("list"), cli_here("status", "foreign")):
        assert (result.code, "'kiln', is not installed" in result.out) == (0, True)
    foreign, torn = cli_here("list", "--json").json["runs"]
    assert (foreign["workflow"], foreign["ticks"], "orders" in foreign) == ("kiln", TICKS, False)
    assert (torn["status"], torn["orders"], torn["trades"]) == ("failed", 0, 0)


def test_a_parcel_writes_only_the_artifacts_of_its_own_run(lab):
    strays = dict.fromkeys(["../outside", "plan.json", "prices.csv"], zstandard.compress(b"stray"))
    unpack(pack(Path(lab.run), with_artifacts=True) | strays, Path("sweep/run"))
    assert {path.name for path in Path("sweep").rglob("[!.]*")} == {
        path.name for path in Path(lab.run).glob("[!.]*")
    } | {"run"}
