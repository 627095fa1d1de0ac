import itertools
import math
import statistics
import sys

import numpy as np
import pytest
from scipy import stats

from tickgraph.evals.sweep import selection
from tickgraph.evals.sweep.paired import differences
from tickgraph.evals.sweep.run_results import RunResult
from tickgraph.evals.sweep.selection import (
    best_of,
    deflated_sharpe,
    expected_best_sharpe,
    overfitting_probability,
    reality_check,
)


def arm(**columns):
    rows = zip(*columns.values(), strict=True)
    return {
        seed: RunResult(status="completed", measures=dict(zip(columns, row, strict=True)))
        for seed, row in enumerate(rows)
    }


def best(returns):
    return best_of({f"arm {i}": dict(enumerate(own)) for i, own in enumerate(returns.T)}, trials=returns.shape[1])


def skill_free(random, seeds, arms):
    """Each seed's luck reaches every arm, and the tails are heavy."""
    return random.standard_t(5, (seeds, 1)) + random.standard_t(5, (seeds, arms))


def test_a_paired_interval_matches_one_worked_by_hand():
    """The gaps 1 to 5 have mean 3 and standard error sqrt(1/2). In the tables, t is 2.776 at 5% and 4.604 at 1%."""
    a, b = [10, 50, 20, 90, 30], [11, 52, 23, 94, 35]
    ((alone,),), _ = differences(arm(x=a), [arm(x=b)])
    ((among_five,), *_), comparisons = differences(arm(x=a), [arm(x=b)] * 5)
    assert alone.interval == pytest.approx((3 - 2.776 * 0.5**0.5, 3 + 2.776 * 0.5**0.5), abs=1e-3)
    assert among_five.interval == pytest.approx((3 - 4.604 * 0.5**0.5, 3 + 4.604 * 0.5**0.5), abs=1e-3)
    assert (alone.finding, comparisons, among_five.finding) == ("higher", 5, "no detectable difference")
    assert among_five.p_value == pytest.approx(5 * stats.ttest_rel(b, a).pvalue)


def test_only_seeds_that_both_arms_measured_are_paired():
    a, b = arm(x=[1, 2, 3, 4], y=[1, 1, 1, 1], z=[0, 0, 0, 0]), arm(x=[None, 5, 9], y=[1, 1, 1], z=[1, 1, 1])
    ((x, y, z),), _ = differences(a, [b])
    found = {each.measure: (each.pairs, each.difference, each.finding) for each in (x, y, z)}
    assert found == {"x": (2, 4.5, "too few seeds"), "y": (3, 0, "identical"), "z": (3, 1, "too few seeds")}


def test_the_deflated_sharpe_ratio_matches_its_formula_worked_with_other_tools():
    returns = skill_free(np.random.default_rng(1), 12, 4) + np.array([0, 0, 1, 0])
    sharpes = [statistics.mean(own) / statistics.stdev(own) for own in returns.T.tolist()]
    normal, top, own = statistics.NormalDist(), max(sharpes), returns[:, np.argmax(sharpes)]
    luck = statistics.stdev(sharpes) * (
        0.4227843 * normal.inv_cdf(0.75) + 0.5772157 * normal.inv_cdf(1 - 0.25 / math.e)
    )
    error = math.sqrt((1 - stats.skew(own) * top + (stats.kurtosis(own) + 2) / 4 * top**2) / 11)
    assert best(returns).deflated_sharpe == pytest.approx(normal.cdf((top - luck) / error), abs=1e-6)
    assert deflated_sharpe(0.5, 0.5, 100, -3, 10) == 0.5


def test_the_best_sharpe_ratio_by_luck_is_the_mean_maximum_of_simulated_trials():
    maxima = np.random.default_rng(0).normal(0, 2, (20_000, 100)).max(axis=1)
    assert expected_best_sharpe(4, 100) == pytest.approx(maxima.mean(), rel=0.015)


@pytest.mark.parametrize(("seeds", "arms"), [(8, 4), (9, 5)])
def test_the_probability_of_overfitting_matches_a_count_of_logits_over_every_split(seeds, arms):
    returns = skill_free(np.random.default_rng(2), seeds, arms)
    blocks, logits = np.array_split(np.arange(seeds), 8), []
    for half in itertools.combinations(blocks, 4):
        inside, outside = returns[np.concatenate(half)], np.delete(returns, np.concatenate(half), axis=0)
        winner = np.argmax(inside.mean(axis=0) / inside.std(axis=0))
        rank = stats.rankdata(outside.mean(axis=0) / outside.std(axis=0))[winner] / (arms + 1)
        logits.append(math.log(rank / (1 - rank)))
    expected = statistics.mean(1 if logit < 0 else 0.5 if logit == 0 else 0 for logit in logits)
    assert overfitting_probability(returns) == pytest.approx(expected)


def test_the_reality_check_matches_a_bootstrap_written_out():
    returns = skill_free(np.random.default_rng(3), 30, 4) + np.array([0, 0.4, 0, 0])
    gaps = returns[:, 1:] - returns[:, :1]
    samples = gaps[np.random.default_rng(4).integers(30, size=(20_000, 30))]
    by_chance = ((samples.mean(axis=1) - gaps.mean(axis=0)) / samples.std(axis=1)).max(axis=1)
    expected = np.mean(by_chance > (gaps.mean(axis=0) / gaps.std(axis=0)).max())
    assert 0.02 < expected < 0.9
    assert reality_check(returns) == pytest.approx(expected, abs=0.03)


@pytest.mark.ci
def test_skill_free_variants_give_false_findings_at_about_the_stated_level(monkeypatch):
    monkeypatch.setattr(selection, "RESAMPLES", 100)
    random, sweeps, paired, found = np.random.default_rng(5), 300, 0, []
    for _ in range(sweeps):
        x, y = skill_free(random, 10, 5), skill_free(random, 10, 5)
        first, *others = (arm(x=x[:, i], y=y[:, i]) for i in range(5))
        paired += any(each.is_detected for own in differences(first, others)[0] for each in own)
        found.append(best(x))
    assert 0.01 < paired / sweeps < 0.08
    assert 0.01 < statistics.mean(each.reality_check_p <= 0.05 for each in found) < 0.08
    assert statistics.mean(each.deflated_sharpe >= 0.95 for each in found) < 0.08
    assert statistics.mean(each.overfitting_probability for each in found) == pytest.approx(0.5, abs=0.06)


def test_a_planted_skill_passes_every_check():
    found = best(skill_free(np.random.default_rng(6), 40, 8) + 3 * (np.arange(8) == 5))
    assert found.arm == "arm 5"
    assert found.deflated_sharpe > 0.95
    assert max(found.overfitting_probability, found.reality_check_p) < 0.05


def test_arms_that_never_trade_are_no_finding():
    found = best(np.zeros((6, 3)))
    assert (found.deflated_sharpe, found.overfitting_probability, found.reality_check_p) == (0.5, 0.5, 1)
    assert best(np.ones((3, 3))) is None


def test_without_the_extra_only_the_reality_check_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "arch.bootstrap", None)
    found = best(skill_free(np.random.default_rng(7), 6, 3))
    assert found.reality_check_p is None
    assert "[stats]" in found.missing
