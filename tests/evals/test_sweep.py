import contextlib
import csv
import json
import shutil
import signal
import sqlite3
from pathlib import Path

import pytest
from scipy import stats

import tickgraph
from support.runs import artifact, cli_here, column, kill, saved, started, tiny, wait_until, with_large_orders
from support.viewing import links, serving
from tickgraph import InputError
from tickgraph.agents.stand_in import stand_in
from tickgraph.evals.sweep.arms import arms_of
from tickgraph.runtime.access import Access
from tickgraph.runtime.models.scripted import ScriptedServer
from tickgraph.runtime.settings.overrides import parse_variations

pytestmark = pytest.mark.usefixtures("one_worker_for_all")

FEES = "market.taker_fee_bps"
NAMES = ["=1+1", "plain, with a comma"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Two arms that differ only in name, and two more that also have a real effect: takers pay 5% a trade."""
    out = tmp_path_factory.mktemp("swept") / "sweep"
    vary = {FEES: [500, 0], "name": NAMES}
    return tickgraph.sweep(tiny(ticks=4), seeds=8, vary=vary, rank="noise", out=out, workers=1)


def test_identical_variants_show_no_difference_and_a_planted_effect_is_found(swept):
    _, twin, cheap, _ = swept.arms
    assert {each.finding for each in twin.differences} == {"identical"}
    assert {each.measure: each.finding for each in cheap.differences}["pnl.noise"] == "higher"
    assert (swept.best.arm, swept.best.trials) == (cheap.name, 4)
    assert swept.best.reality_check_p < 0.05
    assert swept.best.deflated_sharpe < 0.95, "noise traders lose less without fees, but they have no skill"


def test_compare_takes_two_arms(swept):
    dear, twin, cheap, _ = (Path(swept.sweep, arm.name) for arm in swept.arms)
    same = cli_here("compare", dear, twin)
    assert (same.code, tickgraph.compare(dear, twin).first_different_tick) == (0, None)
    assert "no detectable difference" in same.out

    found = cli_here("compare", dear, cheap, "--json").json
    assert [(each["key"], each["a"], each["b"]) for each in found["setup"]] == [(FEES, 500, 0)]
    assert found["first_different_tick"] == 1
    profits = [
        [artifact(arm / f"seed-{seed}", "risk.json")["cohorts"]["noise"]["pnl"] for seed in range(1, 9)]
        for arm in (cheap, dear)
    ]
    interval = stats.ttest_rel(*profits).confidence_interval(1 - 0.05 / found["comparisons"])
    assert next(each["interval"] for each in found["differences"] if each["measure"] == "pnl.noise") == pytest.approx(
        interval
    )
    assert "Name two arms, or two runs" in cli_here("compare", dear, cheap / "seed-1").err
    assert "Name one of its arms" in cli_here("compare", swept.sweep, swept.sweep).err


def test_the_viewer_shows_the_arms_their_differences_and_links_that_work(swept):
    with serving(Path(swept.sweep).parent) as viewer:
        assert "/sweeps/sweep" in links(viewer.client.get("/"))
        address = next(link for link in links(viewer.client.get("/sweeps/sweep")) if "bps%3D0" in link)
        text = viewer.text(address)
        assert all(words in text for words in ("pnl.noise higher", "no detectable difference", "deflated Sharpe"))
        overlays = [link for link in links(viewer.client.get(address)) if "/compare" in link]
        assert len(overlays) == 8
        assert "first tick that differs" in viewer.text(overlays[0])


def test_a_run_of_a_sweep_is_the_run_that_its_seed_and_settings_give(swept):
    alone = tickgraph.run(tiny(ticks=4), seed=3, overrides={FEES: 500})
    run = next(run for run in swept.runs if run.seed == 3)
    assert (run.status, run.digest) == ("completed", alone.digest)
    assert run.measures["volume"] == sum(column(alone.run, "select quantity from trades"))
    assert run.measures["close.ACME"] == column(alone.run, "select close from prices")[-1]


def test_the_results_are_one_table_in_csv_and_sqlite_and_text_stays_text(swept):
    with Path(swept.sweep, "results.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    with contextlib.closing(sqlite3.connect(Path(swept.sweep, "results.db"))) as db:
        stored = db.execute(f'select digest, name, "{FEES}", "pnl.noise" from results').fetchall()
    assert [row["digest"] for row in rows] == [row[0] for row in stored] == [run.digest for run in swept.runs]
    assert [row["name"] for row in rows[:2]] == ["'=1+1", NAMES[1]]
    assert stored[0][1:] == ("=1+1", 500, float(rows[0]["pnl.noise"]))
    assert stored[0][3] < 0


@pytest.mark.ci
def test_a_killed_sweep_loses_no_finished_run_and_the_same_command_finishes_it():
    command = ("sweep", saved(tiny(ticks=10)), "--seeds", 3, "--workers", 1, "--out", "sweep", "--json")
    first = Path("sweep/base/seed-1/run.db")
    with started(*command) as process:
        wait_until(Path("sweep/base/seed-2/run.db").exists, process)
        process.send_signal(signal.SIGKILL)
    assert not Path("sweep/base/seed-3.json").exists()
    written = first.stat().st_mtime_ns
    runs = cli_here(*command).json["runs"]
    assert [run["digest"] for run in runs] == [tickgraph.run(tiny(ticks=10), seed=seed).digest for seed in (1, 2, 3)]
    assert first.stat().st_mtime_ns == written
    assert "never overwritten" in cli_here(*command, "--ticks", 11).err


@pytest.mark.ci
def test_a_run_that_fails_is_reported_and_one_that_is_killed_on_purpose_is_resumed():
    fatal = [{"kind": "crash", "at": "risk_gate", "tick": 1}] * 6
    arms = ",".join(map(json.dumps, ([], fatal, [kill("commit", 2)])))
    command = ("sweep", saved(tiny(ticks=3)), "--seeds", 1, "--vary", f"faults={arms}", "--workers", 1, "--out", "s")
    result = cli_here(*command)
    clean, failed, killed = json.loads(Path("s/sweep.json").read_text())["runs"]
    assert (result.code, failed["status"], killed["digest"]) == (1, "failed", clean["digest"])
    assert "an injected crash" in result.out
    again = cli_here(*command, "--json")
    assert (again.code, {run["digest"] for run in again.json["runs"]}) == (0, {clean["digest"]})


def test_a_person_answers_for_each_run():
    asked = []

    def approve_the_first(question):
        asked.append(question)
        return tickgraph.Decision(approved=True) if len(asked) == 1 else None

    found = tickgraph.sweep(with_large_orders(2), seeds=2, ticks=2, approve=approve_the_first, workers=1)
    assert (found.status, list(found.pending)) == ("waiting", ["base/seed-2"])
    assert [run.status for run in found.runs] == ["completed", "waiting"]


def test_a_deleted_run_counts_as_finished_only_once_it_has_been_played_again():
    def swept_with(decision):
        return tickgraph.sweep(with_large_orders(2), seeds=1, ticks=2, approve=lambda _: decision, workers=1).runs[0]

    approved = swept_with(tickgraph.Decision(approved=True))
    shutil.rmtree(approved.run)
    assert swept_with(None).status == "waiting"
    rejected = swept_with(tickgraph.Decision(approved=False))
    assert rejected.digest == tickgraph.status(rejected.run).digest != approved.digest


@pytest.mark.ci
def test_the_budget_is_shared_and_a_larger_one_carries_on_without_paying_twice():
    scenario = tiny(ticks=3, traders=[*tiny()["traders"], {"kind": "model"}])  # five calls in each tick
    with ScriptedServer(stand_in) as server:
        settings = {"seeds": 3, "model": "scripted", "base_url": server.url, "workers": 1}
        stopped = tickgraph.sweep(scenario, budget={"calls": 18}, **settings)
        assert (stopped.status, len(server.requests)) == ("stopped", 18)
        assert [(run.status, run.ticks) for run in stopped.runs] == [
            ("completed", 3),
            ("interrupted", 0),
            ("not_started", 0),
        ]
        assert "cannot be kept" in tickgraph.sweep(scenario, budget={"usd": 1}, **settings).reason
        assert tickgraph.sweep(scenario, budget={"calls": 45}, **settings).status == "completed"
        assert len(server.requests) == 45


def test_runs_that_stopped_early_are_pointed_out():
    scenario = tiny(ticks=3, traders=[{"kind": "model"}], budget={"calls": 1})
    with ScriptedServer(stand_in) as server:
        found = tickgraph.sweep(scenario, seeds=1, approve="none", model="scripted", base_url=server.url, workers=1)
    assert found.runs[0].ticks < 3
    assert "include 1 run that stopped early" in found.tables()[0].note


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("k=1, 2", ["1", "2"]),
        ("k=[1,3],[2,5]", [["1", "3"], ["2", "5"]]),
        ("""k="a, b",'c]',null""", ["a, b", "c]", None]),
        ("k=it's up,it's down", ["it's up", "it's down"]),
        ('k=[],[{news: "a], b"}]', [[], [{"news": "a], b"}]]),
    ],
)
def test_a_comma_in_quotes_or_brackets_belongs_to_its_value(text, values):
    assert parse_variations([text]) == {"k": values}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seeds", 0], "at least 1"),
        (["--seeds", 100_001], "at most 1,000 arms and 100,000 runs"),
        (["--vary", "ticks=1,,2"], "no empty value"),
        (["--vary", "faults=[1,2"], "not closed"),
        (["--vary", "seed=1,2"], "--seeds N"),
        (["--vary", "ticks=1,2", "--ticks", 3], "both varied and fixed"),
        (["--vary", "risk.max_leverag=1,2"], "max_leverage"),
        (["--vary", "traders.0.count=1,-1"], "traders.0.count"),
        (["--rank", "nobody"], "Choose from: fundamental"),
        (["--budget", "dollars=3"], "unknown key"),
        (["--model", "some-model"], "no seat for a model"),
        (["--workers", 2, "--cluster", "tcp://127.0.0.1:1"], "one of the two"),
    ],
)
def test_bad_input_is_refused_before_there_is_a_folder(arguments, message):
    result = cli_here("sweep", "normal", "--seeds", 2, *arguments)
    assert (result.code, Path("runs").exists()) == (2, False)
    assert message in result.err


def test_arms_get_folders_of_their_own_whatever_their_values():
    arms = arms_of(tiny(), {}, {"name": ["../up", "A", "a", "a", "x" * 199, "x" * 200]}, 1, Access())
    assert [arm.name for arm in arms[:4]] == ["name=.._up", "name=A", "name=a+2", "name=a+3"]
    assert len({arm.name for arm in arms}) == 6
    with pytest.raises(InputError, match="expected a list"):
        arms_of(tiny(), {}, {"name": "ab"}, 1, Access())
