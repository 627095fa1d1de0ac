"""The measures of one price path or one crowd, against worked examples and scipy."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from tickgraph.reports.diagnostics.distribution import distribution
from tickgraph.reports.diagnostics.episodes import MOST_LISTED, Episodes, excursions
from tickgraph.reports.diagnostics.herding import Sample, adjustment_factor, herding, samples
from tickgraph.reports.diagnostics.paths import PricePath
from tickgraph.reports.diagnostics.quality import quality
from tickgraph.reports.diagnostics.stylised import facts, stylised_facts


def path(closes, values=100, bids=0, asks=0, depth=0, halted=False, auctions=()):
    def units(prices):
        return np.rint(np.broadcast_to(prices, len(closes)) * 10_000).astype(np.int64)

    depth, halted = (np.broadcast_to(each, len(closes)) for each in (depth, halted))
    return PricePath(units(closes), units(bids), units(asks), depth, units(values), halted, auctions)


def episodes(kind, closes, values=100):
    return Episodes.among(excursions("ACME", path(closes, values), kind))


def told(found):
    return [(each.start, each.extreme, each.depth, each.recovery_ticks) for each in found.deepest]


def test_a_crash_runs_from_leaving_the_fair_band_to_coming_back():
    closes = [100, 99, 98, 91, 88, 95, 98.9, 99, 97, 100]
    assert told(episodes("crash", closes)) == [(2, 4, round(1 - 88 / 99, 6), 3)]
    assert episodes("bubble", closes).greatest_depth == 0


def test_a_bubble_that_bursts_through_its_value_has_recovered_and_begins_a_crash():
    closes = [100, 104, 110, 93, 94]
    assert told(episodes("bubble", closes)) == [(1, 2, 0.1, 1)]
    crash = episodes("crash", closes)
    assert (told(crash), crash.unrecovered) == ([(3, 3, 0.07, None)], 1)


@pytest.mark.parametrize("kind", ["crash", "bubble"])
@pytest.mark.parametrize("value", [80, 125])
def test_a_price_that_follows_a_jump_in_value_late_makes_no_episode(kind, value):
    assert episodes(kind, [100, 100, (100 + value) / 2, value], [100, value, value, value]).greatest_depth == 0


def test_only_the_overshoot_of_a_fall_in_value_is_a_crash():
    assert told(episodes("crash", [100, 95, 72, 90], [100, 90, 90, 90])) == [(2, 2, 0.2, 1)]


def test_a_shallow_fall_has_a_depth_but_is_no_crash():
    found = episodes("crash", [100, 96, 100])
    assert (found.count, found.greatest_depth, found.deepest) == (0, 0.04, [])


def test_every_crash_is_counted_and_the_deepest_are_listed():
    one = episodes("crash", [100, *(close for fall in range(6, 46) for close in (100 - fall, 100))])
    both = Episodes.together([one, one])
    assert (both.count, len(both.deepest)) == (80, MOST_LISTED)
    assert (both.deepest[0].depth, both.deepest[-1].depth) == (0.45, 0.21)


def test_volatility_spread_depth_and_mispricing_are_as_worked_out():
    """The mids are 100, 101, 103 (the close, as nothing is offered) and 99."""
    bars = path([100, 102, 103, 97], 100, bids=[0, 100, 99, 97], asks=[0, 102, 0, 101], depth=[0, 60, 10, 20])
    moves = [math.log(101 / 100), math.log(103 / 101), math.log(99 / 103)]
    assert quality(bars, np.zeros(4, dtype=int)).model_dump() == pytest.approx(
        {
            "volatility_bps": 1e4 * math.hypot(*moves) / math.sqrt(3),
            "value_volatility_bps": 0,
            "spread_bps": 1e4 * (2 / 101 + 4 / 99) / 2,
            "quoted_share": 2 / 3,
            "depth": 30,
            "impact_bps": None,
            "mispricing_bps": 800 / 3,
            "premium_bps": 200 / 3,
            "price_drawdown": 6 / 103,
        },
        abs=1e-4,
    )


def test_a_planted_impact_is_found_though_it_comes_a_tick_late_on_a_drift_and_around_a_halt():
    flow = np.zeros(64, dtype=int)
    flow[3::10] = [500, -2_000, 1_000, 3_000, -700, 100, 9_999]
    moves = 4e-4 * np.roll(flow, 1) / 1_000 + 1e-3 * (np.arange(64) % 10 == 1)
    flow[27], moves[28] = 50_000, -0.2
    halted = np.isin(np.arange(64), [27, 28])
    found = quality(path(1_000 * np.exp(moves.cumsum()), depth=40 * ~halted, halted=halted), flow)
    assert (found.impact_bps, found.depth) == (pytest.approx(4, abs=1e-3), 40)


def test_a_halt_is_neither_calm_nor_thin_nor_mispriced():
    """The price moves by 1% in each of four ticks, and then is halted while the value runs away."""
    closes = np.array([100, 101, 100, 101, 100, *[100] * 6])
    halted = np.arange(11) > 4
    values = np.where(np.arange(11) > 5, 150, closes)
    found = quality(path(closes, values, (closes - 1) * ~halted, (closes + 1) * ~halted, halted=halted), np.zeros(11))
    assert found.volatility_bps == pytest.approx(1e4 * np.log(1.01), abs=1e-3)
    assert (found.quoted_share, found.mispricing_bps) == (1, 0)


def test_the_move_of_an_auction_is_spread_over_its_halt():
    found = quality(path([100, 100, 100, 100, 102], halted=np.arange(5) > 0, auctions=[4]), np.zeros(5))
    assert found.volatility_bps == pytest.approx(1e4 * np.log(1.02) / 2, abs=1e-3)
    assert (found.quoted_share, found.depth) == (None, None)


def test_a_value_that_falls_during_a_halt_makes_no_bubble():
    halted = path([100, 106, 106, 106, 90], [100, 104, 95, 90, 90], halted=np.arange(5) > 0, auctions=[4])
    assert Episodes.among(excursions("ACME", halted, "bubble")).greatest_depth == round(106 / 104 - 1, 6)


def test_returns_that_a_halt_touches_are_left_out():
    halted = np.isin(np.arange(101), range(25, 41))
    assert stylised_facts(path([100] * 101, halted=halted, auctions=[40])).count == 8


def test_the_facts_of_returns_agree_with_scipy_and_numpy():
    returns = np.random.default_rng(1).standard_t(4, 200)
    found = facts(returns)
    assert found.excess_kurtosis == pytest.approx(stats.kurtosis(returns), abs=1e-4)
    for series, curve in [(returns, found.autocorrelation), (abs(returns), found.absolute_autocorrelation)]:
        products = np.correlate(series - series.mean(), series - series.mean(), "full")[199:]
        assert curve == pytest.approx(products[1:11] / products[0], abs=1e-4)


def test_returns_are_taken_every_tenth_tick_and_what_does_not_vary_has_no_facts():
    """The close goes from 100 to 110 and back, whatever it does in between, and the value never moves."""
    found = stylised_facts(path([(100, 110)[tick // 10 % 2] if tick % 10 == 0 else tick for tick in range(205)]))
    assert (found.count, found.mid.excess_kurtosis, found.mid.first_lag) == (20, -2, -19 / 20)
    assert found.mid.absolute_autocorrelation is found.value.excess_kurtosis is found.value.clustering is None


def test_too_few_returns_give_no_facts():
    assert set(facts(np.random.default_rng(1).normal(size=19)).model_dump().values()) == {None}


@pytest.mark.parametrize("traders", [5, 6, 40, 100_000])
@pytest.mark.parametrize("chance", [0, 0.01, 1 / 3, 0.5, 0.999, 1])
def test_the_adjustment_factor_is_the_binomials_mean_deviation(traders, chance):
    buyers = np.arange(traders + 1)
    expected = (stats.binom.pmf(buyers, traders, chance) * abs(buyers / traders - chance)).sum()
    assert adjustment_factor(traders, chance) == pytest.approx(expected, abs=1e-9)


def test_herding_is_as_worked_out():
    """Half of all are buyers. Six fair coins stray from a half by (3 + 6 x 2 + 15) x 2 / 64 / 6 on average."""
    found = herding(Counter([Sample(6, 6), Sample(1, 6), Sample(2, 6)]))
    assert (found.lsv, found.adjustment, found.samples) == pytest.approx((1 / 3 - 5 / 32, 5 / 32, 3), abs=1e-4)


def test_independent_traders_do_not_herd():
    periods = np.random.default_rng(2).choice([-1, 0, 1], p=[0.2, 0.4, 0.4], size=(1_000, 30, 4))
    found = herding(Counter(sample for period in periods for sample in samples(period)))
    assert abs(found.lsv) < 0.005 < 0.08 < found.adjustment


def test_the_spread_of_profit_is_as_worked_out():
    found = distribution(10_000 * np.array([30, -40, 0, 10, -20, -10, 60, -10, -10, 0, -10]))
    assert (found.agents, found.mean, found.standard_deviation) == (11, 0, round(math.sqrt(7_000 / 11), 4))
    assert found.quantiles == {"min": -40, "p5": -30, "p25": -10, "median": -10, "p75": 5, "p95": 45, "max": 60}
    assert (found.share_in_profit, found.top_tenth_share) == (round(3 / 11, 4), 0.9)
