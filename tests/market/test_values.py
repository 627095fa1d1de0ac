import math
from dataclasses import replace

import numpy as np
import pytest

from tickgraph.market.draws import Draws, keys_of
from tickgraph.market.units import MAX_PRICE, SCALE
from tickgraph.market.values import Dynamics, Shock, Values

PLAIN = Dynamics(correlation=0.0, volatility_of_volatility=0.0, jump_chance=0.0, jump_size=0.0)
VOLATILITY = 0.001


def opened(assets):
    return Values(np.full(assets, math.log(100 * SCALE)), np.zeros(assets))


def walk(values, ticks, shocks=None, volatility=VOLATILITY, **dynamics):
    """Log returns, a row for each tick from 1. `shocks` maps a tick to those that arrive in it."""
    assets = len(values.log_value)
    keys, path = keys_of([f"S{asset}" for asset in range(assets)]), [values.log_value.copy()]
    for tick in range(1, ticks + 1):
        arriving = (shocks or {}).get(tick, [])
        values.advance(Draws(3, tick), keys, np.full(assets, volatility), replace(PLAIN, **dynamics), arriving)
        path.append(values.log_value.copy())
    return np.diff(path, axis=0)


@pytest.mark.parametrize("correlation", [0.0, 0.6, 1.0])
def test_returns_have_the_set_volatility_and_correlation(correlation):
    returns = walk(opened(10), 1_000, correlation=correlation)
    assert returns.std() == pytest.approx(VOLATILITY, rel=0.07)
    assert abs(returns.mean()) < VOLATILITY / 10
    assert np.corrcoef(returns.T)[np.triu_indices(10, 1)].mean() == pytest.approx(correlation, abs=0.05)


def test_jumps_come_at_their_rate_and_size_on_top_of_the_same_walk():
    extra = walk(opened(200), 200, jump_chance=0.05, jump_size=6.0) - walk(opened(200), 200)
    jumped = np.abs(extra) > 1e-12
    assert jumped.mean() == pytest.approx(0.05, rel=0.1)
    assert extra[jumped].std() == pytest.approx(6 * VOLATILITY, rel=0.1)


def test_log_volatility_settles_at_its_set_spread_and_persists():
    scale = np.log(np.abs(walk(opened(1_000), 300, volatility_of_volatility=0.5) / walk(opened(1_000), 300)))
    assert scale[-1].std() == pytest.approx(0.5, rel=0.1)
    assert np.corrcoef(scale[-1], scale[-11])[0, 1] == pytest.approx(0.99**10, abs=0.03)


def test_adding_an_asset_leaves_the_others_paths_unchanged():
    lively = {"correlation": 0.3, "volatility_of_volatility": 0.3, "jump_chance": 0.2, "jump_size": 6.0}
    assert walk(opened(9), 30, **lively)[:, :2].tolist() == walk(opened(2), 30, **lively).tolist()


@pytest.mark.parametrize(("asset", "prices"), [(1, [100, 92]), (None, [92, 92])])
def test_a_value_shock_lands_once_however_long_its_conditions_last(asset, prices):
    values = opened(2)
    walk(values, 6, {2: [Shock(asset, value_change=-0.08, until=5)]}, volatility=0.0)
    assert (values.prices() / SCALE).tolist() == prices


def test_volatility_shocks_multiply_from_their_first_tick_to_their_last():
    shocks = {2: [Shock(0, volatility=3.0, until=4)], 4: [Shock(volatility=2.0, until=5)]}
    ratio = walk(opened(2), 6, shocks) / walk(opened(2), 6)
    assert ratio[:, 0] == pytest.approx([1, 3, 3, 6, 2, 1])
    assert ratio[:, 1] == pytest.approx([1, 1, 1, 2, 2, 1])


def test_a_correlation_shock_moves_the_assets_together_until_its_last_tick():
    returns = walk(opened(2), 5, {2: [Shock(correlation=1.0, until=3)]})
    assert np.isclose(returns[:, 0], returns[:, 1]).tolist() == [False, True, True, False, False]


@pytest.mark.parametrize(("ticks", "kept"), [(2, True), (3, False)])
def test_a_shock_is_kept_only_while_it_lasts_into_the_next_tick(ticks, kept):
    values, drought = opened(1), Shock(liquidity=0.1, until=3)
    walk(values, ticks, {1: [drought]})
    assert (drought in values.shocks) == kept


@pytest.mark.filterwarnings("error")
def test_the_wildest_settings_keep_values_between_one_unit_and_the_highest_price():
    values, storm = opened(50), Shock(value_change=10, volatility=100, until=99)
    walk(values, 50, {1: [storm]}, volatility=1.0, volatility_of_volatility=3.0, jump_chance=1.0, jump_size=100.0)
    assert (values.prices().min(), values.prices().max()) == (1, MAX_PRICE * SCALE)
