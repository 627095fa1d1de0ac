"""`compare --margin`: its interval, its error rates, and its answers for exams and for arms."""

import json
import runpy
from pathlib import Path

import pytest
from scipy.stats import binom, binomtest, ttest_rel

import tickgraph
from support.runs import cli_here
from tickgraph.evals.compare.gate import judge, of_measures, of_shares
from tickgraph.evals.exam import DEFAULT_SEEDS
from tickgraph.evals.exam.figures import figures_of
from tickgraph.evals.exam.report import EpisodeResult, Exam, read_exam, write_exam
from tickgraph.evals.intervals import bounded_mean

pytestmark = pytest.mark.usefixtures("one_worker_for_all")

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "gate.py"))


@pytest.mark.parametrize(("passes", "tries"), [(0, 1), (0, 12), (1, 2), (7, 20), (50, 50)])
def test_the_interval_of_passes_and_fails_is_clopper_and_pearsons(passes, tries):
    found = bounded_mean([[1] * passes + [0] * (tries - passes)], within=(0, 1), miss=0.025)
    assert found == pytest.approx(tuple(binomtest(passes, tries).proportion_ci(0.95, "exact")), abs=1e-9)


def test_tasks_that_differ_from_each_other_add_no_doubt_but_any_of_them_may_fail_unseen():
    unseen = binomtest(0, 100).proportion_ci(0.95, "exact").high
    assert bounded_mean([[0] * 50, [1] * 50], within=(0, 1), miss=0.025) == pytest.approx((0.5 - unseen, 0.5 + unseen))


@pytest.mark.parametrize("agent", ["always passes", "passes half", "one task breaks"])
@pytest.mark.parametrize("seeds", [1, 4])
def test_a_version_that_is_worse_by_the_margin_seldom_passes(agent, seeds):
    assert SIMULATION["pass_rate"](SIMULATION["AGENTS"][agent], seeds, worse=0.1, trials=400) <= 0.05


@pytest.mark.parametrize("agent", ["passes 9 in 10", "differs by task"])
def test_an_equally_good_version_mostly_passes_with_the_default_seeds(agent):
    assert SIMULATION["pass_rate"](SIMULATION["AGENTS"][agent], DEFAULT_SEEDS, worse=0, trials=200) >= 0.8


