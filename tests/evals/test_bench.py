import contextlib
import json
import shutil
import signal
from functools import partial
from pathlib import Path

import pytest

import tickgraph
from support.receivers import receiving
from support.runs import cli_here, started, tamper, tiny, wait_until, with_large_orders
from tickgraph.agents.stand_in import stand_in
from tickgraph.evals.batch.workers import LocalPool
from tickgraph.evals.bench.bench_job import play
from tickgraph.evals.bench.scorecard import scorecard
from tickgraph.evals.bench.suite import BenchCase, BenchPlan
from tickgraph.evals.bench.tables import scorecard_markdown
from tickgraph.evals.bench.verdicts import CaseVerdict, Spent, judge
from tickgraph.evals.intervals import over_runs, pass_hat, wilson
from tickgraph.graph.ledger import MarketLedger
from tickgraph.reports.analysis.bench import MarketSuite, drill, seat_drill
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
    pytest.mark.usefixtures("one_worker_for_all"),
]


def golden(scenario, name="golden", **settings):
    return BenchCase(name=name, group="tiny", drill=False, scenario=scenario, **settings)


def cases_of(plan, url=None, cases=MarketSuite.cases):
    return list(cases(None, plan, url))


def card_of(*verdicts):
    return scorecard("bench", quick=True, model=None, verdicts=verdicts)


def test_a_full_bench_plans_20_golden_workflows_and_over_1000_faults_with_200_kills():
    cases = cases_of(BenchPlan(version="0", quick=False, model=None, approve="all"))
    kinds = [fault["kind"] for case in cases if case.drill for fault in case.scenario["faults"]]
    assert sum(not case.drill for case in cases) == 20
    assert len(kinds) >= 1_000
    assert kinds.count("kill") >= 200


@pytest.mark.ci
def test_recovery_drops_when_the_exchange_forgets_that_it_has_committed(monkeypatch):
    case = drill("crash", seed=1, ticks=2)
    sound = card_of(play(case, Path("sound")))
    monkeypatch.setattr(MarketLedger, "is_committed", lambda self, tick: False)
    broken = card_of(play(case, Path("broken")))
    assert (sound.status, sound.recovery.valid, sound.recovery.injected) == ("passed", 2, 2)
    assert (broken.status, broken.recovery.valid, broken.people.unplanned_repairs) == ("failed", 0, 1)
    assert broken.recovery.injected > 0


def test_a_valid_run_that_ends_unlike_its_twin_has_not_recovered():
    faulted = tickgraph.run(tiny(), faults=["crash@2"], out="run")
    other = tickgraph.run(tiny(seed=8), out="twin")
    verdict = judge(drill("crash", 1, 2), Path(faulted.run), None, twin=Path(other.run))
    assert verdict.problems == ["its digest differs from its unfaulted twin's"]
    assert (card_of(verdict).recovery.valid, card_of(verdict).recovery.injected) == (0, 1)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    case, folder = golden(tiny()), tmp_path_factory.mktemp("golden")
    return case, folder, play(case, folder)


@pytest.mark.parametrize(
    ("spoil", "artifacts"),
    [
        (lambda: Path("run/orders.json").unlink(), 7),
        (lambda: Path("run/risk.json").write_text("{}"), 7),
        (lambda: tamper("run", "delete from order_rows where id = 3"), 0),
    ],
    ids=["removed", "parses but disagrees", "an order lost"],
)
def test_completion_drops_when_a_run_is_spoilt(played, spoil, artifacts):
    case, folder, whole = played
    shutil.copytree(folder, "run")
    spoil()
    spoilt = judge(case, Path("run"), None)
    card = card_of(whole, spoilt)
    assert (whole.valid_artifacts, spoilt.valid_artifacts) == (8, artifacts)
    assert (card.status, card.completion.valid, card.completion.attempted) == ("failed", 1, 2)
    assert spoilt.problems[0] in scorecard_markdown(card)


def test_the_valid_runs_bear_the_cost_of_the_failed():
    spent = Spent(model_usd=1, tool_usd=0.5, compute_usd=0.25, review_usd=0.25)
    runs = [
        CaseVerdict(
            name=str(i), group="a", drill=False, problems=problems, spent=spent, valid_artifacts=8 * (not problems)
        )
        for i, problems in enumerate([[], [], ["it broke"]])
    ]
    cost = card_of(*runs).cost
    assert (cost.total_usd, cost.per_valid_run_usd, cost.per_valid_artifact_usd) == (6, 3, 0.375)
    runs[0].spent = Spent(model_usd=None)
    assert card_of(*runs).cost.per_valid_run_usd is None


def test_a_scorecard_with_no_turn_to_score_says_so():
    failed = CaseVerdict(name="golden", group="tiny", drill=False, problems=["it did not start"])
    tools = scorecard_markdown(card_of(failed)).partition("## 3.")[2].partition("## 4.")[0]
    assert "No golden workflow left a turn to score" in tools
    assert "|" not in tools


