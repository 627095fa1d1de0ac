from itertools import groupby

import numpy as np
import pytest

from tickgraph.agents.regime import RegimeMemory, observe
from tickgraph.market.breaker import Halt, Halts
from tickgraph.market.tape import Bars, Tape
from tickgraph.nodes.detect_regime import REGIME
from tickgraph.scenarios.schema import RegimeSettings

SETTINGS = RegimeSettings(volatile=3, illiquid=0.5, correlated=0.7, min_ticks=10)


def spells(flag, returns, depths=None, settings=SETTINGS, halts=()):
    """The first and last tick of each stretch for which the flag is up. `returns` has a row for each tick.

    Each of `halts` is an asset, the tick of its halt and that of its auction.
    """
    begun = Halts()
    prices = np.rint(1e6 * np.exp(np.cumsum(returns, axis=0))).astype(np.int64)
    tape, memory, up = Tape.opened(np.full(prices.shape[1], 10**6)), RegimeMemory(), {}
    for tick, price in enumerate(prices, 1):
        depth = np.full_like(price, 1_000 if depths is None else depths[tick - 1])
        for asset, first, auction in halts:
            if first == tick:
                begun.add(Halt(asset, first, auction, 0, 0, 0))
        live = ~np.isin(np.arange(len(price)), list(begun.at_close(tick)))
        close = np.where(live, price, tape.close_at(tick - 1))
        tape.record(tick, Bars(close, (price - 100) * live, (price + 100) * live, depth, depth * live), price)
        memory, _ = observe(memory, tape, tick, settings, begun)
        up[tick] = flag in memory.flags
    stretches = [list(ticks) for raised, ticks in groupby(up, up.get) if raised]
    return [(ticks[0], ticks[-1]) for ticks in stretches]


def zigzag(*stretches):
    """One asset's returns, from pairs of a number of ticks and a size in tenths of a percent."""
    sizes = np.concatenate([np.full(ticks, size / 1_000) for ticks, size in stretches])
    return (sizes * (-1) ** np.arange(len(sizes)))[:, None]


@pytest.mark.parametrize("flag", ["volatile", "illiquid", "correlated"])
def test_a_steady_random_walk_raises_no_flag(flag):
    assert spells(flag, np.random.default_rng(0).normal(0, 0.001, (400, 3))) == []


def test_volatility_is_flagged_soon_after_it_comes_and_cleared_soon_after_it_goes():
    ((first, last),) = spells("volatile", zigzag((100, 1), (50, 6), (50, 1)))
    assert 101 <= first <= 104
    assert 151 <= last <= 158


def test_a_level_between_the_thresholds_keeps_a_flag_but_does_not_raise_it():
    assert spells("volatile", zigzag((200, 1), (40, 2.6))) == []
    assert spells("volatile", zigzag((200, 1), (4, 8), (36, 2.6)))[-1][1] == 240


def test_a_flag_stays_up_and_stays_down_for_the_least_number_of_ticks():
    bursts = zigzag((100, 1), *[(1, 15), (11, 1)] * 8)
    (first, last), (again, _), *_ = spells("volatile", bursts, settings=RegimeSettings(min_ticks=20))
    assert (first, last) == (101, 120)
    assert again >= 141


def test_nothing_is_flagged_while_the_norms_warm_up():
    assert spells("illiquid", zigzag((19, 1)), [1_000] * 8 + [0] * 11) == []


def test_thin_books_are_flagged_until_depth_is_back_to_three_quarters():
    depths = [1_000] * 200 + [100] * 30 + [600] * 30 + [1_000] * 30
    ((first, last),) = spells("illiquid", zigzag((290, 1)), depths)
    assert 204 <= first <= 206
    assert 260 <= last <= 264


def test_assets_that_move_together_are_flagged_even_if_their_prices_lag_unequally():
    returns = np.random.default_rng(1).normal(0, 0.001, (300, 3))
    common = returns[99:200, 0].copy()
    returns[100:200] = np.column_stack([common[1:], common[1:], common[:-1]])
    ((first, last),) = spells("correlated", returns)
    assert 110 < first < 145
    assert 200 < last < 240


def test_one_asset_is_never_correlated():
    assert spells("correlated", zigzag((60, 1))) == []


@pytest.mark.parametrize("flag", ["volatile", "illiquid", "correlated"])
@pytest.mark.parametrize(("first", "auction"), [(2, 40), (60, 75), (60, 110), (60, 260)])
@pytest.mark.parametrize("assets", [[0], [0, 1, 2]])
def test_a_halt_in_a_steady_random_walk_raises_no_flag(flag, first, auction, assets):
    returns = np.random.default_rng(0).normal(0, 0.001, (320, 3))
    assert spells(flag, returns, halts=[(asset, first, auction) for asset in assets]) == []


def test_a_halt_does_not_calm_a_volatile_market():
    ((first, last),) = spells("volatile", zigzag((100, 1), (60, 6), (40, 1)), halts=[(0, 110, 150)])
    assert first <= 104
    assert last > 160


def test_the_assets_that_trade_are_judged_while_another_is_halted():
    returns = np.random.default_rng(1).normal(0, 0.001, (200, 3))
    returns[100:, 1] = returns[100:, 0]
    halts = [(2, 10, 300)]
    assert spells("correlated", returns, halts=halts)[0][0] in range(110, 145)
    assert spells("illiquid", returns, [1_000] * 150 + [100] * 50, halts=halts)[0][0] in range(154, 158)


def test_the_memory_of_a_market_that_never_halted_does_not_speak_of_halts():
    memory, _ = observe(RegimeMemory(), Tape.opened(np.array([10**6])), 0, SETTINGS)
    assert REGIME.write(memory) == {"regime": '{"variance_norm":[0.0],"depth_norm":[0.0],"flags":[],"changed":{}}'}


def test_a_shock_in_an_asset_that_halts_passes_while_the_others_trade_and_does_not_return_with_it():
    returns = np.random.default_rng(0).normal(0, 0.001, (220, 3))
    returns[45:48, 0] = -0.01
    ((first, last),) = spells("volatile", returns, halts=[(0, 49, 149)])
    assert (first, last) == (46, 55)


def test_a_halted_assets_depth_does_not_keep_the_market_illiquid():
    depths = [[1_000, 1_000]] * 100 + [[100, 100]] * 20 + [[1_000, 1_000]] * 140
    ((_, last),) = spells("illiquid", np.tile(zigzag((260, 1)), 2), depths, halts=[(0, 120, 220)])
    assert last < 130


@pytest.mark.parametrize(("assets", "latest"), [(3, 160), (2, 200)])
def test_a_halted_asset_does_not_keep_the_market_correlated(assets, latest):
    returns = np.random.default_rng(1).normal(0, 0.001, (340, assets))
    returns[:120] = returns[:120, :1]
    ((_, last),) = spells("correlated", returns, halts=[(0, 120, 280)])
    assert last < latest