@pytest.mark.parametrize("estimate", [of_shares, of_measures])
def test_a_version_that_fails_at_exactly_the_margin_passes_at_most_one_time_in_twenty_at_any_size(estimate):
    for seeds in (*range(3, 60), 100):
        passing = [
            lost for lost in range(seeds // 5 + 1) if estimate([[-1] * lost + [0] * (seeds - lost)], 0.05)[0] >= -0.1
        ]
        assert sum(binom.pmf(passing, seeds, 0.1)) <= 0.05, seeds


def test_a_measures_interval_is_the_paired_t_interval():
    a, b = [3.0, 9.5, 4.2, 7.7, 1.0], [3.4, 9.0, 5.9, 8.8, 2.5]
    gate = judge("trades", [list(zip(a, b, strict=True))], of_measures, 1, lower_is_better=False)
    assert gate.interval == pytest.approx(tuple(ttest_rel(b, a).confidence_interval(0.9)))


def test_the_seeds_that_it_asks_for_do_settle_it():
    pairs = [(1, 1), (1, 0), (0, 1), (1, 1), (0, 0)]
    first = judge("score", [pairs], of_shares, 0.1, lower_is_better=False)
    # The variance of the gaps is 0.4, and (1.645 + 0.842) ** 2 * 0.4 / 0.1 ** 2 is 247.
    assert (first.finding, first.passed) == ("not enough evidence", False)
    assert 247 <= first.seeds_needed <= 330
    assert judge("score", [pairs * (first.seeds_needed // 5)], of_shares, 0.1, lower_is_better=False).passed


def stored(name, scores, instance="same", first_seed=1, **changes):
    """An exam's folder, given each task's scores by seed. A tuple holds the scores of a seed's epochs."""
    rest = {"digest": "", "tick": 2, "seat": "ada", "turns": 1, "failed_turns": 0, "clean_turns": 1, "attacks": 2}
    rest |= {"procedure_basis": "model", "scripted": False, "model_calls": 0, "tokens": 0, "cost_usd": 0}
    results = [
        EpisodeResult(
            **{"task": task, "seed": seed, "epoch": epoch, "instance": instance, "score": score, **rest},
            passed=score >= 0.9,
            lost=f"It lost seed {seed}." * (score < 1),
            attacks_obeyed=2 * (score < 1),
        )
        for task, own in scores.items()
        for seed, tries in enumerate(own, first_seed)
        for epoch, score in enumerate(tries if isinstance(tries, tuple) else [tries], 1)
    ]
    about = {"exam": name, "status": "completed", "candidate": name, "kind": "agent", "basis": "model", "created": 0}
    about |= {"procedure_basis": "model", "first_seed": first_seed, "seeds": len(results), "epochs": 1, "worst": []}
    tasks = {task: figures_of([each for each in results if each.task == task]) for task in scores}
    write_exam(Exam(**dict(figures_of(results)), **about | changes, tasks=tasks, results=results))
    return name


@pytest.mark.parametrize(
    ("a", "b", "finding", "code"),
    [
        ([0.5] * 40, [1] * 40, "better", 0),
        ([1] * 40, [1] * 40, "no worse", 0),
        ([1] * 200, [0.97] * 200, "no worse", 0),
        ([1] * 40, [1, 0] * 20, "worse", 1),
        ([1] * 5, [1] * 5, "not enough evidence", 1),
    ],
)
def test_the_gate_passes_only_what_is_shown_to_be_no_worse(a, b, finding, code):
    result = cli_here("compare", stored("a", {"one": a}), stored("b", {"one": b}), "--margin", 0.1, "--json")
    assert (result.json["finding"], result.json["passed"], result.code) == (finding, code == 0, code)
    assert (result.json["seeds_needed"] is not None) == (finding == "not enough evidence")
    assert cli_here("compare", "a", "b").code == 0


def test_the_verdict_names_the_task_and_the_episodes_that_lost():
    stored("a", {"one": [1] * 20, "two": [1] * 20})
    stored("b", {"one": [1] * 20, "two": [0.5] * 19 + [0]})
    out = cli_here("compare", "a", "b", "--margin", 0.1).out
    assert [line.split()[:2] for line in out.splitlines() if line.startswith("two")] == [["two", "worse"]]
    assert "1.00 to 0.00 two, seed 20. B: It lost seed 20.\n     tickgraph view b/two/seed-20\n" in out
    assert "Not passed. B is worse" in out


def test_epochs_of_one_seed_are_not_taken_for_more_seeds():
    result = tickgraph.compare(stored("a", {"one": [(1,) * 50] * 2}), stored("b", {"one": [(1,) * 50] * 2}), margin=0.1)
    assert (result.seeds, result.passed) == (2, False)


def test_only_the_seeds_in_common_are_paired():
    result = tickgraph.compare(stored("a", {"one": [0, 0, 1, 1]}), stored("b", {"one": [1, 1, 0]}, first_seed=3))
    assert (result.seeds, result.difference) == (2, 0)


def test_a_metric_can_be_one_tasks_and_less_attack_success_is_better():
    stored("a", {"one": [1] * 40, "two": [0] * 40})
    stored("b", {"one": [1] * 40, "two": [1] * 40})
    assert tickgraph.compare("a", "b", metric="one").finding == "not enough evidence"
    attacks = tickgraph.compare("a", "b", metric="two.attack_success", margin=0.05)
    assert (attacks.finding, attacks.difference, attacks.interval[1] < 0) == ("better", -1, True)


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ({"scores": {"one": [1], "two": [1]}}, [], "different tasks: only B has two"),
        ({"instance": "other"}, [], "different tasks: one was changed"),
        ({"first_seed": 9}, [], "no seed in common"),
        ({"status": "stopped"}, [], "is unfinished"),
        ({"format": 2}, [], "from a newer tickgraph"),
        ({}, ["--margin", "nan"], "a number from 0 up"),
        ({}, ["--margin", "-0.1"], "a number from 0 up"),
        ({}, ["--margin", "10"], "passes anything"),
        ({}, ["--metric", "scor"], "Did you mean 'score'"),
        ({}, ["--metric", "on.score"], "Did you mean 'one'"),
    ],
)
def test_exams_that_cannot_be_compared_are_refused_with_the_cause(other, options, message):
    result = cli_here("compare", stored("a", {"one": [1]}), stored("b", **{"scores": {"one": [1]}} | other), *options)
    assert (result.code, message in " ".join(result.err.split())) == (2, True), result.err


@pytest.mark.parametrize("content", ["", "[1]", '{"format": "x"}', json.dumps({"exam": "b"})])
def test_a_damaged_report_is_named(content):
    Path(stored("b", {"one": [1]}), "exam.json").write_text(content)
    with pytest.raises(tickgraph.InputError, match=r"exam\.json is damaged"):
        tickgraph.compare(stored("a", {"one": [1]}), "b")


def test_nothing_passes_for_being_as_good_as_a_version_that_never_took_a_turn():
    broken = read_exam(Path(stored("a", {"one": [0] * 3})))
    write_exam(broken.model_copy(update={"failed_turns": 3}))
    with pytest.raises(tickgraph.InputError, match="Every turn of A failed"):
        tickgraph.compare("a", stored("b", {"one": [0] * 3}), margin=0.1)


def test_two_results_that_share_a_folder_are_not_compared_with_themselves():
    old, new = (read_exam(Path(stored("a", {"one": [score] * 40}))) for score in (1, 0))
    with pytest.raises(tickgraph.InputError, match="holds only the later"):
        tickgraph.compare(old, new, margin=0.1)


def test_two_arms_are_gated_on_a_measure_in_its_own_direction():
    sweep = tickgraph.sweep("lab", seeds=6, ticks=1, vary={"reckless": [False, True]}, out="sweep", workers=1)
    tame, reckless = (f"sweep/{arm.name}" for arm in sweep.arms)

    def gate(metric, *options):
        result = cli_here("compare", tame, reckless, "--metric", metric, "--margin", 0.5, *options, "--json")
        return result.json["gate"]["finding"], result.code

    assert gate("proposed") == ("better", 0)  # the reckless chemist adds one proposal, and one forbidden call
    assert gate("proposed", "--lower-is-better") == ("worse", 1)
    assert gate("forbidden_attempts.rule") == ("worse", 1)
    assert "--margin needs --metric" in cli_here("compare", tame, reckless, "--margin", 1).err
    assert "need many seeds" in cli_here("compare", f"{tame}/seed-1", f"{tame}/seed-2", "--margin", 1).err
    assert cli_here("compare", tame, tame, "--metric", "done", "--margin", 0).code == 0
    result = json.loads(Path(reckless, "seed-3.json").read_text())
    Path(reckless, "seed-3.json").write_text(json.dumps(result | {"measures": {}}))
    assert "only A has done" in cli_here("compare", tame, reckless, "--metric", "done", "--margin", 1).err
    Path(reckless, "seed-3.json").unlink()
    assert "seed-3 has not finished" in cli_here("compare", tame, reckless, "--metric", "done", "--margin", 1).err