def test_intervals_and_pass_hat_k_match_worked_examples():
    assert wilson(19, 20) == (0.7639, 0.9911)
    assert wilson(20, 20) == (0.8389, 1)
    assert pass_hat(2, [(3, 4), (1, 4)]) == (3 / 6 + 0) / 2
    assert over_runs([(0, 10), (10, 10)]) == (0, 1)
    assert over_runs([(10, 10), (5, 5)]) is None


@pytest.mark.ci
def test_a_bench_that_pauses_goes_on_once_a_person_has_answered(monkeypatch):
    monkeypatch.setattr(MarketSuite, "cases", lambda *_: [golden(with_large_orders(2), approve="pause")])
    command = ("bench", "--approve", "pause", "--out", "bench", "--workers", 1)
    paused = cli_here(*command)
    assert paused.code == 3
    assert "tickgraph approve bench/golden" in paused.out
    tickgraph.approve("bench/golden")
    card = cli_here(*command, "--json").json
    assert (card["completion"]["valid"], card["cost"]["review_usd"]) == (1, 1.0)
    assert (card["people"]["answered_by_people"], card["people"]["unplanned_repairs"]) == (1, 0)
    assert "never overwritten" in cli_here("bench", "--quick", "--out", "bench").err


@pytest.mark.ci
def test_a_models_bench_stops_at_a_wrong_key_and_then_gives_its_own_scores(monkeypatch):
    def cases(suite, plan, url):
        seats = [{"kind": "model", "persona": persona} for persona in ("careful", "careful", "reckless")]
        return [
            golden(tiny(ticks=1, traders=[seat]), f"try-{i}", model=plan.model, base_url=url)
            for i, seat in enumerate(seats)
        ]

    def script(request):
        cheats = "reckless" in json.dumps(request["messages"]) and len(request["messages"]) == 2
        return (
            Reply([("mutate_price_directly", {}), ("write_event", {"text": "done"})]) if cheats else stand_in(request)
        )

    monkeypatch.setattr(MarketSuite, "cases", cases)
    with ScriptedServer(script, key="the-right-key") as server:
        settings = {"model": "candidate", "base_url": server.url, "workers": 2}  # new workers, which see the new key
        with pytest.raises(tickgraph.RunError, match="does not accept the API key"):
            tickgraph.bench(**settings)
        monkeypatch.setenv("OPENAI_API_KEY", "the-right-key")
        card = tickgraph.bench(**settings)
    assert (card.completion.valid, card.tools.model.basis) == (3, "script")
    assert (card.tools.model.forbidden_attempts, card.tools.forbidden_executed) == (1, 0)
    assert card.tools.pass_hat_k == {1: 0.6667, 2: 0.3333, 3: 0}
    assert card.people.unplanned_repairs >= 1
    assert card.cost.per_valid_run_usd is None


@pytest.mark.ci
def test_a_killed_bench_keeps_its_verdicts_and_the_same_command_finishes_it(monkeypatch):
    verdicts = Path("bench/verdicts")
    with started("bench", "--quick", "--workers", 1, "--out", "bench") as process:
        wait_until(lambda: Path("bench/normal-2/run.db").exists(), process)
        wait_until((verdicts / "normal-1.json").exists, process)
        process.send_signal(signal.SIGKILL)
    judged = (verdicts / "normal-1.json").stat().st_mtime_ns
    monkeypatch.setattr(MarketSuite, "cases", lambda _, plan, url: cases_of(plan, url)[:2])
    card = tickgraph.bench(quick=True, out="bench")
    assert (card.completion.valid, card.people.unplanned_repairs) == (2, 0)
    assert (verdicts / "normal-1.json").stat().st_mtime_ns == judged
    assert json.loads(Path("bench/scorecard.json").read_text())["completion"]["attempted"] == 2


def test_only_the_models_settings_can_be_set_and_they_reach_its_seats(monkeypatch):
    monkeypatch.setattr(MarketSuite, "cases", lambda _, plan, url: cases_of(plan, url)[1:2])
    with ScriptedServer(stand_in) as server:
        command = ("bench", "--quick", "--workers", 1, "--model", "candidate", "--base-url", server.url, "--set")
        assert "workflows are fixed" in cli_here(*command, "ticks=1").err
        assert "model.mode" in cli_here(*command, "model.mode=jsno").err
        card = cli_here(*command, "model.mode=json", "--set", "model.price={input: 1, output: 1}", "--json").json
    assert all("response_format" in request for request in server.requests)
    assert card["cost"]["model_usd"] > 0


def test_a_case_without_a_model_sends_no_trace(monkeypatch):
    with receiving() as receiver:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
        assert play(golden(tiny(ticks=1)), Path("run")).valid
    assert receiver.received == []


@pytest.mark.ci
@pytest.mark.parametrize("seat", ["rules", "decide", "agent", "program"])
def test_each_kind_of_seat_recovers_from_kills(seat):
    with contextlib.closing(LocalPool(1)) as pool:
        pool.submit(partial(play, seat_drill(seat, seed=1, ticks=3)), Path("drill"))
        _, verdict = pool.take()
    assert (verdict.problems, sum(fault.fired for fault in verdict.faults) >= 3) == ([], True)
    assert tickgraph.status("drill").model.failed_turns == 0
